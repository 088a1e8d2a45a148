import { type AuditEvent, eventHash, payloadDigest } from "../model/audit-event.ts";
import type { Checkpoint } from "../model/checkpoint.ts";
import { callIdOf } from "../model/ids.ts";
import type { Store } from "../model/store.ts";
import { Attestations, type Attested } from "./attestations.ts";
import { checkpointHash, isSignedBy } from "./checkpoint.ts";
import { pagesOfCheckpoints, pagesOfEvents } from "./paging.ts";
import { rowMismatchOf } from "./rows.ts";

export interface AuditVerdict {
  intact: boolean;
  events: number;
  checkpoints: number;
  /** The first hundred, and then how many more there are. */
  problems: string[];
}

export interface VerifyOptions {
  /** Checkpoints that were exported earlier. Only these can show that the newest history was cut off. */
  exported?: readonly Pick<Checkpoint, "number" | "hash">[];
  /** Bounds memory: a larger store is verified in several passes. Default 500,000. */
  chainsPerPass?: number;
}

const mostProblems = 100;
const rowsPerRead = 250;

class Problems {
  readonly #listed: string[] = [];
  #more = 0;

  add(problem: string): void {
    if (this.#listed.length < mostProblems) this.#listed.push(problem);
    else this.#more += 1;
  }

  list(): string[] {
    return this.#more > 0 ? [...this.#listed, `And ${this.#more} more.`] : this.#listed;
  }
}

/** Checks the chain of checkpoints itself, and resolves to its length. */
async function verifyCheckpoints(
  store: Store,
  secrets: readonly string[],
  exported: VerifyOptions["exported"] = [],
  problems: Problems,
): Promise<number> {
  // One number may have been exported twice: before the log was cut, and after it grew again.
  const unmet = new Map<number, Set<string>>();
  for (const { number, hash } of exported) unmet.set(number, (unmet.get(number) ?? new Set<string>()).add(hash));
  let last = { number: 0, hash: "" };
  // A checkpoint under a retired secret is proven by an unbroken line of vouching up to one under a known secret.
  let unprovenFrom: number | undefined;
  const reportUnproven = (): void => {
    if (unprovenFrom === undefined) return;
    const which =
      unprovenFrom === last.number
        ? `Checkpoint ${last.number} was`
        : `Checkpoints ${unprovenFrom} to ${last.number} were`;
    problems.add(`${which} forged, or signed with a secret that was not given.`);
    unprovenFrom = undefined;
  };
  for await (const page of pagesOfCheckpoints(store)) {
    for (const checkpoint of page) {
      const { number, hash } = checkpoint;
      if (number !== last.number + 1) problems.add(`Checkpoints are missing between ${last.number} and ${number}.`);
      else if (checkpoint.previous !== last.hash)
        problems.add(`Checkpoint ${number} does not follow from the one before it.`);
      if (checkpointHash(checkpoint) !== hash) problems.add(`Checkpoint ${number} was edited.`);
      if ([...(unmet.get(number) ?? [])].some((other) => other !== hash))
        problems.add(`Checkpoint ${number} is not the one that was exported.`);
      unmet.delete(number);
      if (!checkpoint.vouches) reportUnproven();
      unprovenFrom = isSignedBy(checkpoint, secrets) ? undefined : (unprovenFrom ?? number);
      last = checkpoint;
    }
  }
  reportUnproven();
  const newest = [...unmet.keys()].reduce((left, right) => Math.max(left, right), 0);
  if (newest > last.number) {
    problems.add(`The log was cut off: checkpoint ${newest} was exported, but the store's last is ${last.number}.`);
  }
  return last.number;
}

/** The first thing that is wrong with a chain. */
function faultOf(events: readonly AuditEvent[], { links, erasedCount }: Attested): string | undefined {
  if (events.length === 0) return "its events were removed";
  for (const [place, event] of events.entries()) {
    const { index, payload, salt } = event;
    if (index !== place) return `event ${place} was removed or moved`;
    if (eventHash(event) !== event.hash) return `event ${index} was edited or moved`;
    if (event.previous !== (events[place - 1]?.hash ?? ""))
      return `event ${index} does not follow from the one before it`;
    if (payload === null && index >= erasedCount)
      return `the payload of event ${index} was removed with no signed erasure`;
    if (payload !== null && payloadDigest(salt ?? "", payload) !== event.digest)
      return `the payload of event ${index} was edited`;
  }
  let covered = 0;
  for (const [, index, hash] of links) {
    if (index >= events.length) return `event ${index} was removed`;
    if (events[index]?.hash !== hash) return `its events up to ${index} were rewritten`;
    covered = Math.max(covered, index + 1);
  }
  return covered < events.length ? `event ${covered} was added outside the log` : undefined;
}

async function* chainsIn(
  store: Store,
  from: string,
  until: string | undefined,
): AsyncGenerator<[string, AuditEvent[]]> {
  let current: [string, AuditEvent[]] | undefined;
  for await (const page of pagesOfEvents(store, from)) {
    const within = page.filter(({ chain }) => until === undefined || chain < until);
    for (const event of within) {
      if (current && current[0] !== event.chain) yield current;
      if (current?.[0] !== event.chain) current = [event.chain, []];
      current[1].push(event);
    }
    if (within.length < page.length) break;
  }
  if (current) yield current;
}

const unattested: Attested = { links: [], erasedCount: 0 };

/**
 * A running process may have extended, erased or purged a chain since we read the log. Whatever did that is in the
 * log by now, so a suspect is judged by the events that we saw and the log as it stands.
 */
async function judgeSuspects(
  store: Store,
  suspects: ReadonlyMap<string, AuditEvent[]>,
  known: Attestations,
  problems: Problems,
): Promise<void> {
  const since = new Attestations((chain) => suspects.has(chain));
  await since.read(store, known.lastNumber);
  for (const [chain, events] of suspects) {
    if (since.purged.has(chain)) continue;
    const [before = unattested, after = unattested] = [known.chains.get(chain), since.chains.get(chain)];
    const erasedCount = Math.max(before.erasedCount, after.erasedCount);
    // A link past what we saw covers it only by way of the events in between.
    const grown = after.links.some(([, index]) => index >= events.length) ? await store.events(chain) : [];
    const links = [...before.links, ...after.links];
    const end = links.reduce((most, [, index]) => Math.max(most, index + 1), 0);
    const fault = faultOf([...events, ...grown.slice(events.length, end)], { links, erasedCount });
    if (fault) problems.add(`${chain}: ${fault}.`);
  }
}

/** Compares the calls that pages and lists show with their sound chains, and empties `chains`. */
async function judgeRows(store: Store, chains: Map<string, AuditEvent[]>, problems: Problems): Promise<void> {
  const calls = new Map((await store.calls([...chains.keys()])).map((call) => [call.id, call]));
  for (const [id, events] of chains) {
    const field = await rowMismatchOf(store, id, { call: calls.get(id), events });
    if (field) problems.add(`${id}: the stored call differs from its audit chain in its ${field}.`);
  }
  chains.clear();
}

/** Finds edited, removed, reordered and added events, and edited calls. It only reads, and other processes may go on writing. */
export async function verifyAudit(
  store: Store,
  secrets: readonly string[],
  { exported, chainsPerPass = 500_000 }: VerifyOptions = {},
): Promise<AuditVerdict> {
  const problems = new Problems();
  const checkpoints = await verifyCheckpoints(store, secrets, exported, problems);
  let count = 0;
  for (let next: string | undefined = ""; next !== undefined; ) {
    const from: string = next;
    const known: Attestations = new Attestations((chain) => chain >= from, chainsPerPass);
    await known.read(store, 0);
    const suspects = new Map<string, AuditEvent[]>();
    const sound = new Map<string, AuditEvent[]>();
    for await (const [chain, events] of chainsIn(store, from, known.until)) {
      count += events.length;
      if (faultOf(events, known.chains.get(chain) ?? unattested)) suspects.set(chain, events);
      else known.chains.delete(chain);
      if (suspects.has(chain) || callIdOf(chain) !== chain) continue;
      if (sound.set(chain, events).size === rowsPerRead) await judgeRows(store, sound, problems);
    }
    await judgeRows(store, sound, problems);
    for (const chain of known.chains.keys()) if (!suspects.has(chain)) suspects.set(chain, []);
    if (suspects.size > 0) await judgeSuspects(store, suspects, known, problems);
    next = known.until;
  }
  const list = problems.list();
  return { intact: list.length === 0, events: count, checkpoints, problems: list };
}
