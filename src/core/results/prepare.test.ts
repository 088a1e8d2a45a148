import { createHash } from "node:crypto";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { defaultLimits } from "../model/limits.ts";
import { compileSchema } from "../tools/schema.ts";
import { prepareResult, readPage } from "./prepare.ts";
import { renderOutcome } from "./render.ts";

const prepare = (raw: unknown, options = {}) =>
  prepareResult(raw, { ...defaultLimits, secrets: [], masks: [], ...options });

describe("a result that is not JSON", () => {
  test.each([
    [undefined, null],
    [new Date(0), "1970-01-01T00:00:00.000Z"],
    [12n, "12"],
    [{ nan: Number.NaN, gone: undefined, run() {} }, { nan: null }],
    [
      [undefined, Number.POSITIVE_INFINITY],
      [null, null],
    ],
    [new Map([["a", new Set([1])]]), { a: [1] }],
    [Buffer.from("hi"), "aGk="],
    [Object.assign(new Error("no"), { request: { url: "internal" } }), { name: "Error", message: "no" }],
    ["\ud800 a\u0000b", "\ufffd a\u0000b"],
    [JSON.parse('{"__proto__":{"admin":true},"a":1}'), { a: 1 }],
  ])("%o becomes %j", async (raw, output) => {
    expect((await prepare(raw)).output).toStrictEqual(output);
  });

  test("is withheld, with the reason, when it has no JSON form", async () => {
    const loop: Record<string, unknown> = {};
    loop.self = loop;
    const throwing = {
      get field() {
        throw new Error("postgres://app:hunter2@db/main");
      },
    };
    expect(await prepare(loop)).toEqual({ output: null, withheld: expect.stringContaining("contains itself") });
    expect((await prepare({ rows: Promise.resolve([]) })).withheld).toContain("not awaited");
    expect((await prepare(new Response("x"))).withheld).toContain("not read");
    expect((await prepare(throwing)).withheld).toBe(
      "The result was withheld because it could not be turned into JSON.",
    );
  });

  test("is withheld without being quoted when it misses its output schema", async () => {
    const output = compileSchema(z.object({ total: z.number() }), "output");
    const { withheld } = await prepare({ total: "classified" }, { output });
    expect(withheld).toMatch(/output schema at total\.$/);
  });
});

describe("a huge result", () => {
  test("has one budget for text and structure, and says how to get the rest", async () => {
    const raw = {
      text: "ok",
      rows: Array.from({ length: 60_000 }, (_, id) => ({ id, name: '"quoted" 名字 '.repeat(2) })),
    };
    const { full, ...prepared } = await prepare(raw);
    const { text } = renderOutcome(
      { status: "succeeded", callId: "call_1", tool: "export", replayed: false, ...prepared },
      false,
    );
    expect(Buffer.byteLength(text)).toBeLessThanOrEqual(32 * 1024);
    expect(JSON.parse(text).notice).toContain(
      `read_result({"callId":"call_1","offset":${prepared.truncated?.nextOffset}})`,
    );
    expect(JSON.parse(full as string)).toEqual(raw);
  });

  test("is cleared of secrets before it is cut", async () => {
    const { full } = await prepare({ filler: "x".repeat(40_000), password: "hunter2" });
    expect(full).toMatch(/"password":"\[redacted\]"\}$/);
  });

  test("is kept only up to the stored limit, and says so", async () => {
    const { full = "" } = await prepare("😀".repeat(5000), { resultBytes: 1000, storedResultBytes: 4001 });
    expect(Buffer.byteLength(full)).toBeLessThanOrEqual(4001);
    expect(full).toMatch(/😀…\[cut: the result had 20002 bytes/);
  });

  test("pages join up to the whole, and none cuts a character", () => {
    fc.assert(
      fc.property(
        fc.string({ unit: "grapheme", maxLength: 200 }),
        fc.integer({ min: 2, max: 64 }),
        (value, pageBytes) => {
          const full = JSON.stringify(value);
          let joined = "";
          for (let offset: number | undefined = 0; offset !== undefined; ) {
            const page = readPage(full, offset, pageBytes);
            joined += page.text;
            offset = page.nextOffset;
          }
          expect(joined).toBe(full);
        },
      ),
      { seed: 1 },
    );
  });
});

describe("HTML", () => {
  const page = `<!DOCTYPE html><html><head><style>p{}</style><script>if (a<b) run()</script></head>
    <body><!-- unseen --><h1>M&uuml;ller</h1><p>Taxi &amp; train: &#165;860 <img alt="a > b"></p>
    <a href="https://corp.example/p">policy</a><table><tr><td>a</td><td>b</td></tr></table></body></html>`;

  test("is whole by default", async () => {
    expect(await prepare({ page })).toEqual({ output: { page } });
  });

  test("becomes its text and links, at any depth, where the tool asks for that", async () => {
    const note = "a < b, in a List<String>";
    expect(await prepare({ page, note }, { html: "text" })).toMatchObject({
      output: { page: "Müller\n\nTaxi & train: ¥860 a > b\n\npolicy (https://corp.example/p)\n\na   b", note },
      altered: [{ path: "page", kind: "html" }],
    });
  });

  test.each(["<a", "<!--", "<script>", "<div>", "&#"])("unclosed %s is not withheld", async (piece) => {
    expect((await prepare(`<html>${piece.repeat(10_000)}`, { html: "text" })).withheld).toBeUndefined();
  });
});

describe("marks", () => {
  test("say what JSON and the output schema lost, without naming a dropped field", async () => {
    expect((await prepare({ at: new Date(0), id: 1n, rates: [1, Number.NaN] })).altered).toEqual([
      { path: "rates.1", kind: "json" },
    ]);
    const output = compileSchema(z.object({ user: z.object({ id: z.number() }) }), "output");
    expect((await prepare({ user: { id: 1, ssn: "x" } }, { output })).altered).toEqual([
      { path: "user", kind: "schema" },
    ]);
    expect((await prepare({ user: { id: 1 } }, { output })).altered).toBeUndefined();
  });

  test("stay few, and never give away a masked key", async () => {
    const rows = Array.from({ length: 500 }, () => ({ password: "hunter2" }));
    expect((await prepare({ rows, "li@corp.example": Number.NaN }, { masks: ["email"] })).altered).toEqual([
      { path: "l***@corp.example", kind: "json" },
      { path: "rows.*.password", kind: "secret" },
      { path: "", kind: "mask" },
    ]);
  });
});

test("a tool's rules keep and hide paths, inside JSON text too, but never keep a credential", async () => {
  const raw = { password: "hunter2", rows: [{ pin: 1234 }], text: '{"pin":1234}', echo: "opensesame" };
  const under = async (rules: unknown) => (await prepare(raw, { rules, secrets: ["opensesame"] })).output;
  expect(await under("keep")).toEqual({ ...raw, echo: "[redacted]" });
  expect(await under({ keep: ["password", "echo"], hide: ["*.pin"] })).toEqual({
    password: "hunter2",
    rows: [{ pin: "[redacted]" }],
    text: '{"pin":"[redacted]"}',
    echo: "[redacted]",
  });
});

test("12 MiB of base64 is kept", async () => {
  const data = createHash("shake256", { outputLength: 9 * 1024 * 1024 }).digest("base64");
  const { full, altered } = await prepare({ data });
  expect([altered, full === JSON.stringify({ data })]).toEqual([undefined, true]);
});
