import type { Call } from "../model/call.ts";
import { streamOf } from "../model/principal.ts";
import type { Store } from "../model/store.ts";
import { pagesOfCalls, pagesOfRecords } from "./paging.ts";

/** A run may wait for longer than the retention period. It then replays its log, and compensates from its calls. */
export interface OpenRuns {
  needsCall(call: Call): boolean;
  needsStream(stream: string): boolean;
}

export async function openRunsOf(store: Store): Promise<OpenRuns> {
  const ids = new Set<string | undefined>();
  const logs = new Set<string>();
  const conversations = new Set<string>();
  for await (const page of pagesOfRecords<{ log: string; conversation: string }>(store, { kind: "run", open: true })) {
    for (const { id, owner = "", body } of page) {
      ids.add(id);
      logs.add(body.log);
      conversations.add(streamOf(owner, body.conversation));
    }
  }
  const repeated = new Set<string | undefined>();
  if (ids.size > 0) {
    for await (const page of pagesOfCalls(store, { states: ["repeated"] })) {
      for (const { runId, repeatOf } of page) if (ids.has(runId)) repeated.add(repeatOf);
    }
  }
  return {
    needsCall: ({ id, runId }) => ids.has(runId) || repeated.has(id),
    // The streams of a run's steps are named `run_<id>_<step>`.
    needsStream: (stream) => logs.has(stream) || conversations.has(stream) || ids.has(stream.split("_", 2).join("_")),
  };
}
