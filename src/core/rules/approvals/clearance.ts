import { approvalsOf } from "../../access/signers.ts";
import type { Step } from "../../ledger/ledger.ts";
import type { SignedServices } from "../../ledger/signed-records.ts";
import type { Call } from "../../model/call.ts";
import { provenanceOf } from "../../provenance/index.ts";
import type { Candidate } from "../../tools/candidate.ts";
import { budgetNote, type Spending, spendingsFor } from "../budgets/charges.ts";
import { type GrantUse, grantsLifting } from "../grants/use.ts";
import type { ApprovalServices } from "./credential.ts";
import type { Hold } from "./hold.ts";
import { type Ask, asksOf, covers, requesterAlone } from "./requirements.ts";

/** What still stands between a call and its first attempt, once budgets, grants and its signatures are counted. */
export interface Clearance {
  /** What must yet be signed. With no asks, the call may start. */
  hold: Hold;
  /** The asks among those that its tool, the policy or a question makes, and not a budget. */
  unsigned: Ask[];
  spendings: Spending[];
  grants?: GrantUse;
}

export function isSignedFor(call: Call, { requirements }: Ask): boolean {
  const given = approvalsOf(call).flatMap((approval) => approval.requirements);
  return requirements.every((wanted) => given.some((each) => covers(each, wanted)));
}

/** Signing a call that still fitted is no consent to go over the limit, whoever signed. */
function wasShownOver(call: Call, { preview: { name, key, amount } }: Spending): boolean {
  const shown = approvalsOf(call).flatMap(({ preview }) => preview.budgets ?? []);
  return shown.some((each) => each.over && each.name === name && each.key === key && each.amount === amount);
}

/** `call` has the arguments that will run, and whichever approval of its own is still to count. */
export async function clearanceFor(
  services: ApprovalServices & SignedServices,
  call: Call,
  { candidate, target, hold }: { candidate: Candidate; target: unknown; hold: Hold },
): Promise<Clearance> {
  const { tool, input, principal } = candidate;
  const { delegate, client, stream } = call;
  const spendings = await spendingsFor(services, { tool: tool.name, input, target, principal, delegate, client });
  const overage: Ask[] = [];
  for (const spending of spendings.filter(({ over }) => over !== undefined)) {
    const asks = asksOf(spending.over, (await provenanceOf(services, stream, candidate)).influenced);
    overage.push(...asks.filter((ask) => !wasShownOver(call, spending) || !isSignedFor(call, ask)));
  }

  const asked = hold.asks.filter((ask) => !isSignedFor(call, ask));
  const ownHolds = asked.flatMap(({ ownHold }) => ownHold ?? []);
  // A requester who is asked anyway loses nothing by it, and would lose one of the grant's uses.
  const isAskedAnyway = [...asked, ...overage].some(
    ({ ownHold, requirements }) => !ownHold && requirements.some((each) => covers(each, requesterAlone)),
  );
  const grants =
    ownHolds.length > 0 && !isAskedAnyway
      ? await grantsLifting(services, call, tool, ownHolds, await provenanceOf(services, stream, candidate))
      : undefined;
  const unsigned = grants ? asked.filter(({ ownHold }) => !ownHold) : asked;

  const budgets = spendings.map(({ preview }) => preview).filter(({ amount }) => amount !== "0");
  const notes = [...hold.notes, ...budgets.map(budgetNote)];
  return { hold: { asks: [...unsigned, ...overage], notes, budgets }, unsigned, spendings, grants };
}

/** Adds the charges and the grants' use to the step that starts a first attempt. */
export function cleared(start: Step, { spendings, grants }: Clearance): Step {
  const charges = spendings.map(({ charge }) => charge).filter(({ amount }) => amount !== "0");
  return {
    ...start,
    details: { ...start.details, grants: grants?.ids },
    set: {
      ...start.set,
      charges: charges.length > 0 ? charges : undefined,
      grants: grants?.ids,
      ...(grants && { provenance: grants.provenance }),
    },
    writes: [...(start.writes ?? []), ...(grants?.writes ?? [])],
  };
}

/** Whether a grant has lapsed, or a budget's day has ended, while the last checks were being made. */
export function isStale({ spendings, grants }: Clearance, now: number): boolean {
  return (
    (grants !== undefined && now >= grants.expiresAt) ||
    spendings.some(({ charge }) => "day" in charge.window && now >= charge.until)
  );
}
