import type { Call } from "../../core/model/call.ts";
import type { Store } from "../../core/model/store.ts";
import { allCalls, journalOf } from "../trace/conversation-log.ts";
import type { RecordedCall, RecordedConversation, RecordedStep, Traffic, Verdict } from "./recording.ts";

const pageCalls = 500;

/** Each stored conversation that has a call since `from`, whole. The store is only read. */
export async function* readStored(store: Store, from?: number): Traffic {
  for (let cursor: string | undefined; ; ) {
    const page = await store.findCalls({ createdFrom: from, cursor, limit: pageCalls });
    const seen = new Set<string>();
    for (const call of page) {
      if (seen.has(call.stream)) continue;
      seen.add(call.stream);
      // A conversation is taken at its first call, so that those already done need not be remembered.
      const [first] = await store.findCalls({ stream: call.stream, createdFrom: from, limit: 1 });
      if (first?.id === call.id && !call.erased) yield await conversationOf(store, call);
    }
    if (page.length < pageCalls) return;
    cursor = page.at(-1)?.id;
  }
}

async function conversationOf(
  store: Store,
  { stream, conversation, principal, tenant }: Call,
): Promise<RecordedConversation> {
  const turns: (RecordedStep & { at: number })[] = [];
  for await (const entry of journalOf(store, stream)) {
    if (entry.kind !== "turn") continue;
    const { turn, prompt, untrusted } = entry.body;
    turns.push({ kind: "turn", turn, prompt, untrusted, at: entry.at });
  }
  const calls = await allCalls(store, { stream });
  const byId = new Map(calls.map((call) => [call.id, call]));
  const responses = new Map<string, Call[]>();
  // Edits and compensations were people's proposals, not the model's.
  for (const call of calls.filter((each) => !each.edit && !each.undoes && !each.erased)) {
    const key = `${call.turnKey} ${call.response}`;
    responses.set(key, [...(responses.get(key) ?? []), call]);
  }
  const steps: RecordedStep[] = [];
  for (const together of responses.values()) {
    const { turn, createdAt } = together[0] as Call;
    const opened = turns.findLastIndex((each) => each.at < createdAt || (each.at === createdAt && each.turn === turn));
    const recorded = together.sort((a, b) => a.position - b.position).map((call) => recordOf(call, byId));
    steps.push(...turns.splice(0, opened + 1), { kind: "response", turn, calls: recorded });
  }
  return { id: conversation, principal: { id: principal, ...(tenant && { tenant }) }, steps };
}

function recordOf(call: Call, byId: ReadonlyMap<string, Call>): RecordedCall {
  const original = byId.get(call.repeatOf ?? "");
  const { state, output = null, error } = original ?? byId.get(call.replacedBy ?? "") ?? call;
  const wasUnread =
    /^(?:INVALID_ARGUMENT|UNKNOWN_TOOL)$/.test(call.error?.code ?? "") && Object.keys(call.arguments).length === 0;
  return {
    at: call.id,
    time: call.createdAt,
    name: call.tool,
    arguments: wasUnread ? undefined : call.arguments,
    before: verdictOf(call),
    ...(state === "succeeded" && { result: { output } }),
    ...(state === "failed" && { result: { error: error?.message ?? "" } }),
    target: call.target ?? original?.target,
    client: call.client,
    contexts: call.contexts ?? [],
  };
}

function verdictOf({ state, approval, notBefore, attempts }: Call): Verdict {
  if (state === "repeated") return "repeated";
  if (approval) return "held";
  if (notBefore !== undefined) return "deferred";
  if (state === "denied" && attempts.length === 0) return "refused";
  return attempts.length > 0 || state === "succeeded" || state === "failed" || state === "ready"
    ? "allowed"
    : "undecided";
}
