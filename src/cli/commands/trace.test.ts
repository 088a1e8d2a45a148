import { expect, test } from "vitest";
import { runToTheEnd, startBank } from "../../quality/testing/bank-runtime.fixture.ts";
import { countersign, scratch } from "../../quality/testing/scratch.fixture.ts";

test("prints a run as a tree that a terminal cannot act on, a conversation as JSON, and names an unknown id", async () => {
  const path = scratch()("ledger.db");
  const { payer } = await startBank(undefined, path);
  const { runId } = await runToTheEnd(payer, "Pay INV-1.\u001b[2J\u202e");
  const trace = (...args) => countersign("trace", ...args, "--store", path);

  const { stdout } = await trace(runId);
  expect(stdout).toContain('├─ user: "Pay INV-1.\\u001b[2J\\u202e"');
  expect(stdout).toMatch(/└─ pay_invoice \{"invoice":"INV-1"\} · succeeded/);
  expect(JSON.parse((await trace("c1", "--principal", "payer", "--json")).stdout).turns).toHaveLength(1);
  expect(await trace("c1")).toMatchObject({ code: 1, stderr: expect.stringContaining("add --principal") });
}, 120_000);
