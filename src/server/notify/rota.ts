import type { Call } from "../../core/model/call.ts";
import { nameOf } from "../../core/model/digest.ts";
import type { Store, StoredRecord } from "../../core/model/store.ts";
import type { Notice } from "./notice.ts";

/** The state of a notice that waits only for its turn. One that is being sent, or is to be tried later, has none. */
export const queued = "queued";

/** How many parts of an id name a group that takes turns: the topic, the tenant and the owner. */
const levels = 3;
const pageSize = 16;
/** No digest holds it. */
const separator = ".";

type Queued = StoredRecord<Notice>;

/** Sorts a notice with those of its groups, and after the earlier ones of its owner and its call. */
export function noticeId({ id, version, tenant, owner }: Call, about: Notice["about"]): string {
  const topic = about === "approval" ? "approval" : "attention";
  return [topic, nameOf(tenant), owner, id, String(version).padStart(10, "0")].join(separator);
}

function groupOf(id: string, level: number): string {
  return id.split(separator).slice(0, level).join(separator);
}

/** Sorts after every id in the group. */
function endOf(group: string): string {
  return `${group}~`;
}

/**
 * The order in which a channel's queued notices go. Approvals and calls for an operator take turns, within each the
 * tenants do, and within a tenant its owners. It skips from group to group by id, so a long backlog costs no more reads.
 */
export class Rota {
  readonly #store: Store;
  readonly #kind: string;
  /** By group, the one within it that this node served last. */
  readonly #servedLast = new Map<string, string>();

  constructor(store: Store, kind: string) {
    this.#store = store;
    this.#kind = kind;
  }

  /** Up to `count` notices, in their order. */
  async next(count: number): Promise<Queued[]> {
    // An id of format 1 is a group of its own, and may be the start of another.
    const notices = new Map<string, Queued>();
    const [first] = await this.#read("", "", 1);
    if (!first) {
      this.#servedLast.clear();
      return [];
    }
    for await (const notice of this.#inTurn(first, 0)) if (notices.set(notice.id, notice).size >= count) break;
    return [...notices.values()];
  }

  /** Its groups have had their turn. */
  served({ id }: Queued): void {
    for (let level = 0; level < levels; level++) this.#servedLast.set(groupOf(id, level), groupOf(id, level + 1));
  }

  /** The notices of the group that `first` begins. */
  async *#inTurn(first: Queued, level: number): AsyncGenerator<Queued> {
    if (level === levels) return yield* this.#oldestFirst(first);
    const members: AsyncGenerator<Queued>[] = [];
    const takeTurn = async function* (member: AsyncGenerator<Queued>): AsyncGenerator<Queued> {
      const { done, value } = await member.next();
      if (done) return;
      members.push(member);
      yield value;
    };
    for await (const head of this.#firstOfEachMember(first, level)) yield* takeTurn(this.#inTurn(head, level + 1));
    for (let member = members.shift(); member; member = members.shift()) yield* takeTurn(member);
  }

  /** Once round the groups within that of `first`, ending with the one that was served last. */
  async *#firstOfEachMember(first: Queued, level: number): AsyncGenerator<Queued> {
    const group = groupOf(first.id, level);
    const after = async (member: string): Promise<Queued | undefined> => (await this.#read(group, endOf(member), 1))[0];
    const last = this.#servedLast.get(group);
    if (last !== undefined) {
      for (let head = await after(last); head; head = await after(groupOf(head.id, level + 1))) yield head;
    }
    const end = endOf(last ?? group);
    for (let head: Queued | undefined = first; head && head.id < end; head = await after(groupOf(head.id, level + 1))) {
      yield head;
    }
  }

  async *#oldestFirst(first: Queued): AsyncGenerator<Queued> {
    const group = groupOf(first.id, levels);
    for (let page = [first]; page.length > 0; page = await this.#read(group, (page.at(-1) as Queued).id, pageSize)) {
      yield* page;
    }
  }

  async #read(group: string, cursor: string, limit: number): Promise<Queued[]> {
    const page = await this.#store.findRecords<Notice>({ kind: this.#kind, state: queued, cursor, limit });
    return page.filter(({ id }) => id.startsWith(group));
  }
}
