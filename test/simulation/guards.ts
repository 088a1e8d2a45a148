const payments = { changesSettings: false, hasRuns: false };
const settings = { changesSettings: true, hasRuns: false, approval: "never" };
const resends = { kinds: ["deduplicates"], changeCount: 4, faults: ["loss", "delay"] };
const blind = { ...payments, kinds: ["blind"], approval: "never" };
const rewordings = { ...payments, kinds: ["answers"], locks: false, client: "chat", faults: ["loss", "delay"] };
const mistakes = { ...blind, hasOperator: true, faults: ["delay", "operator's mistake"] };
const budgets = { ...payments, hasBudget: true, approval: "never", locks: false, requesterCount: 3 };
const grants = { ...payments, approval: "self", remembers: true, changeCount: 0, faults: [] };
const chains = { ...payments, approval: "chain", clocks: "true", faults: [] };

/** `edits` are the texts in `file`, under src, and what replaces each. `finds` is the violation that must follow. */
function guard(file, edits, finds, focus) {
  return { file, edits, finds, focus: { isRestored: false, hasLongWork: false, ...focus } };
}

/** Each guard, how to take it out, and the sort of world in which that soon shows. */
export const guards = {
  "a repeat joins the earlier call": guard(
    "core/ledger/claims.ts",
    { "return names.map(": "return [].map(" },
    "doubled",
  ),
  "a lost race changes nothing": guard(
    "core/ledger/ledger.ts",
    { "if (!isStored) return": 'if (!isStored && calls[0].state !== "running") return' },
    "doubled",
    blind,
  ),
  "a lapsed lease is noticed": guard(
    "core/pipeline/advance.ts",
    { "const isLapsed = call": "const isLapsed = false && call" },
    "stuck",
    { faults: ["crash"] },
  ),
  "a lapsed lease means unknown": guard(
    "core/pipeline/advance.ts",
    { "if (isChange(call)) return settleStep": "if (false) return settleStep" },
    "misreported",
    { ...blind, faults: ["crash"] },
  ),
  "a timeout or a throw means unknown": guard(
    "core/pipeline/ending.ts",
    { "if (tool.isChange) return { attempt, end, detail, kind": "if (false) return { attempt, end, detail, kind" },
    "misreported",
    blind,
  ),
  "an answered error means unknown": guard(
    "core/pipeline/ending.ts",
    { "if (tool.isChange) return { attempt, end, detail: error": "if (false) return { attempt, end, detail: error" },
    "misreported",
    { ...blind, faults: ["answered error"] },
  ),
  "an unclear commit means unknown": guard(
    "core/pipeline/response.ts",
    { "cause instanceof FailedCommit && cause.mayTakeEffect": "false" },
    "misreported",
    { ...blind, kinds: ["deduplicates"], requesterCount: 3, faults: ["outage", "crash"] },
  ),
  "unsure is not absent": guard(
    "core/pipeline/ask-target.ts",
    {
      'if (status === "absent" || status === "unsure") return { status };': 'if (status) return { status: "absent" };',
    },
    "doubled",
    { ...payments, kinds: ["answers"], approval: "never", faults: ["delay", "stall", "crash"] },
  ),
  "absent is not believed while the request is open": guard(
    "core/pipeline/reconcile.ts",
    { "&& isOpenHere": "&& false" },
    "doubled",
    { ...payments, kinds: ["answers"], approval: "never", faults: ["delay"] },
  ),
  "a resend stays within the key's window": guard(
    "core/pipeline/resend.ts",
    { "first.startedAt + windowMs": "Infinity" },
    "doubled",
    { ...blind, kinds: ["deduplicates"], nodeCount: 1, clocks: "true", faults: ["crash", "loss"] },
  ),
  "a refusal speaks only for its own attempt": guard(
    "core/pipeline/settle.ts",
    { "&& othersMayHaveLanded": "&& false" },
    "misreported",
    { ...resends, changeCount: 0, faults: ["loss", "refusal"] },
  ),
  "a resend is authorised": guard(
    "core/checks/sequence.ts",
    { 'await make("authorize"': 'if (!call.doubt) await make("authorize"' },
    "unauthorised",
    resends,
  ),
  "a resend meets the policy": guard(
    "core/checks/sequence.ts",
    { 'const terms = (await make("policy"': 'const terms = call.doubt ? {} : (await make("policy"' },
    "against policy",
    resends,
  ),
  "a resend passes the check": guard(
    "core/pipeline/resume.ts",
    { '"check" && this.#skipsState': '"check" && this.#isDuplicate' },
    "unchecked",
    resends,
  ),
  "a resend is still what was shown": guard(
    "core/pipeline/resume.ts",
    { "if (!this.#skipsState) await": "if (!this.#isDuplicate) await" },
    "unapproved",
    { ...resends, approval: "manager" },
  ),
  "another version does not resend": guard(
    "core/pipeline/versions.ts",
    { "return fingerprint === undefined ||": "return call.doubt || fingerprint === undefined ||" },
    "doubled",
    { ...blind, kinds: ["upgraded"], faults: ["crash"] },
  ),
  "a waiting call in a restored store is put to reconcile": guard(
    "core/pipeline/restored.ts",
    { "if (!isFromBefore ||": "if (true ||" },
    "doubled",
    { isRestored: true, approval: "manager", faults: [] },
  ),
  "an operator answers for the attempts that they saw": guard(
    "core/actions/resolve.ts",
    { "if (call.attempts.length !== (": "if (false && call.attempts.length !== (" },
    "misreported",
    { ...blind, hasOperator: true, requesterCount: 3, locks: false, faults: ["loss", "delay"] },
  ),
  "a late success settles the call": guard(
    "core/pipeline/late-success.ts",
    { 'if (call.state === "failed" && isChange(call))': "if (false)" },
    "misreported",
    mistakes,
  ),
  "a late success takes back its key": guard(
    "core/pipeline/late-success.ts",
    { 'if (call.state !== "failed") return step;': "return step;" },
    "doubled",
    { ...mistakes, approval: "manager", keyed: true, changeCount: 0, hasPause: false, hasBudget: false },
  ),

  "a refused job is no success": guard(
    "core/pipeline/long-work.ts",
    { 'if ("output" in completion)': "if (true)" },
    "dropped",
    { hasLongWork: true, faults: ["refusal"] },
  ),
  "an accepted call has a time limit": guard(
    "core/pipeline/long-work.ts",
    { "services.clock.now() < (call.accepted?.until ?? 0)": "true" },
    "stuck",
    { ...blind, hasLongWork: true, faults: ["loss"] },
  ),

  "a rewording of a call in doubt is asked": guard(
    "core/rules/rewording.ts",
    { "if (!candidate.tool.isChange ||": "if (true ||" },
    "doubled",
    { ...rewordings, approval: "never" },
  ),
  "a rewording is asked until the outcome is delivered": guard(
    "core/rules/rewording.ts",
    { "isInDoubt(other) &&": "other.doubt &&" },
    "doubled",
    { ...rewordings, approval: "never" },
  ),
  "a doubt that the preview did not show is asked about": guard(
    "core/pipeline/resume.ts",
    { "unshownDoubts(this.call, doubts)": "[]" },
    "doubled",
    { ...rewordings, kinds: ["blind"], approval: "manager" },
  ),
  "a repeat of an answered error is asked": guard(
    "core/rules/repeats.ts",
    { 'if (earlier.state === "errored") {': 'if (earlier.state === "errored") { return { kind: "new" };' },
    "doubled",
    { ...settings, kinds: ["blind"], faults: ["answered error"] },
  ),
  "a step whose target answered with an error fails": guard(
    "runs/workflows/call-step.ts",
    { '"unknown" && outcome.final': '"unknown" && false' },
    "dropped",
    { kinds: ["keyless"], hasRuns: true, approval: "never", faults: ["answered error"] },
  ),
  "a repeat in the next turn is asked": guard(
    "core/rules/repeats.ts",
    { "if (!isNextTurn ||": "if (true ||" },
    "doubled",
    blind,
  ),
  "an undelivered result is not replayed over a later change": guard(
    "core/rules/repeats.ts",
    { "&& !hasMovedOn": "" },
    "dropped",
    { ...settings, approval: "manager", faults: [] },
  ),
  "a delivered result is not replayed over a later change": guard(
    "core/rules/repeats.ts",
    { "&& sent.length > 0) return asked": "&& false) return asked" },
    "dropped",
    settings,
  ),
  "A, B, A is judged once B has ended": guard("core/pipeline/precedents.ts", { "&& !isAfterAnother": "" }, "dropped", {
    ...settings,
    approval: "manager",
    locks: true,
    client: "chat",
    faults: [],
  }),
  "A is not joined once B may have overtaken it": guard(
    "core/pipeline/precedents.ts",
    { "&& !overtaken": "" },
    "dropped",
    { ...settings, kinds: ["blind", "answers"], locks: false, faults: ["loss", "delay"] },
  ),
  "a response stops at a change that was not recorded": guard(
    "core/pipeline/response.ts",
    { "if (prepared.isUnrecorded) throw": "if (false) throw" },
    "dropped",
    { ...settings, client: "chat", locks: false, inOneResponse: true, faults: ["outage"] },
  ),
  "changes to one resource take turns": guard(
    "core/rules/queue.ts",
    { "behind: ahead.at(-1)": "behind: undefined" },
    "overlapped",
    { locks: true, requesterCount: 3 },
  ),

  "the stored call is what was signed": guard(
    "core/rules/approvals/recheck.ts",
    { "isIntact(services, call, each)": "true" },
    "unapproved",
    { approval: "manager", faults: ["tampering", "refusal"] },
  ),
  "the target is what was shown": guard(
    "core/rules/approvals/recheck.ts",
    { "if (!call.approval) return;": "return;" },
    "unapproved",
    { approval: "manager", changeCount: 4 },
  ),
  "the tool is the version that was signed": guard(
    "core/tools/fingerprint.ts",
    { "return fingerprint === fingerprintOf(tool)": "return true" },
    "unapproved",
    { approval: "manager", versions: [1, 2] },
  ),
  "the approver still has the right": guard(
    "core/rules/approvals/recheck.ts",
    { ").isMet) continue;": ")) continue;" },
    "unapproved",
    { ...resends, approval: "two" },
  ),
  "an approval expires": guard(
    "core/rules/approvals/recheck.ts",
    { "now >= expiresAt": "now >= expiresAt + 1000" },
    "unapproved",
    { approval: "manager", clocks: "true", faults: [] },
  ),
  "expiry goes by the store's clock": guard(
    "runtime/store-clock.ts",
    { "if (this.#offsetMs === undefined) return": "if (true) return" },
    "unapproved",
    { approval: "manager", clocks: "store", faults: [] },
  ),
  "one person signs once": guard("core/rules/approvals/tally.ts", { "[id, ...aliases]": "[]" }, "unapproved", {
    ...chains,
    approval: "two",
  }),
  "a chain is signed in order": guard(
    "core/rules/approvals/tally.ts",
    { "requirement.step !== signer.step": "false", "[undefined, step].includes(requirements[place]?.step)": "true" },
    "unapproved",
    chains,
  ),
  "cover ends": guard("core/access/cover.ts", { "until > now": "true" }, "unapproved", chains),

  "a budget has a limit": guard(
    "core/ledger/counters.ts",
    { "used.plus(amount).lte(limit)": "true" },
    "over budget",
    budgets,
  ),
  "a budget is checked in the commit that charges it": guard(
    "core/ledger/counters.ts",
    { '=== "charged" && !movement.charge.over': '=== "charged" && false' },
    "over budget",
    { ...budgets, nodeCount: 3, faults: ["stall"] },
  ),
  "an unknown call keeps its charge": guard(
    "core/ledger/counters.ts",
    { "const hadNoEffect = ": 'const hadNoEffect = state === "unknown" || ' },
    "over budget",
    { ...budgets, faults: ["loss"] },
  ),
  "a call with no effect gives its charge back": guard(
    "core/ledger/counters.ts",
    { "&& !hadNoEffect": "" },
    "miscounted",
    { ...budgets, faults: ["refusal"] },
  ),
  "a grant lapses": guard(
    "core/rules/grants/make.ts",
    { "createdAt + forMs": "createdAt + 60_000" },
    "unapproved",
    grants,
  ),
  "a grant can be revoked": guard(
    "core/rules/grants/records.ts",
    { "return revoked === true ||": "return" },
    "unapproved",
    grants,
  ),
  "a grant is used up": guard("core/rules/grants/records.ts", { "|| used >= times": "" }, "unapproved", grants),
  "a grant holds for the same values only": guard(
    "core/rules/grants/use.ts",
    { "Object.entries(terms.sameDigests)": "[]" },
    "unapproved",
    grants,
  ),
  "a resend needs its grant to last": guard(
    "core/pipeline/resume.ts",
    { "if (!clearance) await checkGrantsLast": "if (false) await checkGrantsLast" },
    "unapproved",
    { ...grants, kinds: ["deduplicates"], clocks: "true", faults: ["loss", "delay"] },
  ),
  "a pause reaches every node": guard("core/rules/pauses.ts", { "freshForMs = 500": "freshForMs = 60_000" }, "paused", {
    ...settings,
    hasPause: true,
    nodeCount: 3,
    requesterCount: 3,
    faults: [],
  }),
  "a pause stops calls that have waited": guard(
    "core/rules/pauses.ts",
    { "pause.until === undefined && stops(": "call.version === 0 && pause.until === undefined && stops(" },
    "paused",
    { hasPause: true, approval: "two", requesterCount: 3, faults: ["loss", "delay", "crash"] },
  ),
};
