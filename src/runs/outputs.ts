import type { Kernel } from "../core/kernel.ts";
import type { Outcome } from "../core/model/outcome.ts";

/** An outcome as an agent's log keeps it. The output is its call's, and is stored with that. */
export function withoutOutput(outcome: Outcome): Outcome {
  return outcome.status === "succeeded" && outcome.output !== null ? { ...outcome, output: undefined } : outcome;
}

function lacksOutput(outcome: Outcome): outcome is Extract<Outcome, { status: "succeeded" }> {
  return outcome.status === "succeeded" && outcome.output === undefined;
}

function outcomesIn({ kind, body }: { kind: string; body: unknown }): Outcome[] {
  return kind === "open" || kind === "results" ? (body as { outcomes: Outcome[] }).outcomes : [];
}

/** The entries of an agent's log, with the outputs put back in those that `isWanted`. */
export async function withOutputs<Entry extends { kind: string; body: unknown }>(
  kernel: Kernel,
  entries: readonly Entry[],
  isWanted: (entry: Entry) => boolean = () => true,
): Promise<Entry[]> {
  const lacking = new Set(entries.filter((entry) => isWanted(entry) && outcomesIn(entry).some(lacksOutput)));
  const ids = [...lacking].flatMap(outcomesIn).map(({ callId }) => callId);
  const calls = await kernel.store.calls([...new Set(ids)]);
  const outputs = new Map(calls.map(({ id, output }) => [id, output]));
  const restore = (outcome: Outcome): Outcome => {
    if (!lacksOutput(outcome)) return outcome;
    const output = outputs.get(outcome.callId) ?? null;
    return output === null ? { ...outcome, output, withheld: "The result is no longer kept." } : { ...outcome, output };
  };
  return entries.map((entry) =>
    lacking.has(entry)
      ? { ...entry, body: { ...(entry.body as object), outcomes: outcomesIn(entry).map(restore) } }
      : entry,
  );
}
