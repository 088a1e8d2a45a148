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
    async decide(person: string, verdict: "approve" | "reject") {
      const actor = runtime.as(person);
      const waiting = await actor.approvals();
      expect(waiting).toHaveLength(1);
      const [{ id, digest, preview }] = waiting;
      const decision = await (verdict === "approve"
        ? actor.approve(id, { digest })
        : actor.reject(id, { reason: "No." }));
      expect(decision).toEqual({ accepted: true });
      return preview;
    },
  };
}
