import { openaiChat } from "countersign/openai";
import { expect, test } from "vitest";
import { z } from "zod";
import { runToTheEnd, startBank } from "../testing/bank-runtime.fixture.ts";
import { readTrace, traceTree } from "./index.ts";

const paying = { name: "pay_invoice", arguments: { invoice: "INV-1" } };

test("a run's trace holds the whole trajectory", async () => {
  const { store, payer } = await startBank(() => ({ policy: () => "allow" }));
  const { runId, outcomes } = await runToTheEnd(payer);
  const { callId } = outcomes[1];
  const trace = await readTrace(store, runId);

  expect(trace).toMatchObject({ owner: { principal: "payer" }, conversation: "c1", runId });
  expect(trace.turns).toMatchObject([
    {
      prompt: "Pay INV-1.",
      offered: [{ name: "get_invoice" }, { name: "pay_invoice" }],
      usage: { inputTokens: 300, outputTokens: 60, cost: 0.003 },
      answer: "I have paid it.",
      state: "answered",
      steps: [
        { response: { model: "scripted" }, calls: [{ tool: "get_invoice", idempotencyKey: undefined }] },
        {
          calls: [
            {
              arguments: paying.arguments,
              state: "succeeded",
              idempotencyKey: callId,
              approval: { signedBy: ["payer"] },
              attempts: [{ end: "succeeded" }],
              output: { reference: "PAY-1" },
            },
          ],
        },
        { calls: [] },
      ],
    },
  ]);
  const tree = traceTree(trace).join("\n");
  for (const part of [
    "authorisation ✓",
    "policy: allow",
    "approved · by payer",
    `idempotency key: ${callId}`,
    "cost 0.003",
  ]) {
    expect(tree).toContain(part);
  }
  for (const id of [callId, trace.turns[0].steps[1].calls[0].approval.id]) {
    expect(await readTrace(store, id)).toMatchObject({ callId, turns: trace.turns });
  }
});

test("a workflow's calls are steps with no response", async () => {
  const { store, payer } = await startBank();
  const { turns } = await readTrace(store, (await payer.run("audit")).runId);
  expect(turns).toMatchObject([{ steps: [{ calls: [{ tool: "get_invoice", state: "succeeded" }] }] }]);
  expect(turns[0].steps[0].response).toBeUndefined();
});

test("a refusal names the check that stopped it", async () => {
  const { store, payer } = await startBank();
  const { error } = await payer.turn({ conversation: "c" }).call({ ...paying, arguments: { invoice: "INV-2" } });
  expect(traceTree(await readTrace(store, error.traceId)).join("\n")).toMatch(/semantics ✓.*authorisation ✗/);
});

test("secrets are removed, long arguments cut, and causes kept for operators", async () => {
  const input = z.object({ invoice: z.string(), password: z.string(), note: z.string() });
  const execute = () => Promise.reject(new Error("ledger-host reset the connection"));
  const { store, payer } = await startBank(() => ({ pay: { input, execute, approval: "never", idempotent: false } }));
  const turn = payer.turn({ conversation: "c", prompt: "Pay, with password=hunter2hunter2" });
  const given = { invoice: "INV-1", password: "hunter2hunter2", note: "n ".repeat(2000) };
  const { callId } = await turn.call({ ...paying, arguments: given });

  const owner = JSON.stringify(await readTrace(store, callId));
  const operator = JSON.stringify(await readTrace(store, callId, { audience: "operator" }));
  expect(owner + operator).not.toContain("hunter2");
  expect(owner).toContain("3800 more characters");
  expect([owner.includes("ledger-host"), operator.includes("ledger-host")]).toEqual([false, true]);
  expect(JSON.parse(owner).turns[0].state).toBe("unknown");
});

test("a conversation gives its turns in order, each with the tools that it was offered, to its own principal", async () => {
  const { store, payer } = await startBank();
  for (const id of ["first", "second"]) {
    const turn = payer.turn({ conversation: "c", id, prompt: id });
    await turn.tools(openaiChat);
    await turn.call({ ...paying, name: "get_invoice" });
  }
  const { turns } = await readTrace(store, { principal: "payer", conversation: "c" });
  expect(turns.map(({ id, offered }) => [id, offered.length])).toEqual([
    ["first", 2],
    ["second", 2],
  ]);
  expect((await readTrace(store, { principal: "payer", conversation: "c", turn: "second" })).turns).toEqual([turns[1]]);
  expect(await readTrace(store, { principal: "neighbour", conversation: "c" })).toBeUndefined();
});

test.each(["call_absent", "", "a\0b", "x".repeat(5000)])("there is no trace for an unknown id: %#", async (id) => {
  expect(await readTrace((await startBank()).store, id)).toBeUndefined();
});
