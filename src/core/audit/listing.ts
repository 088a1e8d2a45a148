import { approvalOf, viewOf } from "../access/views.ts";
import type { Approval, CallView } from "../model/api.ts";
import type { CallEventDetails } from "../model/audit-details.ts";
import type { ErrorCode } from "../model/errors.ts";
import { callIdOf } from "../model/ids.ts";
import { ownerOf } from "../model/principal.ts";
import type { CallState } from "../model/states.ts";
import type { Store } from "../model/store.ts";
import { pagesOfCalls } from "./paging.ts";

// What anyone who can open the store may read. None of it needs the secret, or checks a right.

export interface CallListing {
  attention?: true;
  state?: CallState[];
  code?: ErrorCode;
  tool?: string;
  tenant?: string;
  principal?: string;
  cursor?: string;
  limit: number;
}

export interface CallWithEvents extends CallView {
  /** `details` is null once erased. */
  events: { type: string; at: string; details: CallEventDetails | null }[];
}

function cursorOf(id: string | undefined): string | undefined {
  const callId = callIdOf(id);
  if (id !== undefined && !callId) throw new Error("The cursor must be the id of a call or an approval.");
  return callId;
}

export async function listCalls(store: Store, listing: CallListing): Promise<CallView[]> {
  const { attention, state, principal, cursor, ...query } = listing;
  const calls = await store.findCalls({
    ...query,
    needsAttention: attention,
    states: state,
    owner: principal === undefined ? undefined : ownerOf({ id: principal, tenant: query.tenant }),
    cursor: cursorOf(cursor),
    order: "newest",
  });
  return calls.map((call) => viewOf(call, "operator"));
}

export async function listApprovals(
  store: Store,
  { tool, tenant, cursor, limit }: Pick<CallListing, "tool" | "tenant" | "cursor" | "limit">,
  now: number,
): Promise<Approval[]> {
  const approvals: Approval[] = [];
  for await (const page of pagesOfCalls(store, { states: ["held"], tool, tenant, cursor: cursorOf(cursor) })) {
    for (const call of page) {
      if (call.approval && call.approval.expiresAt > now) approvals.push(approvalOf(call, call.approval));
    }
    if (approvals.length >= limit) break;
  }
  return approvals.slice(0, limit);
}

export async function showCall(store: Store, id: string): Promise<CallWithEvents | undefined> {
  const [call] = await store.calls([callIdOf(id) ?? ""]);
  if (!call) return undefined;
  const events = (await store.events(call.id)).map(({ type, at, payload }) => ({
    type,
    at: new Date(at).toISOString(),
    details: JSON.parse(payload ?? "null"),
  }));
  return { ...viewOf(call, "operator"), events };
}
