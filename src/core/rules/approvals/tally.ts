import { capacitiesOf, type SignedInPerson } from "../../access/person.ts";
import { type Capacity, earlierOf, isEscalated, maySign } from "../../access/signers.ts";
import type { Requirement } from "../../model/approval-rule.ts";
import type { Call, Signature, StoredApproval } from "../../model/call.ts";
import { assign, withRoom } from "./assignment.ts";
import { covers, isRecentEnough } from "./requirements.ts";

/** A signature, given or about to be, with the people in it as they are now. */
type Signer = Capacity & Pick<Signature, "at" | "signedInAt" | "step">;

/** How an approval's signatures stand against its requirements. */
export interface Tally {
  isMet: boolean;
  /** The step that waits, in a chain. */
  step?: number;
  /** For each requirement, the signers who meet it. */
  assigned: Signer[][];
  /** The indexes of the requirements for which a signature would count now. */
  open: number[];
}

export function namesIn({ by, for: absent }: Pick<Signature, "by" | "for">): string[] {
  return absent === undefined ? [by] : [by, absent];
}

function namesOf({ person, inPlaceOf }: Capacity): string[] {
  return [person, inPlaceOf ?? []].flat().flatMap(({ id, aliases = [] }) => [id, ...aliases]);
}

function hasSigned({ signatures }: StoredApproval, capacity: Capacity): boolean {
  return signatures.some((each) => !each.operator && namesIn(each).some((name) => namesOf(capacity).includes(name)));
}

/** When a call is held again, those who signed before may sign only for what they could have been asked then. */
function hasMetAnother(approval: StoredApproval, { role, people }: Requirement, signer: Signer): boolean {
  return earlierOf(approval).some(
    (earlier) =>
      hasSigned(earlier, signer) &&
      !earlier.requirements.some((given) => covers({ ...given, escalate: undefined }, { role, people, count: 1 })),
  );
}

/** The indexes of the requirements that this signer could meet, their sign-in aside. */
function placesFor(call: Call, approval: StoredApproval, signer: Signer): number[] {
  return [...approval.requirements.entries()]
    .filter(([, requirement]) => {
      if (requirement.step !== undefined && requirement.step !== signer.step) return false;
      const escalated = isEscalated(approval, requirement, signer.at);
      return maySign(call, requirement, signer, escalated) && !hasMetAnother(approval, requirement, signer);
    })
    .map(([place]) => place);
}

export function tallyOf(call: Call, approval: StoredApproval, all: readonly Signer[]): Tally {
  const { requirements } = approval;
  // One person counts once, whether they signed or were signed for.
  const signers = all.filter((signer, index) =>
    all.slice(0, index).every((other) => !namesOf(other).some((name) => namesOf(signer).includes(name))),
  );
  const eligible = signers.map((signer) =>
    placesFor(call, approval, signer).filter((place) =>
      isRecentEnough(requirements[place] as Requirement, signer.signedInAt, signer.at),
    ),
  );
  const assigned = assign(requirements, eligible).map((indexes) => indexes.map((index) => signers[index] as Signer));
  const unmet = requirements.filter(({ count }, place) => (assigned[place]?.length ?? 0) < count);
  const steps = unmet.flatMap(({ step }) => step ?? []);
  const step = steps.length > 0 ? Math.min(...steps) : undefined;
  const open = withRoom(requirements, eligible).filter((place) =>
    [undefined, step].includes(requirements[place]?.step),
  );
  return { isMet: unmet.length === 0, step, assigned, open };
}

/** The capacity in which this person's signature would count now, and the requirements that it could meet. */
export function turnOf(
  call: Call,
  approval: StoredApproval,
  { step, open }: Tally,
  person: SignedInPerson,
  at: number,
): { capacity: Capacity; requirements: Requirement[] } | undefined {
  for (const capacity of capacitiesOf(person)) {
    if (hasSigned(approval, capacity)) continue;
    const places = placesFor(call, approval, { ...capacity, at, step }).filter((place) => open.includes(place));
    if (places.length > 0)
      return { capacity, requirements: approval.requirements.filter((_, place) => places.includes(place)) };
  }
  return undefined;
}
