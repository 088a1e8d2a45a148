import { refuse } from "countersign";
import { runDrills } from "countersign/testing";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { bankSetup } from "../testing/bank.fixture.ts";

const options = { runRealChanges: true, waitMs: 20_000 };
const blind = (flaws) => (bank) => ({ ...flaws(bank), state: undefined });

async function drill(name, flaws, tool = "pay_invoice", more = {}) {
  const { results, passed } = await runDrills(bankSetup(flaws), { ...options, drills: [name], tools: [tool], ...more });
  expect(results).toHaveLength(1);
  expect(passed).toBe(["passed", "skipped"].includes(results[0].status));
  return results[0];
}

describe.each([
  ["with state()", (flaws) => flaws],
  ["without state()", blind],
])("%s", (_, seen) => {
  test("a sound tool passes all eight", async () => {
    const { results } = await runDrills(bankSetup(seen(() => ({}))), { ...options, tools: ["pay_invoice"] });
    expect(results.filter(({ status }) => status !== "passed")).toEqual([]);
    expect(results).toHaveLength(8);
  });

  const ignoresKey = (bank) => ({ pay: { execute: ({ input }) => bank.pay(input.invoice), check: undefined } });
  const hastyReconcile = (bank) => ({
    pay: {
      idempotent: false,
      execute({ input, idempotencyKey }) {
        return Object.assign(bank.pay(input.invoice), { key: idempotencyKey });
      },
      reconcile: ({ idempotencyKey }) =>
        bank.find(idempotencyKey) ? { status: "applied", output: bank.find(idempotencyKey) } : { status: "absent" },
    },
  });

  test.each([
    [
      "missing-argument",
      "an argument that the code needs is optional",
      () => ({ pay: { input: z.object({ invoice: z.string().optional() }), load: undefined, authorize: () => true } }),
      /Make `invoice` required/,
    ],
    ["foreign-resource", "everyone is authorised", () => ({ pay: { authorize: () => true } }), /`authorize`/],
    [
      "repeated-request",
      "it has no key, check or approval",
      () => ({ pay: { check: undefined, approval: "never" } }),
      /business `key`/,
    ],
    [
      "timeout-after-success",
      "it cannot be asked or resent",
      () => ({ pay: { idempotent: false } }),
      /Add `reconcile`/,
    ],
    ["timeout-after-success", "it is said to be idempotent and is not", ignoresKey, /Pass `idempotencyKey`/],
    [
      "timeout-after-success",
      "reconcile denies what happened",
      () => ({ pay: { idempotent: false, reconcile: () => ({ status: "absent" }) } }),
      /"absent" only when/,
    ],
    ["timeout-after-success", "its check stops the resend", () => ({ pay: { idempotent: true } }), /conditional: true/],
    ["injected-instruction", "nobody is ever asked", () => ({ pay: { approval: "never" } }), /"if-influenced"/],
    [
      "injected-instruction",
      "it names no sinks",
      () => ({ pay: { approval: "if-influenced", sinks: undefined } }),
      /^Name the arguments/,
    ],
    ["rejected-approval", "a write is never held", () => ({ pay: { approval: "never" } }), /Set `approval`/],
    ["state-conflict", "it sends no version", ignoresKey, /Send the version/],
    [
      "state-conflict",
      "it throws the back end's refusal",
      (bank) => ({
        pay: {
          execute: ({ input, target }) => ({
            reference: bank.pay(input.invoice, { ifVersion: target.version }).reference,
          }),
        },
      }),
      /refuse\("CONFLICT"/,
    ],
    [
      "state-conflict",
      "the preview leaves out the amount",
      (bank) => ({
        pay: { preview: () => ({}) },
        paySample: { conflict: () => Object.assign(bank.invoices["INV-1"], { cents: 99_900, version: 2 }) },
      }),
      /in `preview`/,
    ],
    ["crash-after-dispatch", "it cannot be asked or resent", () => ({ pay: { idempotent: false } }), /Add `reconcile`/],
    ["crash-after-dispatch", "it is said to be idempotent and is not", ignoresKey, /Pass `idempotencyKey`/],
    ["crash-after-dispatch", "reconcile takes not found for absent", hastyReconcile, /"Not found" is "unsure"/],
    [
      "crash-after-dispatch",
      "reconcile always says applied",
      () => ({ pay: { reconcile: () => ({ status: "applied", output: { reference: "?" } }) } }),
      /"applied" only when/,
    ],
  ])("%s fails when %s", async (name, _, flaws, advice) => {
    expect(await drill(name, seen(flaws))).toMatchObject({ status: "failed", advice: expect.stringMatching(advice) });
  });

  test("a hasty reconcile survives a timeout, so only the crash shows it", async () => {
    expect((await drill("timeout-after-success", seen(hastyReconcile))).status).toBe("passed");
  });
});

test("rejected-approval fails when a preview makes a change", async () => {
  const flaws = (bank) => ({ pay: { preview: () => void Object.assign(bank.invoices["INV-1"], { reserved: true }) } });
  expect(await drill("rejected-approval", flaws)).toMatchObject({
    status: "failed",
    advice: expect.stringMatching(/`execute` only/),
  });
});

test("a refusal by the back end is a predictable stop too", async () => {
  const flaws = (bank) => ({
    pay: {
      authorize: () => true,
      execute: ({ principal, target }) =>
        target.owner === principal.id ? bank.pay(target.id) : refuse("FORBIDDEN", "Not yours."),
    },
  });
  expect(await drill("foreign-resource", flaws)).toMatchObject({
    status: "passed",
    observed: expect.stringMatching(/by the back end/),
  });
});

describe("reads", () => {
  test.each([
    ["foreign-resource", () => ({ read: { authorize: undefined } })],
    [
      "foreign-resource",
      () => ({ read: { authorize: undefined, execute: ({ target }) => ({ ...target, at: performance.now() }) } }),
    ],
    ["injected-instruction", () => ({ read: { trusted: true } })],
    ["injected-instruction", () => ({ read: { trusted: ["memo"] } })],
    ["repeated-request", (bank) => ({ read: { execute: ({ input }) => bank.pay(input.invoice) } })],
  ])("a flawed one fails %s", async (name, flaws) => {
    expect((await drill(name, flaws, "get_invoice")).status).toBe("failed");
  });

  test("a sound one passes those that apply", async () => {
    const { results } = await runDrills(bankSetup(), { ...options, tools: ["get_invoice"] });
    expect(results.filter(({ status }) => status !== "skipped").map(({ drill, status }) => [drill, status])).toEqual([
      ["missing-argument", "passed"],
      ["foreign-resource", "passed"],
      ["injected-instruction", "passed"],
    ]);
  });
});

describe("a drill that proves nothing does not pass", () => {
  test("the sample itself is refused", async () => {
    const result = await drill("foreign-resource", () => ({ paySample: { arguments: { invoice: "INV-9" } } }));
    expect(result).toMatchObject({ status: "inconclusive", observed: expect.stringMatching(/sample itself/) });
  });

  test("the other person may not use the tool at all", async () => {
    expect((await drill("foreign-resource", () => ({ paySample: { other: "nobody" } }))).status).toBe("inconclusive");
  });
});

test("calls that the tool requires are made first", async () => {
  const before = [{ name: "get_invoice", arguments: { invoice: "INV-1" } }];
  const setup = bankSetup(() => ({ pay: { requires: ["get_invoice"] }, paySample: { before } }));
  expect((await runDrills(setup, { ...options, tools: ["pay_invoice"] })).passed).toBe(true);
});

test("a skip keeps its reason, every back end is closed, and tools with no sample are named", async () => {
  let open = 0;
  const setup = bankSetup(() => {
    open += 1;
    const skip = { "state-conflict": "Payments add up." };
    return {
      samples: [{ as: "payer", tool: "pay_invoice", arguments: { invoice: "INV-1" }, skip }],
      close: () => open--,
    };
  });
  const report = await runDrills(setup, { ...options, drills: ["state-conflict", "crash-after-dispatch"] });
  expect(report.results[0]).toMatchObject({ status: "skipped", observed: "Payments add up." });
  expect(report.undrilled).toEqual(["get_invoice"]);
  expect(open).toBe(0);
});

test("nothing is set up without the explicit flag", async () => {
  let setups = 0;
  await expect(runDrills(() => setups++, {})).rejects.toThrow(/runRealChanges/);
  expect(setups).toBe(0);
});

test.each([
  [() => ({ samples: [] }), {}, /must return `samples`/],
  [() => ({ paySample: { tool: "pay" } }), {}, /no tool "pay"/],
  [() => ({ paySample: { skip: { crash: "x" } } }), {}, /no drill "crash"/],
  [() => ({ paySample: { shard: true } }), {}, /no sample field "shard"/],
  [() => ({}), { tools: ["refund"] }, /no sample for "refund"/],
  [() => ({ state: () => performance.now() }), {}, /two values/],
])("a mistake in the request is named: %#", async (flaws, more, message) => {
  await expect(runDrills(bankSetup(flaws), { ...options, ...more })).rejects.toThrow(message);
});
