import { nameOf } from "../../core/model/digest.ts";
import type { Store } from "../../core/model/store.ts";
import type { Trace } from "./trace.ts";

interface RunBody {
  identity: { id: string };
  conversation: string;
  turn?: string;
}

export async function locateRun(
  store: Store,
  runId: string,
): Promise<(Omit<Trace, "turns"> & { turnKeys: Set<string> }) | undefined> {
  const record = await store.record<RunBody>("run", runId);
  if (!record) return undefined;
  const { identity, conversation, turn = runId } = record.body;
  const owner = { principal: identity.id, tenant: record.tenant || undefined };
  return { owner, conversation, runId, turnKeys: new Set([nameOf(turn)]) };
}
