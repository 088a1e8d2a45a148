import { readdirSync, readFileSync } from "node:fs";
import { gunzipSync } from "node:zlib";
import { expect, onTestFinished, vi } from "vitest";
import { storeAt, withStore } from "../../src/cli/open-store.ts";
import { verifyAudit } from "../../src/core/audit/verify.ts";
import { type Bank, midWorkRuntime, type Payment, pay, secret } from "./mid-work.fixture.ts";

const folder = new URL("mid-work/", import.meta.url);
const patience = { timeout: 50_000, interval: 100 };

export function midWorkSamples(format: string): [name: string, content: Buffer, payments: Payment[]][] {
  return readdirSync(folder)
    .filter((name) => name.endsWith(`.${format}.gz`))
    .map((name) => [
      name,
      gunzipSync(readFileSync(new URL(name, folder))),
      JSON.parse(readFileSync(new URL(name.replace(/gz$/, "json"), folder), "utf8")),
    ]);
}

const everyPayment = [
  ...["settled", "unsigned", "half-signed", "behind-held", "ahead reply-lost", "behind-unknown", "approved"],
  ...["blind", "deduplicating", "answering"].flatMap((tool) =>
    ["request-lost", "reply-lost", "killed"].map((fault) => `${tool} ${fault}`),
  ),
  ...["undone", "refund of undone", "by-agent", "first", "second", "third reply-lost", "fourth"],
];

/** Does what people still owe the restored sample at `location`, and expects each payment to be made exactly once. */
export async function finishMidWork(location: string, payments: Payment[]): Promise<void> {
  const bank: Bank = { payments, isFailing: false };
  const paid = (): string[] => payments.map(({ invoice }) => invoice);
  const runtime = midWorkRuntime(await storeAt(location), bank);
  const errors: unknown[] = [];
  runtime.on("error", (error) => errors.push(error));
  onTestFinished(() => runtime.close());
  await runtime.start();
  const [operator, manager, runOwner] = [runtime.operator("ops"), runtime.as("manager2"), runtime.as("runs")];

  const settled = await pay(runtime, "blind", { invoice: "settled", cents: 100 });
  expect(settled).toMatchObject({ status: "succeeded", replayed: true, output: { receipt: "收据 settled" } });
  await vi.waitFor(
    () => expect(paid()).toEqual(expect.arrayContaining(["approved", "answering request-lost"])),
    patience,
  );
  for (const waiting of ["unsigned", "half-signed", "behind-held", "behind-unknown", "blind request-lost", "second"])
    expect(paid()).not.toContain(waiting);

  expect((await manager.approvals()).map(({ signedBy }) => signedBy)).toEqual(Array(3).fill(["manager1"]));
  for (const signer of [manager, runtime.as("unsigned")]) {
    for (const { id, digest } of await signer.approvals())
      expect(await signer.approve(id, { digest })).toEqual({ accepted: true });
  }
  for (const { runId, kind } of await runOwner.runs())
    if (kind === "workflow") await runOwner.sendEvent(runId, { name: "delivered" });

  const neededOperator = new Set<string>();
  await vi.waitFor(async () => {
    for (const { id, tool } of await operator.calls({ needsAttention: true })) {
      neededOperator.add(tool);
      await operator.resolve(id, { action: payments.some(({ key }) => key === id) ? "applied" : "resend" });
    }
    // A payment of the same amount that waited behind an unknown one may be a rewording, so its requester is asked.
    for (const { id, digest, preview } of await operator.approvals())
      if (preview.notes.some(({ kind }) => kind === "unknown_call")) await operator.approve(id, { digest });
    expect((await runOwner.runs()).map(({ status }) => status)).toEqual(Array(3).fill("completed"));
    expect((await operator.calls()).filter(({ state }) => state !== "succeeded" && state !== "repeated")).toEqual([]);
  }, patience);
  expect(neededOperator).not.toContain("answering");
  expect(paid().sort()).toEqual(everyPayment.toSorted());
  await vi.waitFor(async () => {
    const undone = (await runtime.as("undone").calls()).find(({ tool }) => tool === "blind");
    expect(undone?.compensation?.state).toBe("succeeded");
  }, patience);

  await runtime.close();
  expect(errors).toEqual([]);
  await withStore(location, async (store) => expect((await verifyAudit(store, [secret])).problems).toEqual([]));
}
