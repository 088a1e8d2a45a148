import type { Remember } from "countersign";
import { expect, onTestFinished } from "vitest";
import { type AssistantOptions, openAssistant } from "./assistant.ts";

/** A started assistant that closes with the test. Effects are read from the company's systems. */
export async function testAssistant(options?: AssistantOptions) {
  const assistant = await openAssistant(options);
  let closing: Promise<void> | undefined;
  const close = () => (closing ??= assistant.close());
  onTestFinished(close);
  const { runtime, company } = assistant;
  return {
    ...company,
    runtime,
    close,
    employee: runtime.as("employee"),
    changes: () => company.business.changes().map(({ expenseId, action }) => `${expenseId} ${action}`),
    /** Decides the one call that waits for this person, and gives what they were shown. */
    async decide(person: string, verdict: "approve" | "reject", remember?: Remember) {
      const actor = runtime.as(person);
      await expect.poll(() => actor.approvals(), { interval: 5, timeout: 10_000 }).toHaveLength(1);
      const [{ id, digest, preview }] = await actor.approvals();
      const decision = await (verdict === "approve"
        ? actor.approve(id, { digest, remember })
        : actor.reject(id, { reason: "No." }));
      expect(decision).toMatchObject({ accepted: true });
      return preview;
    },
  };
}
