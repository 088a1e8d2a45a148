import { audited } from "../../ledger/audited.ts";
import type { SignedServices } from "../../ledger/signed-records.ts";
import { emptyChain } from "../../model/audit-event.ts";
import type { Call, StoredApproval } from "../../model/call.ts";
import { refuse } from "../../model/errors.ts";
import type { GrantOffer, Remember } from "../../model/grant.ts";
import { isRecord, type Json } from "../../model/json.ts";
import type { Write } from "../../model/store.ts";
import { say } from "../../model/text/phrase.ts";
import { sinkValuesOf } from "../../provenance/sinks.ts";
import { checkFields, count, type FieldRule, isPositive, isText, isTextList } from "../../tools/field-rules.ts";
import type { RegisteredTool } from "../../tools/registry.ts";
import { influenceHold } from "../approvals/requirements.ts";
import { digestAt, type GrantTerms, grantRecord, longestGrantMs, valueAt } from "./records.ts";
import { liesUnder, mayRemember } from "./use.ts";

const defaultGrantMs = 60 * 60 * 1000;
const mostValues = 50;
const longestValue = 4096;

const rememberRules: Record<keyof Remember, FieldRule> = {
  forMs: [
    "a number of milliseconds above 0, and at most 30 days",
    (ms) => isPositive(ms) && Number(ms) <= longestGrantMs,
  ],
  same: ["a list of the arguments' dotted paths", isTextList],
  under: [
    "an object with a folder for each argument",
    (value) => isRecord(value) && Object.values(value).every(isText),
  ],
  times: count,
};

/** What remembering this approval would cover. `shown` is the arguments as the preview has them. */
export function offerFor(call: Call, tool: RegisteredTool, holds: string[], shown: Json): StoredApproval["offer"] {
  if (!mayRemember(tool) || holds.length === 0) return undefined;
  const seen = new Set(sinkValuesOf(tool.definition, shown).map(({ value }) => value.toLowerCase()));
  const values = sinkValuesOf(tool.definition, call.arguments)
    .filter(({ value }) => value.length <= longestValue && seen.has(value.toLowerCase()))
    .slice(0, mostValues)
    .map(({ path, value }) => ({ path, value }));
  const anyArguments = !holds.includes(influenceHold);
  if (!anyArguments && values.length === 0) return undefined;
  const { properties } = tool.inputSchema;
  const fields = Object.keys({ ...(isRecord(properties) && properties), ...call.arguments });
  return { anyArguments, values, fields, holds };
}

/** A path that names nothing would bind nothing, and leave a wider grant than was meant. */
function checkBounds({ same = [], under = {} }: Remember, { fields }: GrantOffer, input: Json): void {
  const stray = same.find((path) => valueAt(input, path) === undefined && !fields.includes(path));
  if (stray !== undefined) {
    throw refuse("INVALID_ARGUMENT", `remember: "same" names "${stray}", which is not among ${fields.join(", ")}.`);
  }
  for (const [path, folder] of Object.entries(under)) {
    if (liesUnder(input, path, folder)) continue;
    throw refuse("INVALID_ARGUMENT", say("not_under_folder", { path, folder }));
  }
}

/** The grant that comes with a signature, and the writes that store it in the same commit. */
export function makeGrant(
  services: SignedServices & { newId: (prefix: string) => string },
  call: Call,
  approval: StoredApproval,
  remember: Remember,
  author: { by: string; operator?: true },
): { terms: GrantTerms; writes: Write[] } {
  const { offer, fingerprint, preview } = approval;
  if (!offer) {
    throw refuse("FORBIDDEN", say("not_rememberable"));
  }
  checkFields("remember", remember, rememberRules, []);
  const input = call.input ?? call.arguments;
  checkBounds(remember, offer, input);
  const { forMs = defaultGrantMs, same = [], under = {}, times } = remember;
  const { owner, principal, client, delegate, tool } = call;
  const [id, createdAt] = [services.newId("grant"), services.clock.now()];
  const expiresAt = Math.ceil(createdAt + forMs);
  const bounds = { same, under: Object.keys(under), times, expiresAt };
  const details = { ...author, principal, client, tool, callId: call.id, ...bounds };
  const { audit, write } = audited({ id, audit: emptyChain }, "granted", createdAt, details);
  const terms: GrantTerms = {
    ...{ id, owner, principal, tenant: call.tenant || undefined, client, delegate, tool, fingerprint },
    ...{ callId: call.id, grantedBy: author.by, createdAt, expiresAt, times, used: 0, audit },
    holds: offer.holds,
    values: offer.values,
    same: Object.fromEntries(same.map((path) => [path, valueAt(preview.arguments, path) ?? null])),
    sameDigests: Object.fromEntries(same.map((path) => [path, digestAt(input, path)])),
    under: { ...under },
  };
  return { terms, writes: [{ type: "record", record: grantRecord(services, terms, 1) }, write] };
}
