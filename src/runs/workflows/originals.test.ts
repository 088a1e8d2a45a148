import { expect, test } from "vitest";
import { defineWorkflow } from "../../index.ts";
import { readTool, started } from "../../runtime/harness.fixture.ts";

const hidden = "[redacted]";

/** Runs a workflow that reads `result` and returns what `use` makes of it. */
async function runWith(result, use = (given, _step) => given, overrides = {}) {
  const run = async ({ step }) => {
    const given = await step.call("read", "read", {});
    // The second pass knows the result only from the log.
    await step.event("go");
    return use(given, step);
  };
  const { runtime, turn } = await started({
    tools: [readTool("read", () => result, overrides), readTool("echo", ({ input }) => input)],
    workflows: [defineWorkflow({ name: "flow", run })],
  });
  const alice = runtime.as("alice");
  const { runId } = await alice.run("flow");
  await alice.sendEvent(runId, { name: "go" });
  const direct = await turn().call({ name: "read", arguments: {} });
  return { run: await alice.waitForRun(runId), direct };
}

test.each([
  [{ cvv: "500", amount: "500.00", status: 500 }],
  [{ password: "ab", grade: "ab" }],
  [{ password: "000000", resp_code: "000000", time: "10:00:00.000000" }],
  [{ 取件密码: "2026", date: "2026-12-31", amount: "2026.00", byYear: { 2026: 1 } }],
  [{ password: "20261231", batch: "B20261231" }],
  ["password=000000&resp_code=000000"],
  [{ text: '{"cvv": 500, "code": 500}' }],
  [{ cards: [{ pin: 12, floor: 12 }] }, { secrets: { hide: ["cards.pin"] } }],
])("a workflow that returns %j shows what a direct call does", async (result, overrides) => {
  const { run, direct } = await runWith(result, undefined, overrides);
  expect(JSON.stringify(direct.output)).toContain(hidden);
  expect([run.output, run.altered]).toEqual([direct.output, direct.altered]);
  expect(run.outcomes[0].output).toEqual(direct.output);
});

test("a short secret is hidden where code moves it, but not in a date or an amount", async () => {
  const result = { password: "2026", cvv: "500", date: "2026-12-31", ref: "A-2026" };
  const { run } = await runWith(result, ({ password, cvv, date, ref }) => ({
    moved: [password, Number(password), cvv, `Use ${password}.`, `4111,12/28,${cvv}`, `13800138000:${password}`],
    kept: [ref, `Due ${date}`, "2026年1月", "Paid 2026.00, ¥500, 1,500 and 500元 at 10:00:00.500"],
    totalAmount: 500,
  }));
  expect(run.output).toEqual({
    moved: [hidden, hidden, hidden, `Use ${hidden}.`, `4111,12/28,${hidden}`, `13800138000:${hidden}`],
    kept: ["A-2026", "Due 2026-12-31", "2026年1月", "Paid 2026.00, ¥500, 1,500 and 500元 at 10:00:00.500"],
    totalAmount: 500,
  });
});

test("an amount that the tool hides stays hidden as an amount", async () => {
  const use = ({ salary }) => ({ amount: salary, text: `¥${salary}.00` });
  const { run } = await runWith({ salary: 9000 }, use, { secrets: { hide: ["salary"] } });
  expect(run.output).toEqual({ amount: hidden, text: `¥${hidden}.00` });
});

test("fields are told apart in JSON text that the code parses or writes", async () => {
  const fields = { password: "000000", resp_code: "000000" };
  const shown = { ...fields, password: hidden };
  expect((await runWith(JSON.stringify(fields), (text) => JSON.parse(text))).run.output).toEqual(shown);
  expect((await runWith(fields, (given) => JSON.stringify(given))).run.output).toBe(JSON.stringify(shown));
});

test("a later result that echoes a short secret does not make it ordinary", async () => {
  const { run } = await runWith({ password: "135790" }, ({ password }, step) =>
    step.call("echo", "echo", { password, code: password, text: `Sent ${password}` }),
  );
  expect(run.output).toEqual({ password: hidden, code: hidden, text: `Sent ${hidden}` });
  expect(JSON.stringify(run)).not.toContain("135790");
});

test("a long secret is hidden even where its result showed it", async () => {
  const { run } = await runWith({ password: "Abc12345xyz", note: "It is Abc12345xyz" });
  expect(run.output).toEqual({ password: hidden, note: `It is ${hidden}` });
});

test("HTML that the code returns stays HTML", async () => {
  const { run } = await runWith({ page: "<p>password=hunter2</p>", cvv: "500" }, undefined, { html: "text" });
  expect(run.output).toEqual({ page: `<p>password=${hidden}</p>`, cvv: hidden });
});

test("a card's code does not rename a step that holds the same digits", async () => {
  const { run } = await runWith({ cvv: "500" }, (_, step) => step.value("row 500", () => 1));
  expect(run.steps.map(({ name }) => name)).toContain("row 500");
});
