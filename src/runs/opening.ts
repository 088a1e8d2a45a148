import type { Kernel } from "../core/kernel.ts";
import { nameOf } from "../core/model/digest.ts";
import { type JournalBodies, openingEntry } from "../core/model/journal.ts";
import type { Lease } from "./lease.ts";
import type { LoggedRequest } from "./log.ts";
import { journalStreamOf, type RunRecord, type StoredRequest } from "./record.ts";

// A run's prompt and documents are kept in its conversation's journal, where provenance reads them. Its log names that entry.

type Opening = Pick<JournalBodies["turn"], "prompt" | "untrusted" | "log">;

const keysPerRead = 500;

/** Stages the entry, so that it lands with the one that names it, and gives its key. */
export function stageOpening(lease: Lease, { prompt, untrusted, log }: Opening): string {
  const { id: turn, owner, tenant = "", body } = lease.record;
  const place = { stream: journalStreamOf(lease.record), owner, turnKey: nameOf(turn) };
  const opening = {
    conversation: body.conversation,
    turn,
    principal: body.identity.id,
    tenant,
    prompt,
    untrusted,
    log,
  };
  const entry = openingEntry(place, opening, lease.kernel.clock.now());
  lease.write({ type: "append", entry });
  return entry.key;
}

/** The request as a log keeps it, once `stageOpening` has its texts. */
export function withoutTexts(request: StoredRequest, opening: string): LoggedRequest {
  return { ...request, prompt: undefined, untrusted: undefined, opening };
}

/** Each request with its texts, or nothing in its place if the journal no longer has them. */
export async function withTexts<Request extends LoggedRequest>(
  kernel: Kernel,
  run: RunRecord,
  requests: readonly Request[],
): Promise<(Request | undefined)[]> {
  const keys = requests.flatMap(({ opening }) => opening ?? []);
  const openings = new Map<string | undefined, Opening>();
  for (let from = 0; from < keys.length; from += keysPerRead) {
    const query = { stream: journalStreamOf(run), keys: keys.slice(from, from + keysPerRead), limit: keysPerRead };
    for (const { key, body } of await kernel.store.entries<Opening>(query)) openings.set(key, body);
  }
  return requests.map((request) => {
    if (request.opening === undefined) return request;
    const texts = openings.get(request.opening);
    return texts && { prompt: texts.prompt, untrusted: texts.untrusted, ...request };
  });
}
