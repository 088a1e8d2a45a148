import type { Kernel } from "../../core/kernel.ts";
import type { Outcome } from "../../core/model/outcome.ts";
import { isOpen } from "../../core/model/states.ts";
import type { StoredCall } from "../../core/model/store.ts";
import { clip } from "../../core/results/text.ts";
import { conversationCalls } from "../calls.ts";
import type { Lease } from "../lease.ts";
import { readLog } from "../log.ts";
import type { History } from "./history.ts";

const longestValue = 600;
/** Only the newest changes are given with their output. */
const withOutput = 10;
/** Other failures changed nothing, and say nothing of what a person wants. */
const decidedCodes = ["REJECTED", "EXPIRED", "CANCELLED"];

const meanings: Record<Outcome["status"], string> = {
  succeeded: "It ran. Do not repeat it unless the user asks.",
  held: "It waits for approval, and has not run. Do not call it again.",
  pending: "It has not finished. Do not call it again.",
  unknown: "It may or may not have taken effect. Do not call it again.",
  failed: "It did not run.",
};

/** The value, or the start of its JSON if that is long. */
export function abridged(value: unknown, mostCharacters = longestValue): unknown {
  const text = JSON.stringify(value ?? null);
  return text.length > mostCharacters ? `${clip(text, mostCharacters)} [cut]` : value;
}

function lineOf(kernel: Kernel, call: StoredCall, outcome: Outcome, showsOutput: boolean): string {
  const { callId, tool, status, edited } = outcome;
  const isUndone = "compensation" in call && call.compensation?.state === "succeeded";
  return JSON.stringify({
    callId,
    tool,
    status,
    code: outcome.status === "failed" ? outcome.error.code : undefined,
    notice: isUndone ? "It ran, and has since been undone." : meanings[status],
    arguments: abridged(edited?.arguments ?? kernel.view(call, "owner").arguments),
    // A result that has not been reported comes with the next report, which is when provenance learns of it.
    output: showsOutput && outcome.status === "succeeded" && !call.unreported ? abridged(outcome.output) : undefined,
  });
}

/** The changes and open calls that the parts before `end` proposed. */
async function callsBefore({ kernel, record }: Lease, history: History, end: number): Promise<StoredCall[]> {
  const calls = (await conversationCalls(kernel, record)).filter(
    ({ effect, state }) => effect !== "read" || isOpen(state),
  );
  const { stream, skipped } = history;
  const stored = skipped && calls.length > 0 ? await readLog(kernel, stream, { kinds: ["answer"] }) : [];
  const parts = [
    ...stored.filter(({ sequence }) => sequence <= (skipped?.lastSequence ?? 0)),
    ...history.slice(0, end),
  ];
  const responses = new Set(
    parts.flatMap(({ kind, turn, body }) => (kind === "answer" ? `${turn} ${body.response}` : [])),
  );
  return calls.filter(({ turn, response }) => responses.has(`${turn} ${response}`));
}

/**
 * Those calls as the ledger has them now: one line each, oldest first. Every open call is listed. Past `mostBytes`, the
 * oldest of the rest are only counted.
 */
export async function restate(
  lease: Lease,
  history: History,
  end: number,
  { mostBytes, showsOutputs }: { mostBytes: number; showsOutputs: boolean },
): Promise<string[]> {
  const { kernel } = lease;
  const calls = await callsBefore(lease, history, end);
  // A repeat and an edited call share the outcome of another call, which is stated once.
  const byOutcome = new Map<string, { call: StoredCall; outcome: Outcome }>();
  for (const call of calls) {
    const outcome = await kernel.outcome(call.id);
    if (!outcome || (outcome.status === "failed" && !decidedCodes.includes(outcome.error.code))) continue;
    const known = byOutcome.get(outcome.callId);
    if (!known || call.id === outcome.callId)
      byOutcome.set(outcome.callId, { call, outcome: known?.outcome ?? outcome });
  }

  const lines: string[] = [];
  const unlisted = new Map<string, number>();
  let bytes = 0;
  for (const { call, outcome } of [...byOutcome.values()].reverse()) {
    const line = lineOf(kernel, call, outcome, showsOutputs && lines.length < withOutput && bytes < mostBytes / 2);
    if (bytes < mostBytes || (outcome.status !== "succeeded" && outcome.status !== "failed")) lines.unshift(line);
    else if (outcome.status === "succeeded") unlisted.set(outcome.tool, (unlisted.get(outcome.tool) ?? 0) + 1);
    bytes += Buffer.byteLength(line);
  }
  if (unlisted.size === 0) return lines;
  const notice = "These many older changes also ran. Read the present state before you make one like them.";
  return [JSON.stringify({ notice, counts: Object.fromEntries(unlisted) }), ...lines];
}
