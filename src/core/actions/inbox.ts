import { withCovers } from "../access/cover.ts";
import { type Asker, approverIn, capacitiesOf, type Person, personOf, type SignedInPerson } from "../access/person.ts";
import { approvalOf } from "../access/views.ts";
import type { Approval } from "../model/api.ts";
import { awaitedPerson, awaitedRole } from "../model/awaited.ts";
import type { Call, StoredApproval } from "../model/call.ts";
import { callIdOf } from "../model/ids.ts";
import type { PipelineServices } from "../pipeline/services.ts";
import { tallySignatures } from "../rules/approvals/credential.ts";
import { progressFields } from "../rules/approvals/progress.ts";
import { hasExpired } from "../rules/approvals/recheck.ts";
import { type Tally, turnOf } from "../rules/approvals/tally.ts";
import { asRefusal } from "../tools/guard.ts";
import { pageLimit } from "./deciding.ts";

const mostDue = 200;

/** The keys under which the store lists what this person could sign, for themselves or for someone who is away. */
function keysOf(person: SignedInPerson): string[] {
  return capacitiesOf(person).flatMap((capacity) => {
    const { id, aliases = [], roles = [], tenant = "" } = capacity.inPlaceOf ?? capacity.person;
    return [
      ...[id, ...aliases].map((each) => awaitedPerson(tenant, each)),
      ...roles.map((role) => awaitedRole(tenant, role)),
    ];
  });
}

/** Undefined if a signer cannot be looked up. That must fail a decision on this approval, but not a whole list. */
async function tallyIfKnown(
  services: PipelineServices,
  call: Call,
  approval: StoredApproval,
): Promise<Tally | undefined> {
  try {
    return await tallySignatures(services, call, approval);
  } catch (error) {
    asRefusal(error);
    return undefined;
  }
}

/** The approval, if it awaits this person's signature now. */
export async function awaitingPerson(
  services: PipelineServices,
  person: Person,
  call: Call,
  approval: StoredApproval,
): Promise<Approval | undefined> {
  const now = services.clock.now();
  if (call.state !== "held" || hasExpired(call, now)) return undefined;
  if (person.operator) return approvalOf(call, approval);
  const tally = await tallyIfKnown(services, call, approval);
  if (!tally) {
    const capacity = approverIn(person, call, now, "reached");
    const isAwaited = capacity && !approval.signatures.some(({ by }) => by === person.name);
    return isAwaited ? { ...approvalOf(call, approval), yourTurn: { for: capacity.inPlaceOf?.id } } : undefined;
  }
  // A signer has lost their right, so the chain is back at their step, whose other signers are not listed for it yet.
  if (approval.progress && tally.step !== approval.progress.step && !tally.isMet) {
    await services.ledger.commit(call, { set: progressFields(call, approval, tally, now) });
  }
  const turn = turnOf(call, approval, tally, person, now);
  return turn && { ...approvalOf(call, approval), yourTurn: { for: turn.capacity.inPlaceOf?.id } };
}

/** Held calls that may await the person, by id. */
async function* candidatesFor(
  { ledger, clock }: PipelineServices,
  person: Person,
  cursor?: string,
): AsyncGenerator<Call> {
  if (person.operator) return yield* ledger.scan({ states: ["held"], cursor });
  const awaiting = keysOf(person);
  if (awaiting.length === 0) return;
  // An escalation reaches the index only when background work gets to it.
  const due = await ledger.store.findCalls({ dueBy: clock.now(), order: "due", limit: mostDue });
  const unlisted = due
    .filter(
      ({ id, state, approval }) =>
        state === "held" && id > (cursor ?? "") && approval.requirements.some((each) => each.escalate),
    )
    .sort((left, right) => (left.id < right.id ? -1 : 1));
  for await (const call of ledger.scan({ awaiting, cursor })) {
    while (unlisted[0] && unlisted[0].id <= call.id) {
      const next = unlisted.shift() as Call;
      if (next.id !== call.id) yield next;
    }
    yield call;
  }
  yield* unlisted;
}

export async function approvalsFor(
  services: PipelineServices,
  asker: Asker,
  page: { cursor?: string; limit?: number },
): Promise<Approval[]> {
  const limit = pageLimit(page.limit, 200);
  const found = await personOf(services, asker);
  if (!found) return [];
  const person = await withCovers(services, found);
  const approvals: Approval[] = [];
  for await (const call of candidatesFor(services, person, callIdOf(page.cursor))) {
    const approval = call.approval && (await awaitingPerson(services, person, call, call.approval));
    if (approval && approvals.push(approval) === limit) break;
  }
  return approvals;
}
