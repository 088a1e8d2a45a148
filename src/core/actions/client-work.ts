import type { Ledger } from "../ledger/ledger.ts";
import type { Call } from "../model/call.ts";
import { type ClientSpan, isWithin } from "../model/client-span.ts";

/** An edit's replacement is newer than the client's request, so it goes by the call that was first proposed. */
export async function isWorkOf(
  ledger: Ledger,
  span: ClientSpan,
  work: Pick<Call, "client" | "createdAt" | "edit">,
): Promise<boolean> {
  if (work.client !== span.client) return false;
  const replaced = work.edit && (await ledger.get(work.edit.of));
  return replaced ? isWorkOf(ledger, span, replaced) : isWithin(span, work.createdAt);
}
