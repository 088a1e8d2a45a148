import { readFileSync } from "node:fs";
import { isDeepStrictEqual } from "node:util";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { defineAgent, defineTool, defineWorkflow, refuse } from "../index.ts";
import { scriptedModel } from "../quality/testing/index.ts";
import { Finance, readTool, started, tempFile } from "./harness.fixture.ts";

/** A change that records what reaches its target. */
function sender(overrides = {}) {
  const sent = [];
  const tool = defineTool({
    name: "send",
    description: "Sends it.",
    effect: "write",
    input: z.looseObject({}),
    authorize: () => true,
    approval: "never",
    execute: ({ input }) => ({ echo: sent[sent.push(input) - 1] }),
    ...overrides,
  });
  return { sent, tool };
}

const read = (name = "read", args = {}) => ({ name, arguments: args });
const send = (args) => ({ name: "send", arguments: args });
const customer = { name: "李娜", phone: "13800138000", password: "hunter2" };

test("what a tool returns is what a caller gets, or the outcome says where it is not", async () => {
  let next: unknown;
  const { turn } = await started({ tools: [readTool("read", () => next)], masks: ["phone"] });
  const pieces = ["password", "token", "=", ": ", '"', "\n", "hunter2", "13800138000", "<p>", "\ud800", "[redacted]"];
  const text = fc.array(fc.oneof(fc.constantFrom(...pieces), fc.string())).map((each) => each.join(""));
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 3 },
      fc.oneof(
        text,
        fc.double().map((number) => number + 0),
        fc.boolean(),
        fc.constant(null),
      ),
      fc.array(tie("value")),
      fc.dictionary(fc.constantFrom("password", "token", "a", "b"), tie("value"), { noNullPrototype: true }),
      fc.json(),
    ),
  }));
  const differences = (given, got, path = []) => {
    if (isDeepStrictEqual(given, got)) return [];
    if (typeof given !== "object" || typeof got !== "object") return [path.join(".")];
    expect(Object.keys(got)).toEqual(Object.keys(given));
    return Object.keys(given).flatMap((key) => differences(given[key], got[key], [...path, key]));
  };
  await fc.assert(
    fc.asyncProperty(value, async (given) => {
      next = given;
      const { output, altered = [], truncated } = await turn().call(read());
      if (!truncated) expect(new Set(altered.map(({ path }) => path))).toEqual(new Set(differences(given, output)));
    }),
    { seed: 12, numRuns: 200 },
  );
});

test("credentials are removed, but not a host, a port, a region or a user", async () => {
  const credentials = () => ({ port: "5432", dbUser: "orders", PGHOST: "db.internal", region: "north", pin: "7001" });
  const output = { order: "15432001", port: 5432, table: "orders on db.internal, north", serial: "970012" };
  const { turn } = await started({ credentials, tools: [readTool("read", () => ({ ...output, echo: "pin 7001" }))] });
  expect(await turn().call(read())).toMatchObject({
    output: { ...output, echo: "pin [redacted]" },
    altered: [{ path: "echo", kind: "secret" }],
  });
});

test("`hide` covers an argument in the preview, its origins, the call's view and the audit trail", async () => {
  const { tool } = sender({ approval: "self", secrets: { hide: ["pin"] }, sinks: ["pin", "toToken"] });
  const { runtime, turn } = await started({ tools: [tool] });
  const held = await turn().call(send({ fromToken: "USDC", toToken: "ETH", pin: "908172" }));
  expect(held.approval.preview.arguments).toEqual({ fromToken: "USDC", toToken: "ETH", pin: "[redacted]" });
  const shown = [held, await runtime.as("olga").inspect(held.callId), await runtime.as("alice").inspect(held.callId)];
  expect(JSON.stringify(shown)).not.toContain("908172");
});

describe("a stand-in", () => {
  test("is refused in any conversation or process of the principal who was given it", async () => {
    const { sent, tool } = sender();
    const options = { path: tempFile(), tools: [tool, readTool("read", () => customer)], masks: ["phone"] };
    const { output } = await (await started(options)).turn().call(read());
    const { turn } = await started(options);
    for (const text of [output.phone, `Call **${output.phone}**`, output.password, `It is ${output.password}.`]) {
      expect((await turn("alice", { conversation: "other" }).call(send({ text }))).error).toMatchObject({
        code: "INVALID_ARGUMENT",
        message: expect.stringContaining("ask the user for the real value"),
      });
    }
    await turn().call(send({ text: "Your card ****1111, **bold**, *******1234" }));
    await turn("dave").call(send({ text: "[redacted]" }));
    expect(sent).toEqual([{ text: "Your card ****1111, **bold**, *******1234" }, { text: "[redacted]" }]);
  });

  test("is told apart from the same text in a file, which can be written back", async () => {
    const files = { env: "PORT=1\nDB_PASSWORD=hunter2\n", notes: "# Notes\nThe witness, [redacted], agreed.\n" };
    const { sent, tool } = sender();
    const { turn } = await started({ tools: [tool, readTool("read", ({ input }) => files[input.file])] });
    const env = await turn().call(read("read", { file: "env" }));
    const notes = await turn().call(read("read", { file: "notes" }));
    await turn().call(send({ text: env.output.replace("1", "2") }));
    await turn().call(send({ text: notes.output.replace("Notes", "Minutes") }));
    expect([notes.altered, sent]).toEqual([undefined, [{ text: files.notes.replace("Notes", "Minutes") }]]);
  });

  test("on a page from `read_result` is refused, and a page keeps what its tool keeps", async () => {
    const { sent, tool } = sender();
    const execute = () => ({ filler: "x".repeat(3000), kept: "password=hunter2", user: "li", password: "hunter3" });
    const large = readTool("read", execute, { resultBytes: 3000, secrets: { keep: ["kept"] } });
    const { turn } = await started({ tools: [tool, large] });
    const { callId } = await turn().call(read());
    const { text } = (await turn().call(read("read_result", { callId, offset: 2900 }))).output;
    expect(text).toMatch(/"password=hunter2".*"\[redacted\]"/);
    expect([(await turn().call(send({ text }))).status, sent]).toEqual(["failed", []]);
  });

  test("cannot come in through an approver's edit", async () => {
    const { sent, tool } = sender({ approval: { role: "manager" } });
    const { runtime, turn } = await started({ tools: [tool] });
    const { id, digest, preview } = (await turn().call(send({ days: 9, password: "hunter2" }))).approval;
    const edited = await runtime.as("bob").edit(id, { digest, arguments: { ...preview.arguments, days: 1 } });
    expect([JSON.stringify(edited), sent]).toEqual([expect.stringContaining("Type the value again"), []]);
  });

  test("in an error is refused too", async () => {
    const { sent, tool } = sender();
    const busy = readTool("read", () => refuse("CONFLICT", "Call 13800138000 instead."));
    const { turn } = await started({ tools: [tool, busy], masks: ["phone"] });
    const { error } = await turn().call(read());
    expect([(await turn().call(send({ text: error.message }))).status, sent]).toEqual(["failed", []]);
  });
});

describe("the original of a result", () => {
  const undo = ({ output }) => send({ cancel: output.access_token });

  test("reaches `undo` after a rotation of the secret, and is never stored in the clear", async () => {
    const { sent, tool } = sender();
    const pay = new Finance().payTool({ execute: () => ({ access_token: "tok-9f8e7d" }), undo });
    const [path, old, fresh] = [tempFile(), "o".repeat(32), "n".repeat(32)];
    const first = await started({ path, tools: [tool, pay], secret: old });
    const paid = await first.turn().call({ name: "pay", arguments: { to: "x", cents: 1 } });
    await first.runtime.close();
    const rotating = await started({ path, tools: [readTool("look", () => 1)], secret: [fresh, old] });
    await rotating.call("look", {});
    await rotating.runtime.close();
    expect(readFileSync(path, "latin1")).not.toContain("tok-9f8e7d");
    const { runtime } = await started({ path, tools: [tool, pay], secret: fresh });
    await runtime.as("alice").undo(paid.callId);
    expect(sent).toEqual([{ cancel: "tok-9f8e7d" }]);
  });

  test("holds no credential, so an `undo` that needs one fails", async () => {
    const { sent, tool } = sender();
    const pay = new Finance().payTool({ execute: ({ credentials }) => ({ access_token: credentials.key }), undo });
    const { runtime, turn } = await started({ tools: [tool, pay], credentials: () => ({ key: "opensesame" }) });
    const paid = await turn().call({ name: "pay", arguments: { to: "x", cents: 1 } });
    const { error } = await runtime.as("alice").undo(paid.callId);
    expect([error.message, sent]).toEqual([expect.stringContaining('"cancel" holds [redacted]'), []]);
  });

  test("reaches a workflow's steps across a restart, and nothing that the run shows or tells a model", async () => {
    const { sent, tool } = sender({ approval: "self" });
    const told = [];
    const model = scriptedModel((request) => (told.push(request) > 1 ? "Done." : { json: {} }));
    const flow = defineWorkflow({
      name: "flow",
      async run({ step }) {
        const { phone, password } = await step.call("read", "read", {});
        const text = await step.value("text", () => `Log in with ${password}`);
        await step.call(`send ${phone}`, "send", { phone, text });
        await step.extract("extract", { model, schema: z.object({}), text });
        await step.agent("agent", defineAgent({ name: "helper", model, instructions: text }), { prompt: phone });
        return { phone, text };
      },
    });
    const options = {
      path: tempFile(),
      tools: [tool, readTool("read", () => customer)],
      workflows: [flow],
      masks: ["phone"],
    };
    const first = await started(options);
    const waiting = await first.runtime.as("alice").run("flow");
    await first.runtime.close();

    const alice = (await started(options)).runtime.as("alice");
    const { id, digest } = waiting.outcomes.at(-1).approval;
    await alice.approve(id, { digest });
    const run = await alice.waitForRun(waiting.runId);
    const events = [];
    for await (const event of alice.runEvents(run.runId)) events.push(event);
    expect(sent).toEqual([{ phone: customer.phone, text: "Log in with hunter2" }]);
    expect(run).toMatchObject({
      output: { phone: "*******8000", text: "Log in with [redacted]" },
      altered: [
        { path: "phone", kind: "mask" },
        { path: "text", kind: "secret" },
      ],
    });
    expect(JSON.stringify([waiting, run, events, told])).not.toMatch(/hunter2|13800138000/);
  });

  test("passes from a workflow that is a tool to the one that calls it, and not to a model", async () => {
    const { sent, tool } = sender();
    const inner = defineWorkflow({
      name: "inner",
      input: z.object({}),
      description: "Looks it up.",
      tool: { authorize: () => true, approval: "never" },
      run: async ({ step }) => ({ note: (await step.call("read", "read", {})).password }),
    });
    const run = async ({ step }) => step.call("send", "send", await step.call("look", "inner", {}));
    const { runtime, turn } = await started({
      tools: [tool, readTool("read", () => customer)],
      workflows: [inner, defineWorkflow({ name: "outer", run })],
    });
    const alice = runtime.as("alice");
    const outer = await alice.waitForRun((await alice.run("outer")).runId);
    const direct = await alice.wait((await turn().call(read("inner"))).callId, { timeoutMs: 10_000 });
    expect([sent, direct.output]).toEqual([[{ note: "hunter2" }], { note: "[redacted]" }]);
    expect(JSON.stringify(outer)).not.toContain("hunter2");
  });

  test.each([
    ["too large to keep", () => "x".repeat(5000), /limits\.storedResultBytes/],
    ["withheld", () => ({ rows: Promise.resolve() }), /not awaited/],
  ])("that is %s fails its step by name", async (_, execute, message) => {
    const { sent, tool } = sender();
    const run = async ({ step }) => step.call("write", "send", { copy: await step.call("fetch", "read", {}) });
    const { runtime } = await started({
      tools: [tool, readTool("read", execute)],
      workflows: [defineWorkflow({ name: "copy", run })],
      limits: { resultBytes: 2000, storedResultBytes: 4000 },
    });
    const { error } = await runtime.as("alice").run("copy");
    expect([error, sent]).toMatchObject([{ step: "fetch", message: expect.stringMatching(message) }, []]);
  });
});

test("a target that `reconcile` could not be given again is refused before anything is sent", async () => {
  const { sent, tool } = sender({
    load: () => ({ scan: "x".repeat(2 ** 20) }),
    reconcile: () => ({ status: "absent" }),
  });
  const { error } = await (await started({ tools: [tool] })).turn().call(send({}));
  expect([error.message, sent]).toEqual([expect.stringContaining("1 MiB"), []]);
});

test("the host hears what `execute` threw, with its stack and without its credentials", async () => {
  const broken = readTool("read", ({ input, credentials }) => input.missing[credentials.key]);
  const { turn, errors } = await started({ tools: [broken], credentials: () => ({ key: "opensesame" }) });
  expect(JSON.stringify(await turn().call(read()))).not.toContain("undefined");
  expect(errors).toMatchObject([{ name: "TypeError", stack: expect.stringContaining("results.test.ts") }]);
  expect(errors[0].stack + errors[0].message).not.toContain("opensesame");
});
