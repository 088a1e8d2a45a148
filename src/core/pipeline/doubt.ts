import type { Step } from "../ledger/ledger.ts";
import type { Call, Doubt } from "../model/call.ts";
import type { Tool } from "../model/tool.ts";
import { backoffMs } from "../scheduling/backoff.ts";
import type { Services } from "../services.ts";
import { timeoutOf } from "./dispatch.ts";

const hourMs = 60 * 60 * 1000;
const defaultWindowMs = 24 * hourMs;

export function nextLookAt({ clock, random }: Services, asks: number): number {
  return clock.now() + backoffMs(asks, 100, hourMs, random);
}

/** Whether the target will still know the call's key when a request that is sent now arrives. */
export function remembersKey(tool: Tool, call: Call, now: number): boolean {
  if (!tool.idempotent) return false;
  const windowMs = tool.idempotent === true ? defaultWindowMs : tool.idempotent.windowMs;
  const first = call.attempts.find((attempt) => attempt.end !== "refused");
  return first !== undefined && now + Math.min(timeoutOf(tool), windowMs / 2) < first.startedAt + windowMs;
}

/** Makes a change `unknown`. It goes to recovery, or straight to an operator if its tool offers none. */
export function doubtStep(services: Services, call: Call, more: Partial<Step>, refusal?: Doubt["refusal"]): Step {
  const now = services.clock.now();
  const tool = services.registry.get(call.tool)?.definition;
  const needsPerson = tool !== undefined && !tool.reconcile && (!tool.idempotent || refusal !== undefined);
  const { since = now, asks = 0, lastAnswer } = call.doubt ?? {};
  return {
    event: "unknown",
    details: more.details,
    set: {
      state: "unknown",
      doubt: { since, asks, lastAnswer, refusal },
      dueAt: needsPerson ? undefined : asks === 0 ? now : nextLookAt(services, asks),
      attention: needsPerson ? "unknown" : call.attention,
      leaseUntil: undefined,
      unreported: true,
      ...more.set,
    },
  };
}
