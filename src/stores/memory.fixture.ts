import type { Archive, ArchiveWrite, StreamSummary, Unsealed } from "../core/model/archive.ts";
import type { AuditEvent } from "../core/model/audit-event.ts";
import type { Call } from "../core/model/call.ts";
import { isInDoubt } from "../core/model/call.ts";
import type { Checkpoint } from "../core/model/checkpoint.ts";
import { isOpen } from "../core/model/states.ts";
import {
  type CallQuery,
  callPayloadKinds,
  type Entry,
  type Order,
  type RecordQuery,
  type SearchWord,
  type Store,
  type StoredCall,
  type StoredRecord,
  type Write,
} from "../core/model/store.ts";
import { tallyOf } from "../core/model/tally.ts";

function asStored<Value>(value: Value): Value {
  return JSON.parse(JSON.stringify(value));
}

/** For what is JSON already. Simulations spend much of their time here, and `structuredClone` is several times slower. */
function copy<Value>(value: Value): Value {
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map(copy) as Value;
  const fields = { ...value };
  for (const name in fields) {
    if (fields[name] === undefined) delete fields[name];
    else if (typeof fields[name] === "object") fields[name] = copy(fields[name]);
  }
  return fields;
}

function compare(left: string, right: string): number {
  return left < right ? -1 : Number(left > right);
}

function fits<Value>(wanted: Value | undefined, value: Value): boolean {
  return wanted === undefined || wanted === value;
}

function isDue({ dueAt }: { dueAt?: number }, dueBy: number | undefined): boolean {
  return dueBy === undefined || (dueAt !== undefined && dueAt <= dueBy);
}

function byDueTime(left: Pick<Call, "id" | "dueAt">, right: Pick<Call, "id" | "dueAt">): number {
  return Number(left.dueAt) - Number(right.dueAt) || compare(left.id, right.id);
}

function pageOf<Item extends { id: string }>(items: Item[], query: CallQuery | RecordQuery): Item[] {
  const sign = query.order === "newest" ? -1 : 1;
  const past = items.filter(({ id }) => query.cursor === undefined || sign * compare(id, query.cursor) > 0);
  return copy(past.sort((left, right) => sign * compare(left.id, right.id)).slice(0, query.limit));
}

function isChange({ effect }: Call): boolean {
  return effect === "draft" || effect === "write";
}

function matches(call: Call, query: CallQuery): boolean {
  const open = isOpen(call.state);
  return (
    isDue(call, query.dueBy) &&
    fits(query.stream, call.stream) &&
    fits(query.tenant, call.tenant) &&
    fits(query.owner, call.owner) &&
    fits(query.turnKey, call.turnKey) &&
    fits(query.response, call.response) &&
    fits(query.tool, call.tool) &&
    fits(query.code, call.error?.code) &&
    fits(query.openOn, open ? call.resource : undefined) &&
    fits(query.changesOnly, isChange(call)) &&
    (query.awaiting?.some((key) => call.state === "held" && call.awaited?.includes(key)) ?? true) &&
    fits(query.inDoubt, isInDoubt(call)) &&
    fits(query.needsAttention, call.attention !== undefined) &&
    fits(query.unreported, call.unreported) &&
    (query.states?.includes(call.state) ?? true) &&
    call.createdAt >= (query.createdFrom ?? Number.NEGATIVE_INFINITY) &&
    call.createdAt < (query.createdBefore ?? Number.POSITIVE_INFINITY)
  );
}

const recordKey = (kind: string, id: string): string => `${kind} ${id}`;
const slotOf = (call: Call): string => JSON.stringify([call.stream, call.turnKey, call.response, call.position]);

/**
 * A store in plain maps, for simulations. It uses no timer and no randomness, applies each commit as it is asked,
 * and keeps its data when it is closed and opened again. With `now`, it has a clock of its own, as PostgreSQL does.
 */
export function memoryStore({ now }: { now?: () => number } = {}): Store {
  const calls = new Map<string, StoredCall>();
  const slots = new Map<string, string>();
  const claims = new Map<string, string>();
  const records = new Map<string, StoredRecord>();
  const streams = new Map<string, readonly Entry[]>();
  const chains = new Map<string, readonly AuditEvent[]>();
  const unsealed = new Map<number, Unsealed>();
  const checkpoints = new Map<number, Checkpoint>();
  const labels = new Map<string, { number: number; marks: number; isStale: boolean; words?: readonly string[] }>();
  let serial = 0;
  let lastOrder = 0;
  let undo: (() => void)[] = [];

  function put<Key, Value>(map: Map<Key, Value>, key: Key, value: Value | undefined): true {
    const set = (to: Value | undefined): unknown => (to === undefined ? map.delete(key) : map.set(key, to));
    const before = map.get(key);
    undo.push(() => set(before));
    set(value);
    return true;
  }

  function atomically(work: () => boolean): boolean {
    undo = [];
    if (work()) return true;
    for (const step of undo.reverse()) step();
    return false;
  }

  function wake<Stored extends Call | StoredRecord>(map: Map<string, Stored>, key: string, dueAt: number): true {
    const stored = map.get(key);
    return put(map, key, stored && { ...stored, version: stored.version + 1, dueAt });
  }

  function orderOf(call: Call): Order {
    if (!isChange(call)) return { proposed: 0 };
    const before = calls.get(call.id);
    const proposed = before?.order.proposed || ++lastOrder;
    if (isOpen(call.state)) return { proposed };
    return { proposed, settled: (before?.state === call.state && before.order.settled) || ++lastOrder };
  }

  function deletePayloads(id: string): boolean {
    return callPayloadKinds.every((kind) => put(records, recordKey(kind, id), undefined));
  }

  function apply(write: Write, notes: Unsealed): boolean {
    const tally = tallyOf(write);
    switch (write.type) {
      case "call": {
        const { call } = write;
        if ((calls.get(call.id)?.version ?? 0) !== call.version - 1) return false;
        if (call.version === 1 && slots.has(slotOf(call))) return false;
        if (tally) notes.tallies.push(tally);
        return put(slots, slotOf(call), call.id) && put(calls, call.id, { ...asStored(call), order: orderOf(call) });
      }
      case "claim":
        return claims.get(write.name) === write.previous && put(claims, write.name, write.callId);
      case "event": {
        const { chain, index, hash } = write.event;
        const events = chains.get(chain) ?? [];
        notes.links.push([chain, index, hash]);
        const next = [...events, { ...write.event }].sort((left, right) => left.index - right.index);
        return events.every((event) => event.index !== index) && put(chains, chain, next);
      }
      case "record": {
        const key = recordKey(write.record.kind, write.record.id);
        return (
          (records.get(key)?.version ?? 0) === write.record.version - 1 && put(records, key, asStored(write.record))
        );
      }
      case "delete": {
        const key = recordKey(write.kind, write.id);
        return records.get(key)?.version === write.version && put(records, key, undefined);
      }
      case "append": {
        const { stream, key } = write.entry;
        const entries = streams.get(stream) ?? [];
        if (key !== undefined && entries.some((entry) => entry.key === key)) return true;
        if (tally) notes.tallies.push(tally);
        return put(streams, stream, [...entries, { ...asStored(write.entry), sequence: ++serial }]);
      }
      case "wake": {
        const { kind, id } = write.waker;
        return kind === "call" ? wake(calls, id, write.at) : wake(records, recordKey(kind, id), write.at);
      }
    }
  }

  function applyToArchive(write: ArchiveWrite): boolean {
    switch (write.type) {
      case "checkpoint":
        return !checkpoints.has(write.checkpoint.number) && put(checkpoints, write.checkpoint.number, write.checkpoint);
      case "sealed":
        return write.ids.every((id) => put(unsealed, id, undefined));
      case "stale-labels":
        return write.ids.toSorted().every((id) => {
          const { number = ++serial, marks = 0, words } = labels.get(id) ?? {};
          return (
            !calls.has(id) ||
            put(labels, id, { number, marks: marks + 1, isStale: true, words: write.erase ? undefined : words })
          );
        });
      case "labels":
        return write.labels.every(({ call, marks, words }) => {
          const before = labels.get(call.id);
          return before?.marks !== marks || put(labels, call.id, { ...before, isStale: false, words });
        });
      case "put":
        return put(records, recordKey(write.record.kind, write.record.id), asStored(write.record));
      case "purge-call": {
        const call = calls.get(write.call.id);
        if (call?.version !== write.call.version) return false;
        put(calls, call.id, undefined);
        for (const name of write.claims) {
          const isInUse = [...calls.values()].some((other) => other.resource === name && isOpen(other.state));
          if (claims.get(name) === call.id && !isInUse) put(claims, name, undefined);
        }
        put(slots, slotOf(call), undefined);
        put(labels, call.id, undefined);
        return put(chains, call.id, undefined) && deletePayloads(call.id);
      }
      case "purge-stream":
        return (
          (streams.get(write.stream)?.at(-1)?.sequence ?? 0) <= write.lastSequence &&
          put(streams, write.stream, undefined)
        );
      case "erase-events": {
        const erase = (event: AuditEvent): AuditEvent =>
          event.index < write.count ? { ...event, payload: null, salt: null } : event;
        return put(chains, write.chain, chains.get(write.chain)?.map(erase)) && deletePayloads(write.chain);
      }
    }
  }

  function labelledAmong(
    found: StoredCall[],
    words: readonly SearchWord[],
    { cursor, limit }: CallQuery,
  ): StoredCall[] {
    const numberOf = (id = ""): number => labels.get(id)?.number ?? Number.POSITIVE_INFINITY;
    const has = (id: string, { text, isPrefix }: SearchWord): boolean | undefined =>
      labels.get(id)?.words?.some((word) => (isPrefix ? word.startsWith(text) : word === text));
    const matching = found.filter(({ id }) => numberOf(id) < numberOf(cursor) && words.every((word) => has(id, word)));
    return copy(matching.sort((left, right) => numberOf(right.id) - numberOf(left.id)).slice(0, limit));
  }

  const archive: Archive = {
    async unsealed(afterId, limit) {
      const later = [...unsealed.values()].filter(({ id }) => id > afterId);
      return copy(later.sort((left, right) => left.id - right.id).slice(0, limit));
    },
    lastCheckpoint: async () => copy(checkpoints.get(checkpoints.size)),
    checkpoints: async (afterNumber, limit) => copy([...checkpoints.values()].slice(afterNumber, afterNumber + limit)),
    async events(after, limit) {
      const all = [...chains.keys()].sort().flatMap((chain) => chains.get(chain) ?? []);
      return copy(
        all.filter(({ chain, index }) => (compare(chain, after.chain) || index - after.index) > 0).slice(0, limit),
      );
    },
    async streams(afterStream, limit) {
      const names = [...streams.keys()].filter((stream) => stream > afterStream).sort();
      return names.slice(0, limit).map((stream): StreamSummary => {
        const { owner, at, sequence } = (streams.get(stream) ?? []).at(-1) as Entry;
        return { stream, owner, lastAt: at, lastSequence: sequence };
      });
    },
    async staleLabels(limit) {
      const stale = [...labels]
        .filter(([, { isStale }]) => isStale)
        .sort(([, left], [, right]) => right.number - left.number);
      return stale.slice(0, limit).map(([id, { marks }]) => ({ id, marks }));
    },
    commit: async (writes) => atomically(() => writes.every(applyToArchive)),
    async deleteRecords(which, limit) {
      const isMeant = ({ owner, closedAt }: StoredRecord): boolean =>
        "owner" in which ? owner === which.owner : closedAt !== undefined && closedAt < which.closedBefore;
      const doomed = [...records].filter(([, record]) => record.kind !== "toolset" && isMeant(record)).slice(0, limit);
      for (const [key] of doomed) records.delete(key);
      return doomed.length;
    },
    async scrub() {},
  };

  return {
    archive,
    now: now && (async () => now()),
    async open() {},
    async close() {},
    defaultSecret: async () => "the secret of a store that exists only in memory",

    async commit(writes) {
      const notes: Unsealed = { id: ++serial, links: [], tallies: [] };
      const ordered = writes.toSorted((left, right) => Number(left.type === "wake") - Number(right.type === "wake"));
      if (!atomically(() => ordered.every((write) => apply(write, notes)))) return false;
      if (notes.links.length + notes.tallies.length > 0) unsealed.set(notes.id, notes);
      return true;
    },

    calls: async (ids) => [...new Set(ids)].flatMap((id) => copy(calls.get(id)) ?? []),
    async claims(names) {
      return [...new Set(names)].flatMap((name) => {
        const callId = claims.get(name);
        return callId === undefined ? [] : copy({ name, callId, call: calls.get(callId) });
      });
    },
    async findCalls(query) {
      const found = [...calls.values()].filter((call) => matches(call, query));
      if (query.words?.length) return labelledAmong(found, query.words, query);
      if (query.order !== "due") return pageOf(found, query);
      return copy(found.sort(byDueTime).slice(0, query.limit));
    },
    async changesAfter(scope, after, limit) {
      const isMeant = (call: Call): boolean =>
        ("resource" in scope ? call.resource === scope.resource : call.owner === scope.owner) &&
        (scope.states?.includes(call.state) ?? true);
      const latestOf = ({ order }: StoredCall): number => order.settled ?? order.proposed;
      const sign = scope.newestFirst ? -1 : 1;
      const found = [...calls.values()].filter((call) => latestOf(call) > after && isChange(call) && isMeant(call));
      return copy(found.sort((left, right) => sign * (latestOf(left) - latestOf(right))).slice(0, limit));
    },
    record: async <Body>(kind: string, id: string) =>
      copy(records.get(recordKey(kind, id))) as StoredRecord<Body> | undefined,
    async findRecords<Body>(query: RecordQuery) {
      const found = ([...records.values()] as StoredRecord<Body>[]).filter(
        (record) =>
          record.kind === query.kind &&
          fits(query.owner, record.owner) &&
          fits(query.tenant, record.tenant) &&
          fits(query.state, record.state) &&
          fits(query.open, record.closedAt === undefined) &&
          isDue(record, query.dueBy),
      );
      if (query.dueBy === undefined) return pageOf(found, query);
      return copy(found.sort(byDueTime).slice(0, query.limit));
    },
    async due({ kind, dueBy, after, limit }) {
      const stored: (Call | StoredRecord)[] =
        kind === undefined ? [...calls.values()] : [...records.values()].filter((record) => record.kind === kind);
      const found = stored.filter((each) => isDue(each, dueBy) && (!after || byDueTime(each, after) > 0));
      return found
        .sort(byDueTime)
        .slice(0, limit)
        .map((each) => {
          const { id, dueAt = 0, tenant, owner, state } = each;
          return { id, dueAt, tenant, owner, tool: "tool" in each ? each.tool : undefined, state };
        });
    },
    async versions(kind, ids) {
      return [...new Set(ids)].flatMap((id) => {
        const stored = kind === "call" ? calls.get(id) : records.get(recordKey(kind, id));
        return stored ? { id, version: stored.version } : [];
      });
    },
    async entries<Body>({ stream, afterSequence = 0, kinds, keys, limit }: Parameters<Store["entries"]>[0]) {
      const entries = (streams.get(stream) ?? []) as Entry<Body>[];
      const wanted = entries.filter(
        ({ sequence, kind, key = "" }) =>
          sequence > afterSequence && (kinds?.includes(kind) ?? true) && (keys?.includes(key) ?? true),
      );
      return copy(wanted.slice(0, limit));
    },
    events: async (chain) => copy([...(chains.get(chain) ?? [])]),
  };
}
