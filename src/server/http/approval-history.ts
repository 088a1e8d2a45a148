import type { Kernel } from "../../core/kernel.ts";
import type { Call } from "../../core/model/call.ts";
import { canonicalJson } from "../../core/model/digest.ts";
import type { Principal } from "../../core/model/principal.ts";
import { actsIn } from "../../reporting/acts.ts";
import type { Visitor } from "../auth/visitors.ts";
import { personOf } from "./people.ts";
import type { ApprovalDetail } from "./wire.ts";

const rejectionsRead = 20;

/** The same arguments or record, or another try in the same turn. */
function isLike(call: Call, other: Call): boolean {
  if (call.resource !== undefined) return call.resource === other.resource;
  const isSameTurn = call.stream === other.stream && call.turnKey === other.turnKey;
  return (
    (isSameTurn && call.response !== other.response) || canonicalJson(call.arguments) === canonicalJson(other.arguments)
  );
}

/** The last call like this one that someone rejected. */
export async function rejectionBefore(store: Kernel["store"], call: Call): Promise<Call | undefined> {
  const { owner, tool, id: cursor } = call;
  const earlier = await store.findCalls({
    owner,
    tool,
    cursor,
    code: "REJECTED",
    order: "newest",
    limit: rejectionsRead,
  });
  return earlier.find((other) => other.approval && isLike(call, other));
}

/** What came before a held call: the version that an edit replaced, and the last rejection of one like it. */
export async function historyOf(
  { store, access }: Kernel,
  { person }: Visitor,
  call: Call,
  principalOf: (id: string) => Promise<Principal>,
): Promise<Pick<ApprovalDetail, "edited" | "rejectedBefore">> {
  const history: Awaited<ReturnType<typeof historyOf>> = {};
  const [replaced] = call.edit ? await store.calls([call.edit.of]) : [];
  if (replaced?.approval && !replaced.erased) {
    const by = personOf(await principalOf(call.edit?.editors.at(-1) ?? ""));
    history.edited = { by, callId: replaced.id, before: replaced.approval.preview.arguments };
  }
  const rejected = await rejectionBefore(store, call);
  if (rejected) {
    const act = access.maySee(person, rejected) ? actsIn(await store.events(rejected.id)).at(-1) : undefined;
    const at = new Date(rejected.settledAt ?? rejected.createdAt).toISOString();
    history.rejectedBefore = { callId: rejected.id, at, act, by: act && personOf(await principalOf(act.by)) };
  }
  return history;
}
