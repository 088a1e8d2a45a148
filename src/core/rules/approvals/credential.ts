import type { AccessServices } from "../../access/identity.ts";
import { findPrincipal } from "../../access/identity.ts";
import type { Signer } from "../../ledger/signer.ts";
import type { Call, Signature, StoredApproval } from "../../model/call.ts";
import { digestOf } from "../../model/digest.ts";
import { refuse } from "../../model/errors.ts";
import { approvalIdOf } from "../../model/ids.ts";
import type { Json } from "../../model/json.ts";
import type { Preview } from "../../model/outcome.ts";
import type { ProvenanceServices } from "../../provenance/index.ts";
import { provenanceOf } from "../../provenance/index.ts";
import { revealInvisible } from "../../results/invisible.ts";
import { toJson } from "../../results/normalise.ts";
import { redact, redactFields } from "../../results/redact.ts";
import type { Candidate } from "../../tools/candidate.ts";
import { fingerprintOf } from "../../tools/fingerprint.ts";
import { guard } from "../../tools/guard.ts";
import { snapshotOf } from "../../tools/target.ts";
import { previewInEachLanguage, wordingOf } from "../../tools/wording.ts";
import { offerFor } from "../grants/make.ts";
import type { Hold } from "./hold.ts";
import { requirementsOf, timingOf } from "./requirements.ts";
import { namesIn, type Tally, tallyOf } from "./tally.ts";

export interface ApprovalServices extends AccessServices, ProvenanceServices {
  signer: Signer;
  approvalTtlMs: number;
}

type Terms = Pick<
  StoredApproval,
  "requirements" | "preview" | "fingerprint" | "targetDigest" | "expiresAt" | "requestedAt" | "offer" | "earlier"
>;

/** Names everything that an approver agrees to. The leading 1 is the version of this layout. */
function digestFor(call: Call, terms: Terms): string {
  const { requirements, preview, fingerprint, targetDigest, expiresAt, requestedAt, offer, earlier } = terms;
  const who = [call.id, call.tenant, call.principal, call.delegate ?? null, call.edit?.editors ?? []];
  const what = [call.tool, fingerprint, call.arguments, call.input ?? null, targetDigest];
  // Format 1 had none of these, and its digests must not change. A grant is bound to the call's client, and an
  // escalation counts from the request.
  const hasAdded = offer || earlier || requirements.some(({ escalate }) => escalate);
  const added = hasAdded ? [offer ?? null, earlier?.digest ?? null, call.client ?? null, requestedAt] : [];
  // As hex, a digest never starts with "-", which a command line would read as a flag.
  return Buffer.from(digestOf([1, who, what, preview, requirements, expiresAt, ...added]), "base64url").toString("hex");
}

/** What the tool shows of the target, and its digest. With no `preview`, the whole target is bound instead. */
export async function viewTarget(
  services: ApprovalServices,
  { tool, input, principal, client }: Candidate,
  target: unknown,
): Promise<{ details: Json; translations?: Record<string, Json>; digest: string }> {
  const { preview } = tool.definition;
  if (preview) {
    const shown = await guard(services, "preview", () => preview({ input, principal, client, target }));
    const { details, translations } = await guard(services, "preview", () => previewInEachLanguage(shown));
    return { details, translations, digest: digestOf(translations ? [details, translations] : details) };
  }
  const snapshot = snapshotOf(target);
  if (target !== undefined && snapshot === undefined) {
    throw refuse("INTERNAL", 'This call must be approved, but its tool has no "preview" of the target.');
  }
  return { details: null, digest: digestOf(snapshot ?? null) };
}

/** `call` has the arguments and input that will run. */
export async function issueApproval(
  services: ApprovalServices,
  call: Call,
  candidate: Candidate,
  target: unknown,
  asked: Hold & { notBefore?: number; earlier?: { approval: StoredApproval; endsAt: number } },
): Promise<StoredApproval> {
  const { details, translations, digest: targetDigest } = await viewTarget(services, candidate, target);
  const { origins } = await provenanceOf(services, call.stream, candidate);
  const rules = candidate.tool.definition.secrets;
  const shown = <Value>(value: Value): Value => revealInvisible(redact(toJson(value))) as Value;
  const shownDetails = (each: Json): Json => revealInvisible(redact(each, { rules }));
  const translated = Object.entries(translations ?? {}).map(([tag, each]) => [tag, shownDetails(each)]);
  const wording = wordingOf(candidate.tool.definition, translations && Object.fromEntries(translated));
  const preview: Preview = {
    tool: call.tool,
    // Hiding what merely looks like a secret would let a model hide any text from the approver.
    arguments: revealInvisible(redactFields(call.input ?? call.arguments, rules)),
    details: shownDetails(details),
    ...(candidate.resource && { resource: shown(candidate.resource.label) }),
    irreversible: candidate.tool.definition.irreversible === true,
    notes: shown(asked.notes),
    origins: revealInvisible(toJson(origins)) as unknown as Preview["origins"],
    ...(asked.budgets?.length && { budgets: asked.budgets }),
    ...(wording && { wording }),
  };
  const requestedAt = services.clock.now();
  const ttlMs = timingOf(asked.asks, "ttlMs") ?? services.approvalTtlMs;
  // Holding a call again gives those who signed before no more time than they agreed to.
  const expiresAt = Math.min(
    Math.max(requestedAt, asked.notBefore ?? 0) + ttlMs,
    asked.earlier?.endsAt ?? Number.POSITIVE_INFINITY,
  );
  const fingerprint = fingerprintOf(candidate.tool);
  const offer = offerFor(
    call,
    candidate.tool,
    asked.asks.flatMap(({ ownHold }) => ownHold ?? []),
    preview.arguments,
  );
  const requirements = requirementsOf(asked.asks);
  const terms = {
    requirements,
    preview,
    fingerprint,
    targetDigest,
    requestedAt,
    expiresAt,
    offer,
    earlier: asked.earlier?.approval,
  };
  const digest = digestFor(call, terms);
  const mac = services.signer.sign("approval", digest);
  return {
    id: approvalIdOf(call.id),
    digest,
    mac,
    ...terms,
    remindEveryMs: timingOf(asked.asks, "remindEveryMs"),
    signatures: [],
  };
}

/** Whether a runtime with our secret issued this approval for the call as it is now stored. */
export function isIntact({ signer }: ApprovalServices, call: Call, approval: StoredApproval): boolean {
  return digestFor(call, approval) === approval.digest && signer.verifies(approval.mac, "approval", approval.digest);
}

function signedParts(approval: StoredApproval, signature: Omit<Signature, "mac">): unknown[] {
  const { by, at, operator, signedInAt, step, for: absent } = signature;
  // Format 1 had neither, and its signatures must still verify.
  const added = step === undefined && absent === undefined ? [] : [step, absent];
  return ["signature", approval.digest, by, at, operator, signedInAt, ...added];
}

export function sign(
  { signer }: ApprovalServices,
  approval: StoredApproval,
  signature: Omit<Signature, "mac">,
): Signature {
  return { ...signature, mac: signer.sign(...signedParts(approval, signature)) };
}

/** How the genuine signatures stand, judged by the signers' rights as they are now. */
export async function tallySignatures(
  services: ApprovalServices,
  call: Call,
  approval: StoredApproval,
): Promise<Tally> {
  const genuine = approval.signatures.filter((each) =>
    services.signer.verifies(each.mac, ...signedParts(approval, each)),
  );
  if (genuine.some((signature) => signature.operator)) return { isMet: true, assigned: [], open: [] };
  const signers = await Promise.all(
    genuine.map(async (signature) => {
      const [person, inPlaceOf] = await Promise.all(namesIn(signature).map((id) => findPrincipal(services, id)));
      return person && (inPlaceOf || signature.for === undefined) ? [{ ...signature, person, inPlaceOf }] : [];
    }),
  );
  return tallyOf(call, approval, signers.flat());
}
