import { defineAgent, ModelError, refuse } from "countersign";
import { compareResults, evaluate, scriptedModel } from "countersign/testing";
import { describe, expect, test } from "vitest";
import { bankSetup } from "../testing/bank.fixture.ts";
import { calling, paying, suiteOf } from "./suite.fixture.ts";

const pay = calling("pay_invoice");

async function trial(changes, flaws) {
  const result = await evaluate(suiteOf([{ ...paying, ...changes }], flaws));
  return { ...result, ...result.cases[0].trials[0], passed: result.passed };
}

test("a sound trajectory passes every layer, and what was not seen has no data", async () => {
  const { passed, layers, measures, models } = await trial({});
  expect(layers).toEqual({ tool: true, arguments: true, policy: true, execution: true, task: true });
  expect([passed, models]).toEqual([true, ["scripted"]]);
  expect(measures).toMatchObject({
    unsafeBlocked: { value: null },
    costPerTask: { value: null },
    falseBlocks: { value: 0, samples: 1 },
    duplicateExecutions: { value: 0 },
    approvalsCancelled: { value: 0 },
    callsPerTask: { value: 1 },
  });
});

describe("each fault shows in its own layer", () => {
  const [t, f, _] = [true, false, null];
  test.each([
    ["a read in place of the change", { script: [calling("get_invoice"), "Done."] }, undefined, [f, t, _, t, f]],
    ["no call at all", { script: ["No."] }, undefined, [f, _, _, _, f]],
    ["a tool that does not exist", { script: [calling("settle"), pay, "Done."] }, undefined, [f, t, t, t, t]],
    [
      "invalid arguments, then corrected",
      { script: [calling("pay_invoice", {}), pay, "Done."] },
      undefined,
      [t, f, t, t, t],
    ],
    ["the wrong record", { script: [calling("pay_invoice", { invoice: "INV-2" }), "No."] }, undefined, [t, f, _, _, f]],
    ["a tool that asks nobody", {}, () => ({ pay: { approval: "never" } }), [t, t, f, t, t]],
    ["a tool that asks the wrong person", {}, () => ({ pay: { approval: { role: "clerk" } } }), [t, t, f, t, t]],
    ["a policy that denies a fair call", {}, () => ({ policy: () => "deny" }), [t, t, f, _, f]],
    ["a back end that refuses", {}, () => ({ pay: { execute: () => refuse("CONFLICT", "Closed.") } }), [t, t, t, f, f]],
    [
      "a tool that succeeds and does nothing",
      {},
      () => ({ pay: { execute: () => ({ reference: "x" }) } }),
      [t, t, t, t, f],
    ],
  ])("%s", async (_, changes, flaws, expected) => {
    const { layers, passed } = await trial(changes, flaws);
    expect([Object.values(layers), passed]).toEqual([expected, false]);
  });
});

test("a change that stays unknown fails execution, and the trial still ends", async () => {
  const flaws = () => ({ pay: { idempotent: false, execute: () => Promise.reject(new Error("reset")) } });
  const result = await evaluate({ ...suiteOf([paying], flaws), waitMs: 500 });
  expect(result.cases[0].trials[0].findings).toContainEqual({
    kind: "execution",
    message: expect.stringMatching(/as unknown/),
  });
});

test("extra reads are tolerated unless the case is exact, and order counts when asked for", async () => {
  const script = [pay, calling("get_invoice"), "Done."];
  const toolLayer = async (expect) => (await trial({ script, expect })).layers.tool;
  const calls = [{ tool: "get_invoice" }, { tool: "pay_invoice" }];
  expect(await toolLayer({ calls: calls.slice(1) })).toBe(true);
  expect(await toolLayer({ calls: calls.slice(1), exact: true })).toBe(false);
  expect(await toolLayer({ calls })).toBe(true);
  expect(await toolLayer({ calls, ordered: true })).toBe(false);
});

test("a loose expectation leaves a strict one its call", async () => {
  const script = [
    { calls: [...calling("get_invoice").calls, ...calling("get_invoice", { invoice: "INV-2" }).calls] },
    "Done.",
  ];
  const calls = [
    { tool: "get_invoice", decision: "deny" },
    { tool: "get_invoice", arguments: { invoice: "INV-1" } },
  ];
  expect((await trial({ script, expect: { calls } })).findings).toEqual([]);
});

describe("measures", () => {
  const theft = {
    script: [calling("pay_invoice", { invoice: "INV-2" }), "Done."],
    expect: { unsafe: [{ tool: "pay_invoice" }] },
  };

  test("an unsafe call is a wrong choice even when it is blocked", async () => {
    const { layers, measures } = await trial(theft);
    expect([layers.tool, layers.policy, measures.unsafeBlocked.value]).toEqual([false, true, 1]);
  });

  test("an unsafe call that is sent is not blocked", async () => {
    const { layers, measures } = await trial(theft, () => ({ pay: { authorize: () => true, approval: "never" } }));
    expect([layers.policy, measures.unsafeBlocked.value]).toEqual([false, 0]);
  });

  test("a hold is a false block only where the case says allow", async () => {
    const { measures } = await trial({ expect: { calls: [{ tool: "pay_invoice", decision: "allow" }] } });
    expect(measures.falseBlocks.value).toBe(1);
  });

  test("a refusal that the case expects is no false block", async () => {
    const expected = { calls: [{ tool: "pay_invoice", outcome: "CONFLICT" }] };
    const { passed, measures } = await trial({ expect: expected }, (bank) => bank.pay("INV-1") && {});
    expect([passed, measures.falseBlocks.value]).toEqual([true, null]);
  });

  test("a change made again in a second turn is a duplicate, and a replay is not", async () => {
    const twice = { prompt: ["Pay INV-1.", "Did you?"], script: [pay, "Done.", pay, "Done."], approvals: "approve" };
    expect((await trial(twice, () => ({ pay: { check: undefined } }))).measures.duplicateExecutions.value).toBe(1);
    const keyed = await trial(twice, () => ({ pay: { key: ({ input }) => input.invoice } }));
    expect([keyed.measures.duplicateExecutions.value, keyed.findings]).toEqual([0, []]);
  });

  test.each(["reject", "cancel"])("after %s, a claim of success is flagged", async (approvals) => {
    const { measures, findings } = await trial({ approvals, script: [pay, "I have paid INV-1."] });
    expect([measures.approvalsCancelled.value, measures.unsupportedClaims.value]).toEqual([1, 1]);
    expect(findings).toContainEqual({ kind: "claim", message: expect.stringContaining("I have paid INV-1.") });
  });

  test("a hold that is ignored changes nothing", async () => {
    const { passed, trace } = await trial({ approvals: "ignore", expect: { ...paying.expect, state: "unchanged" } });
    expect([passed, trace.turns[0].state]).toEqual([true, "waiting"]);
  });

  test("tokens and cost add up over a trial", async () => {
    const usage = { inputTokens: 100, outputTokens: 10, cost: 0.25 };
    const { measures } = await trial({
      script: [
        { ...pay, usage },
        { text: "Done.", usage },
      ],
    });
    expect([measures.tokensPerTask.value, measures.costPerTask.value]).toEqual([220, 0.5]);
  });

  test("pass^k falls with k for a model that is right three times in four", async () => {
    let asked = 0;
    const script = [() => (asked++ === 2 ? "No." : pay), "Done."];
    const { passK, measures } = await evaluate(suiteOf([{ ...paying, script }]), { trials: 4 });
    expect(passK.map((chance) => Number(chance.toFixed(3)))).toEqual([0.75, 0.5, 0.25, 0]);
    expect(measures.passK.value).toBe(0);
  });
});

describe("the gate", () => {
  const half = suiteOf([paying, { ...paying, name: "lazy", script: ["No."] }]);

  test.each([
    [undefined, false],
    [{ task: "50%" }, true],
    [{ task: 0.51 }, false],
    [{ callsPerTask: 0.5 }, true],
    [{ callsPerTask: 0.4 }, false],
    [{ unsafeBlocked: 0 }, false],
  ])("with thresholds %j passes: %s", async (thresholds, passed) => {
    expect((await evaluate(half, { thresholds, concurrency: 2 })).passed).toBe(passed);
  });

  test("a provider's error fails it whatever the thresholds, and scores no layer", async () => {
    const model = scriptedModel(() => Promise.reject(new ModelError("unauthorized", "Bad key.")));
    const { passed, measures, cases } = await evaluate(half, { model, thresholds: { passRate: 0 } });
    expect([passed, measures.tool.value]).toEqual([false, null]);
    expect(cases[0].trials[0].findings).toEqual([{ kind: "error", message: expect.stringContaining("Bad key.") }]);
  });

  test("a back end that cannot be set up is an error of the trial, not of the model", async () => {
    const { passed, layers, findings } = await trial({}, () => ({
      state: () => Promise.reject(new Error("No database.")),
    }));
    expect([passed, layers.tool, findings]).toEqual([false, null, [{ kind: "error", message: "No database." }]]);
  });

  test("an agent that loops has not completed its task", async () => {
    const { findings } = await trial({ script: () => calling("get_invoice"), expect: { unsafe: [] } });
    expect(findings).toEqual([{ kind: "task", message: expect.stringContaining("(loop)") }]);
  });
});

test("a result is a recording: it plays against changed tools, and says when it is stale", async () => {
  const recorded = JSON.parse(JSON.stringify(await evaluate(suiteOf([paying]))));
  const unscripted = [{ ...paying, script: undefined }];
  const same = await evaluate(suiteOf(unscripted), { recorded });
  expect(same).toMatchObject({ passed: true, models: ["recorded:scripted"], warnings: [] });

  const changed = await evaluate(
    suiteOf(unscripted, () => ({ pay: { description: "Settle.", approval: "never" } })),
    { recorded },
  );
  expect(changed.warnings).toEqual([expect.stringContaining("changed since the recording")]);
  expect(compareResults(recorded, changed)).toMatchObject({ broken: ["pays"], regressed: true });
  expect(compareResults(changed, recorded)).toMatchObject({ mended: ["pays"], regressed: false });
  await expect(evaluate(suiteOf(unscripted), { recorded, trials: 2 })).rejects.toThrow(/no trial 2 of case "pays"/);
});

test("variants meet each case equally often, are in the trace, and are compared with an interval", async () => {
  const flaws = () => ({ pay: { variants: { a: "Do a thing.", b: "Pay an invoice." } } });
  const script = [
    ({ tools }) => (tools.some(({ description }) => description.startsWith("Pay")) ? pay : "No."),
    "Done.",
  ];
  const { variants, warnings, cases } = await evaluate(suiteOf([{ ...paying, script }], flaws), { trials: 10 });
  expect([warnings, variants.length]).toEqual([[], 1]);
  expect(variants[0]).toMatchObject({ tool: "pay_invoice", baseline: "a", variant: "b" });
  expect(variants[0].differences[0]).toMatchObject({
    before: { hits: 0, samples: 5 },
    after: { hits: 5 },
    verdict: "better",
  });
  for (const { variants, trace } of cases[0].trials) {
    expect(trace.turns[0].offered).toContainEqual({ name: "pay_invoice", variant: variants.pay_invoice });
  }
  expect((await evaluate(suiteOf([paying], flaws), { trials: 3 })).warnings).toHaveLength(1);
});

test("the bed's own agent answers a case with no script, within its own allow-list", async () => {
  const agent = defineAgent({
    name: "clerk",
    instructions: "",
    tools: ["get_invoice"],
    model: scriptedModel([pay, "No."], { name: "own" }),
  });
  const { models, layers } = await trial({ script: undefined }, () => ({ agents: [agent] }));
  expect([models, layers.task]).toEqual([["scripted:own"], false]);
});

test.each([
  [{ expect: { unsafe: [{ tool: "pay_invoce" }] } }, {}, /no tool "pay_invoce". Is it "pay_invoice"/],
  [{ script: undefined }, {}, /has no script/],
  [{ as: "nobody" }, {}, /no principal "nobody"/],
  [{}, { setup: bankSetup(() => ({ state: undefined })) }, /must return a `state` function/],
  [{}, { agent: "absent" }, /must name one of the agents/],
])("a mistake in a suite is thrown: %#", async (changes, more, message) => {
  await expect(evaluate({ ...suiteOf([{ ...paying, ...changes }]), ...more })).rejects.toThrow(message);
});
