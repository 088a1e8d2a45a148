import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { isRefusal, type Refusal } from "../model/errors.ts";
import { defaultLimits } from "../model/limits.ts";
import { parseExact } from "../model/numbers.ts";
import { parseArguments } from "./arguments.ts";

const schema = {
  type: "object",
  properties: {
    tags: { type: "array", items: { type: "string" } },
    note: { type: "string" },
    either: { type: ["array", "string"] },
    filter: { $ref: "#/$defs/filter" },
    ticket: { type: "integer" },
    mass: { type: "number" },
  },
  $defs: { filter: { type: "object", properties: { ids: { type: "array" } } } },
};

const read = (raw: unknown, limits = {}) => parseArguments(raw, schema, { ...defaultLimits, ...limits });

function refusal(raw: unknown, limits = {}) {
  const result = read(raw, limits);
  expect(result).toMatchObject({ name: "Refusal", code: "INVALID_ARGUMENT" });
  return result as Refusal;
}

describe("what models and servers really send", () => {
  test.each(["", "  \n", "null", null, undefined])("%j is read as no arguments", (raw) => {
    expect(read(raw)).toEqual({});
  });

  test("arguments that were encoded twice are read", () => {
    expect(read(JSON.stringify('{"note":"hi"}'))).toEqual({ note: "hi" });
  });

  test("a container sent as a string is decoded only where no string is wanted", () => {
    const sent = { tags: '["red"]', note: "[1]", either: "[1]", filter: '{"ids":"[7]"}' };
    expect(read(JSON.stringify(sent))).toEqual({ tags: ["red"], note: "[1]", either: "[1]", filter: { ids: [7] } });
  });

  test("a broken container in a string names its field", () => {
    expect(refusal({ tags: '["red"' }).message).toMatch(/^tags: The JSON is cut off/);
  });

  test("half a surrogate pair is mended, and a NUL is kept", () => {
    expect(read('{"note":"\\ud800 a\\u0000b"}')).toEqual({ note: "\ufffd a\u0000b" });
  });

  test("the host's object is copied", () => {
    const sent = { tags: ["red"], note: undefined };
    const copy = read(sent);
    sent.tags.push("blue");
    expect(copy).toStrictEqual({ tags: ["red"] });
  });
});

describe("what is refused", () => {
  test.each([
    ['{"keep":["a","b"', /cut off/],
    ['{"note":"unfinish', /cut off/],
    ["{'note':'x'}", /Not valid JSON.*double quotes/],
    ['{"note":"a"}{"note":"b"}', /Not valid JSON/],
    ["[1]", /Expected a JSON object, but got array/],
    ['"hello"', /but got string/],
    ['{"note":"a","n\\u006fte":"b"}', /^note: This field is given twice/],
    ['{"filter":{"__proto__":{"admin":true}}}', /^filter.__proto__: /],
    [{ filter: '{"__proto__":{"admin":true}}' }, /__proto__/],
    [{ __proto__: { admin: true } }, /plain JSON/],
    [{ note: new Date(0) }, /^note: Expected plain JSON/],
    [{ mass: Number.NaN }, /finite/],
    ['{"mass":1e999}', /finite/],
    [{ mass: Symbol.iterator }, /symbol/],
  ])("%o", (raw, message) => {
    expect(refusal(raw).message).toMatch(message);
    expect({}).not.toHaveProperty("admin");
  });

  test("an id whose digits would be, or may have been, rounded", () => {
    expect(refusal('{"ticket":7300000000000000123}').issues).toEqual([
      { path: "ticket", message: expect.stringMatching(/too many digits/) },
    ]);
    refusal(JSON.parse('{"ticket":7300000000000000123}'));
    expect(read('{"ticket":9007199254740991,"mass":5.97e24}')).toEqual({ ticket: 9007199254740991, mass: 5.97e24 });
  });

  test("size is counted in bytes, for text and for objects alike", () => {
    const note = "汉".repeat(30);
    const bytes = Buffer.byteLength(JSON.stringify({ note }));
    for (const raw of [{ note }, JSON.stringify({ note })]) {
      expect(read(raw, { argumentBytes: bytes })).toEqual({ note });
      expect(refusal(raw, { argumentBytes: bytes - 1 }).message).toContain(`limit of ${bytes - 1} bytes`);
    }
  });

  test("depth is limited, without overflowing the stack", () => {
    const nested = (levels: number) => `{"a":${"[".repeat(levels - 1)}${"]".repeat(levels - 1)}}`;
    expect(isRefusal(read(nested(64)))).toBe(false);
    for (const raw of [nested(65), JSON.parse(nested(65)), nested(400_000)]) {
      expect(refusal(raw).message).toContain("limit of 64 levels");
    }
  });

  test("an object that contains itself, or whose shared branches multiply", () => {
    const loop: Record<string, unknown> = {};
    loop.self = loop;
    expect(refusal(loop).message).toContain("contains itself");
    let branches: unknown = "x";
    for (let level = 0; level < 60; level++) branches = [branches, branches];
    expect(refusal({ branches }).message).toContain("limit of 100000 values");
    expect(refusal({ branches }, { argumentValues: 1e9 }).message).toContain("larger than");
  });
});

test("any object reads the same as its text, and no shortened text is completed", () => {
  const value = fc.jsonValue({ maxDepth: 3 });
  fc.assert(
    fc.property(value, fc.nat(), (field, cut) => {
      const text = JSON.stringify({ field });
      const [fromText, fromObject] = [read(text), read(JSON.parse(text))];
      if (isRefusal(fromText)) expect(isRefusal(fromObject)).toBe(true);
      // Only text shows that a long number has all its digits.
      else if (isRefusal(fromObject))
        expect([fromText, fromObject.message]).toEqual([parseExact(text), expect.stringMatching(/too many digits/)]);
      else expect([fromText, fromObject]).toEqual([JSON.parse(text), JSON.parse(text)]);
      refusal(text.slice(0, 1 + (cut % (text.length - 1))));
    }),
    { seed: 1, numRuns: 400 },
  );
});
