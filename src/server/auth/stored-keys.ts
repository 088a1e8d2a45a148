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

/** A revocation is for good: no config brings the key back. */
async function setState(store: Store, id: string, state: KeyState, body: StoredKey): Promise<void> {
  for (;;) {
    const stored = await store.record<StoredKey>(kind, id);
    if (stored?.state === "revoked") return;
    const record = { kind, id, version: (stored?.version ?? 0) + 1, state, dueAt: body.endedAt, body };
    if (await saveRecords(store, [{ type: "record", record }])) return;
  }
}

async function withdrawWork(runtime: Runtime, { name, wasSwept }: StoredKey, all: readonly KeyRecord[]): Promise<void> {
  // Calls record only the name, and a new key may have taken it since.
  if (wasSwept && all.some(({ state, body }) => state === "active" && body.name === name)) return;
  const { kernel, runs } = internalsOf(runtime);
  await runs.cancelFor(name, reason.message);
  await kernel.withdraw({ client: name }, reason);
}

/**
 * Notes the keys that a server accepts. With `config`, those that it listed before and no longer does are ended.
 * What ended keys left open is withdrawn here and now, so that a server that is starting runs none of it.
 */
export async function registerKeys(runtime: Runtime, keys: readonly ListedKey[], config?: string): Promise<void> {
  const { store, clock } = internalsOf(runtime).kernel;
  const unlisted = new Map((await storedKeys(store)).map((record) => [record.id, record]));
  for (const { name, hash } of keys) {
    const stored = unlisted.get(nameOf(hash));
    unlisted.delete(nameOf(hash));
    const body = { name, config: config ?? stored?.body.config };
    const isKnown = stored?.state === "active" && stored.body.name === name && stored.body.config === body.config;
    if (!isKnown) await setState(store, nameOf(hash), "active", body);
  }
  for (const { id, state, body } of unlisted.values()) {
    if (state !== "active" || config === undefined || body.config !== config) continue;
    // Calls record the key's name, so those of a key that was rotated under its name belong to the new one.
    const isRotated = keys.some(({ name }) => name === body.name);
    await setState(store, id, "removed", isRotated ? body : { ...body, endedAt: clock.now() });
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
  const endedAt = (await store.now?.()) ?? Date.now();
  const ids = new Set([
    ...(await storedKeys(store)).flatMap(({ id, body }) => (body.name === name ? id : [])),
    ...listed.flatMap((key) => (key.name === name ? nameOf(key.hash) : [])),
  ]);
  for (const id of ids) await setState(store, id, "revoked", { name, endedAt });
  return ids.size;
}

export function sweepEndedKeys(runtime: Runtime): void {
  const { kernel } = internalsOf(runtime);
  kernel.onDue<StoredKey>(kind, async (due) => {
    const { name, config, endedAt = 0 } = due.body;
    const now = kernel.clock.now();
    await withdrawWork(runtime, due.body, await storedKeys(kernel.store));
    const next =
      now - endedAt < withdrawalMs
        ? { dueAt: now + Math.max(believedMs, Math.round((now - endedAt) / 2)), body: { ...due.body, wasSwept: true } }
        : { dueAt: undefined, body: { name, config } };
    await kernel.save([{ type: "record", record: { ...due, ...next, version: due.version + 1 } }]);
  });
}

/** Asks the store whether a key is revoked, at most a few times a second for each. It throws if the store fails. */
export function revocationChecker(store: Store): (key: ListedKey) => Promise<boolean> {
  const answers = new Map<string, { askedAt: number; isRevoked: Promise<boolean> }>();
  async function ask({ name, hash }: ListedKey): Promise<boolean> {
    const stored = await store.record(kind, nameOf(hash));
    // A handler that is mounted in the host's own server has no start at which to register its keys.
    if (!stored) await setState(store, nameOf(hash), "active", { name });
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
