import type { ClientSpan } from "../../core/model/client-span.ts";
import { nameOf } from "../../core/model/digest.ts";
import type { Store, StoredRecord } from "../../core/model/store.ts";
import { saveRecords } from "../../core/model/store.ts";
import { say } from "../../core/model/text/phrase.ts";
import type { Runtime } from "../../runtime/contract.ts";
import { internalsOf } from "../../runtime/internals.ts";
import type { ApiKey } from "./settings.ts";

/** What the store knows of an API key, so that it can be revoked by name and on every node. */
interface StoredKey {
  name: string;
  /** When it took its name from a key that goes on under another. Earlier work under the name is that key's. */
  since?: number;
  /** Work records only a name, so these say which other work is this key's. */
  formerNames?: ClientSpan[];
  /** The config file that last listed it. Another server on the same store may have other keys. */
  config?: string;
  /** When it was revoked or removed, until its calls have been withdrawn for the last time. */
  endedAt?: number;
  wasSwept?: true;
}

type KeyRecord = StoredRecord<StoredKey>;
type KeyState = "active" | "removed" | "revoked";
type ListedKey = Pick<ApiKey, "name" | "hash">;

const kind = "api-key";
const keysPerRead = 500;
/** How long a node may go on believing that a key is not revoked. */
const believedMs = 250;
/** A request that was let in before may be slow to store its call, so withdrawal is repeated, ever less often. */
const withdrawalMs = 120_000;
const reason = say("key_revoked");

async function storedKeys(store: Store): Promise<KeyRecord[]> {
  const found: KeyRecord[] = [];
  for (;;) {
    const page = await store.findRecords<StoredKey>({ kind, cursor: found.at(-1)?.id, limit: keysPerRead });
    found.push(...page);
    if (page.length < keysPerRead) return found;
  }
}

/** `next` gets nothing for a removed key that is listed again: its work was withdrawn or handed on. */
async function setState(
  store: Store,
  id: string,
  state: KeyState,
  next: (key: StoredKey | undefined) => StoredKey,
): Promise<void> {
  for (;;) {
    const stored = await store.record<StoredKey>(kind, id);
    // No config brings a revoked key back.
    if (stored?.state === "revoked") return;
    const body = next(stored?.state === "removed" && state === "active" ? undefined : stored?.body);
    const record = { kind, id, version: (stored?.version ?? 0) + 1, state, dueAt: body.endedAt, body };
    if (await saveRecords(store, [{ type: "record", record }])) return;
  }
}

async function timeOf(store: Store): Promise<number> {
  return (await store.now?.()) ?? Date.now();
}

/** Undefined stands for "from the beginning". */
function earlier(left: number | undefined, right: number | undefined): number | undefined {
  return left === undefined || right === undefined ? undefined : Math.min(left, right);
}

/** Gives the key the work of `span` too. It keeps one span for each name, wide enough for all. */
function owning(key: StoredKey, span: ClientSpan): StoredKey {
  if (span.client === key.name) return { ...key, since: earlier(key.since, span.since) };
  const { formerNames = [] } = key;
  const same = formerNames.find(({ client }) => client === span.client) ?? span;
  const joined = { ...span, since: earlier(same.since, span.since), until: Math.max(same.until ?? 0, span.until ?? 0) };
  return { ...key, formerNames: [...formerNames.filter((each) => each !== same), joined] };
}

function spansOf({ name, since, formerNames = [] }: StoredKey, until?: number): ClientSpan[] {
  return [...formerNames, { client: name, since, until }];
}

/** The key under `name`, with all the work that it had. `since` counts only if the name is new to it. */
function named(key: StoredKey | undefined, name: string, now: number, since?: number): StoredKey {
  if (key?.name === name) return key;
  return (key ? spansOf(key, now) : []).reduce(owning, { name, since, config: key?.config });
}

async function withdrawWork(runtime: Runtime, key: StoredKey, all: readonly KeyRecord[]): Promise<void> {
  const { kernel, runs } = internalsOf(runtime);
  const active = all.flatMap(({ state, body }) => (state === "active" ? spansOf(body) : []));
  for (const own of spansOf(key)) {
    const others = active.filter(({ client }) => client === own.client);
    // A new key may have taken the name since this one ended.
    if (key.wasSwept && own.client === key.name && others.some(({ until }) => until === undefined)) continue;
    // A node with an older config may have gone on using the name, so it is bounded only for another key's sake.
    const span = others.length > 0 ? own : { client: own.client };
    await runs.cancelFor(span, reason.message);
    await kernel.withdraw(span, reason);
  }
}

/**
 * Notes the keys that a server accepts. With `config`, those that it listed before and no longer does are ended.
 * What ended keys left open is withdrawn here and now, so that a server that is starting runs none of it.
 */
export async function registerKeys(runtime: Runtime, keys: readonly ListedKey[], config?: string): Promise<void> {
  const { store, clock } = internalsOf(runtime).kernel;
  const now = clock.now();
  const before = await storedKeys(store);
  const listed = new Map(keys.map(({ name, hash }) => [nameOf(hash), name]));
  const namesLeft = before.flatMap(({ id, body }) =>
    spansOf(body).flatMap(({ client }) => (client === (listed.get(id) ?? body.name) ? [] : client)),
  );
  for (const [id, name] of listed) {
    const { state, body } = before.find((record) => record.id === id) ?? {};
    if (state === "active" && body?.name === name && body.config === (config ?? body.config)) continue;
    const since = namesLeft.includes(name) ? now : undefined;
    await setState(store, id, "active", (key) => ({ ...named(key, name, now, since), config: config ?? body?.config }));
  }
  for (const { id, state, body } of before) {
    if (listed.has(id) || state !== "active" || config === undefined || body.config !== config) continue;
    // Calls record the key's name, so those of a key that was rotated under its name belong to the new one.
    const heirs = [...listed].filter(([, name]) => name === body.name);
    for (const [heir, name] of heirs) {
      await setState(store, heir, "active", (key = { name }) => spansOf(body).reduce(owning, key));
    }
    await setState(store, id, "removed", () => (heirs.length > 0 ? body : { ...body, endedAt: now }));
  }
  const all = await storedKeys(store);
  for (const { body } of all) if (body.endedAt !== undefined) await withdrawWork(runtime, body, all);
}

/** The names of the keys that servers on this store have accepted. */
export async function keyNames(store: Store): Promise<string[]> {
  return [...new Set((await storedKeys(store)).map(({ body }) => body.name))];
}

/** Revokes each key of this name that is `listed`, or that a server has accepted, and resolves to their number. */
export async function revokeKeys(store: Store, name: string, listed: readonly ListedKey[]): Promise<number> {
  const endedAt = await timeOf(store);
  const ids = new Set([
    ...(await storedKeys(store)).flatMap(({ id, body }) => (body.name === name ? id : [])),
    ...listed.flatMap((key) => (key.name === name ? nameOf(key.hash) : [])),
  ]);
  for (const id of ids)
    await setState(store, id, "revoked", (key) => ({ ...named(key, name, endedAt), endedAt, wasSwept: undefined }));
  return ids.size;
}

export function sweepEndedKeys(runtime: Runtime): void {
  const { kernel } = internalsOf(runtime);
  kernel.onDue<StoredKey>(kind, async (due) => {
    const { endedAt = 0, wasSwept: _, ...key } = due.body;
    const now = kernel.clock.now();
    await withdrawWork(runtime, due.body, await storedKeys(kernel.store));
    const next =
      now - endedAt < withdrawalMs
        ? { dueAt: now + Math.max(believedMs, Math.round((now - endedAt) / 2)), body: { ...due.body, wasSwept: true } }
        : { dueAt: undefined, body: key };
    await kernel.save([{ type: "record", record: { ...due, ...next, version: due.version + 1 } }]);
  });
}

/** Asks the store whether a key is revoked, at most a few times a second for each. It throws if the store fails. */
export function revocationChecker(store: Store): (key: ListedKey) => Promise<boolean> {
  const answers = new Map<string, { askedAt: number; isRevoked: Promise<boolean> }>();
  async function ask({ name, hash }: ListedKey): Promise<boolean> {
    const stored = await store.record<StoredKey>(kind, nameOf(hash));
    // A handler that is mounted in the host's own server has no start at which to register its keys.
    if (!stored || (stored.state === "active" && stored.body.config === undefined && stored.body.name !== name)) {
      const now = await timeOf(store);
      await setState(store, nameOf(hash), "active", (key) => named(key, name, now));
    }
    return stored?.state === "revoked";
  }
  return (key) => {
    const known = answers.get(key.hash);
    if (known && performance.now() - known.askedAt < believedMs) return known.isRevoked;
    const answer = { askedAt: performance.now(), isRevoked: ask(key) };
    answers.set(key.hash, answer);
    answer.isRevoked.catch(() => answers.delete(key.hash));
    return answer.isRevoked;
  };
}
