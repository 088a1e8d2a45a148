import { findSigned, type SignedServices } from "../../ledger/signed-records.ts";
import type { Call } from "../../model/call.ts";
import { refuse } from "../../model/errors.ts";
import type { SinkValue } from "../../model/grant.ts";
import type { Json } from "../../model/json.ts";
import type { Provenance, ValueOrigin } from "../../model/provenance.ts";
import { explained } from "../../model/provenance.ts";
import type { Write } from "../../model/store.ts";
import { say } from "../../model/text/phrase.ts";
import { mostSuspicious, shownValue } from "../../provenance/judge.ts";
import { sinkValuesOf } from "../../provenance/sinks.ts";
import { fingerprintOf } from "../../tools/fingerprint.ts";
import type { RegisteredTool } from "../../tools/registry.ts";
import { type Ask, influenceHold, needsMoreApproval } from "../approvals/requirements.ts";
import { isUnder } from "./folders.ts";
import {
  digestAt,
  type GrantRecord,
  type GrantTerms,
  grantKind,
  grantLabel,
  grantRecord,
  grantsInForce,
  valueAt,
} from "./records.ts";

/** The grants under which a call runs unasked. */
export interface GrantUse {
  ids: string[];
  /** They count the use, and conflict if a grant has been revoked or used since it was read. */
  writes: Write[];
  expiresAt: number;
  /** The call's provenance, with the values that the grants vouch for no longer suspicious. */
  provenance: Provenance;
}

export function liesUnder(input: Json, path: string, folder: string): boolean {
  const paths = [valueAt(input, path)].flat();
  return paths.length > 0 && paths.every((each) => typeof each === "string" && isUnder(each, folder));
}

function isBoundTo(terms: GrantTerms, call: Call, tool: RegisteredTool): boolean {
  const input = call.input ?? call.arguments;
  return (
    terms.owner === call.owner &&
    terms.client === call.client &&
    terms.delegate === call.delegate &&
    terms.tool === call.tool &&
    terms.fingerprint === fingerprintOf(tool) &&
    Object.entries(terms.sameDigests).every(([path, digest]) => digestAt(input, path) === digest) &&
    Object.entries(terms.under).every(([path, folder]) => liesUnder(input, path, folder))
  );
}

type Wish = (terms: GrantTerms) => boolean;

/** What grants must vouch for before this value stops being a reason to hold the call. */
function wishesFor(origin: ValueOrigin, sinks: ReturnType<typeof sinkValuesOf>): Wish[] {
  const has =
    (wanted: (each: SinkValue) => boolean): Wish =>
    (terms) =>
      terms.values.some(wanted);
  // An origin's value may be cut short, so every whole value that reads like it must be vouched for.
  const whole = sinks.filter(({ at, value }) => at === origin.path && shownValue(value) === origin.value);
  if (whole.length > 0)
    return whole.map(({ path, value }) => has((each) => each.path === path && each.value === value));
  const isSink = sinks.some(({ at }) => at === origin.path);
  return [has(({ value }) => !isSink && value === origin.value && !value.endsWith("…"))];
}

function vouchedFor(provenance: Provenance): Provenance {
  const origins = provenance.origins.map((each): ValueOrigin => {
    const why = explained(say("value_remembered", { origin: { message: each.explanation, phrase: each.phrase } }));
    return each.suspicious ? { ...each, origin: "trusted", suspicious: false, ...why } : each;
  });
  return { ...provenance, influenced: false, origins };
}

export function mayRemember({ definition }: RegisteredTool): boolean {
  return definition.remember === true && !definition.irreversible;
}

/** The grants that lift every one of these holds of the requester's own, if there are such. */
export async function grantsLifting(
  services: SignedServices,
  call: Call,
  tool: RegisteredTool,
  holds: readonly string[],
  provenance: Provenance,
): Promise<GrantUse | undefined> {
  const isInfluenced = holds.includes(influenceHold);
  const suspicious = isInfluenced ? provenance.origins.filter((each) => each.suspicious) : [];
  // A full list may have left out further suspicious values.
  if (!mayRemember(tool) || (isInfluenced && [0, mostSuspicious].includes(suspicious.length))) return undefined;
  const records = await grantsInForce(services, { state: grantLabel(call.owner, call.tool) });
  const bound = records.filter(({ body }) => isBoundTo(body.terms, call, tool));
  const sinks = sinkValuesOf(tool.definition, call.arguments);
  const wishes = [
    ...holds
      .filter((hold) => hold !== influenceHold)
      .map(
        (hold): Wish =>
          (terms) =>
            terms.holds.includes(hold),
      ),
    ...suspicious.flatMap((origin) => wishesFor(origin, sinks)),
  ];
  const chosen = new Set<GrantRecord>();
  for (const wish of wishes) {
    const record = [...chosen, ...bound].find(({ body }) => wish(body.terms));
    if (!record) return undefined;
    chosen.add(record);
  }
  const used = [...chosen].map(({ version, body: { terms } }) =>
    grantRecord(services, { ...terms, used: terms.used + 1 }, version + 1),
  );
  return {
    ids: used.map(({ id }) => id),
    writes: used.map((record) => ({ type: "record", record })),
    expiresAt: Math.min(...used.map(({ body }) => body.terms.expiresAt)),
    provenance: isInfluenced ? vouchedFor(provenance) : provenance,
  };
}

/** A retry or resend is part of the first attempt's use, but only while the grants last and lift what is asked now. */
export async function checkGrantsLast(
  services: SignedServices,
  call: Call,
  tool: RegisteredTool,
  asks: readonly Ask[],
): Promise<void> {
  const lifted = new Set<string | undefined>();
  for (const id of call.grants ?? []) {
    const terms = (await findSigned<GrantTerms>(services, grantKind, id))?.body.terms;
    if (!terms || !isBoundTo(terms, call, tool) || terms.revoked || services.clock.now() >= terms.expiresAt) {
      throw refuse("FORBIDDEN", say("grant_ended"));
    }
    // The values that it vouched for left the call's provenance at the first attempt, and it vouches for no others.
    for (const hold of terms.holds) if (hold !== influenceHold) lifted.add(hold);
  }
  if (!asks.every(({ ownHold }) => lifted.has(ownHold))) throw needsMoreApproval();
}
