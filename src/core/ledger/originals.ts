import type { Call } from "../model/call.ts";
import type { Clock } from "../model/clock.ts";
import type { Json } from "../model/json.ts";
import type { Outcome } from "../model/outcome.ts";
import type { Write } from "../model/store.ts";
import { isLossy } from "../results/alterations.ts";
import type { Original } from "../results/prepare.ts";
import { redacted } from "../results/secrets.ts";
import { compareStandIns } from "../results/stand-ins.ts";
import type { DataKey } from "./data-key.ts";
import type { Ledger } from "./ledger.ts";
import { fullTextOf } from "./pages.ts";
import { standInWrites } from "./stand-ins.ts";

const originalKind = "original";

export const resultWasLost = "The change is confirmed, but its result was lost.";

/** What code is given of a result: all of it, with its original where that differs, or else why it cannot be. */
export type WholeResult = { output: Json; original?: Original } | { missing: string };

/** The record has no `closedAt`: it lasts as long as its call, and is erased or purged with it. */
export function originalWrite(dataKey: DataKey, call: Call, original: Original): Write {
  const body = { sealed: dataKey.seal(JSON.stringify(original), `${originalKind} ${call.id}`) };
  return { type: "record", record: { kind: originalKind, id: call.id, version: 1, owner: call.owner, body } };
}

export async function wholeResultOf(
  { ledger, dataKey, clock }: { ledger: Ledger; dataKey: DataKey; clock: Clock },
  outcome: Extract<Outcome, { status: "succeeded" }>,
): Promise<WholeResult> {
  const { callId, withheld } = outcome;
  const missing = (why: string): WholeResult => ({ missing: `"${outcome.tool}" ran, but its result ${why}` });
  // A change that the target confirmed without a result must not be failed, and taken back, for that.
  if (withheld !== undefined && withheld !== resultWasLost) return missing(`cannot be used. ${withheld}`);
  let output = outcome.output as Json;
  if (outcome.truncated) {
    const text = await fullTextOf(ledger.store, callId);
    if (text === undefined) return missing("is no longer kept.");
    try {
      output = JSON.parse(text);
    } catch {
      return missing("is larger than limits.storedResultBytes, so it was not kept whole.");
    }
  }
  if (outcome.altered?.some(({ kind }) => isLossy(kind))) {
    const record = await ledger.store.record<{ sealed: string }>(originalKind, callId);
    if (!record) return missing("was altered, and the original is not kept.");
    const text = dataKey.unseal(record.body.sealed, `${originalKind} ${callId}`);
    if (text === undefined) return missing("was encrypted under a secret that this runtime does not list.");
    return { output, original: JSON.parse(text) };
  }
  const standIns = compareStandIns(null, output);
  const call = standIns.given.includes(redacted) ? await ledger.get(callId) : undefined;
  // Format 1 kept no marks and no originals, so its placeholders are only now recorded as given.
  if (call && !call.altered) await ledger.write(standInWrites(call.owner, standIns, clock.now()));
  return { output };
}
