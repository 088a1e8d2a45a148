import { fullOutputOf } from "../ledger/pages.ts";
import type { CallEventDetails } from "../model/audit-details.ts";
import type { Call } from "../model/call.ts";
import type { JournalBodies } from "../model/journal.ts";
import type { Provenance } from "../model/provenance.ts";
import { isOpen } from "../model/states.ts";
import type { Entry, Store } from "../model/store.ts";
import { Memory } from "./memory.ts";

const pageEntries = 256;
const longestRepeatChain = 16;
/** Of a larger result, only the pages that are read are taken in, so that one export does not fill the index. */
const largestUncutBytes = 1024 * 1024;

type PlantedBefore = (entry: Entry) => Promise<Provenance[]>;

/** Keeps one conversation's memory level with its journal. */
export class Follower {
  readonly memory: Memory;
  readonly #store: Store;
  readonly #stream: string;
  readonly #plantedBefore: PlantedBefore | undefined;
  #sequence: number | undefined;
  /** The conversation's changes, newest first, that were fetched but not yet passed, and the last one fetched. */
  #changesAhead: Call[] = [];
  #lastChange: string | undefined;
  #running: Promise<unknown> = Promise.resolve();
  #next: Promise<void> | undefined;
  /** Whether this turn has looked for planted values. */
  #lookedAround = false;

  constructor(store: Store, stream: string, limitBytes: number, plantedBefore?: PlantedBefore) {
    this.#plantedBefore = plantedBefore;
    this.#store = store;
    this.#stream = stream;
    this.memory = new Memory(limitBytes);
  }

  /** Callers share a read only if it has not begun: one that is under way may miss what they have just committed. */
  catchUp(): Promise<void> {
    if (this.#next) return this.#next;
    const next = this.#running.then(() => {
      this.#next = undefined;
      return this.#read();
    });
    this.#next = next;
    this.#running = next.catch(() => {});
    return next;
  }

  async #read(): Promise<void> {
    while (!this.memory.overflowed) {
      const entries = await this.#store.entries({
        stream: this.#stream,
        afterSequence: this.#sequence,
        kinds: ["turn", "result"],
        limit: pageEntries,
      });
      const ids = entries.filter((entry) => entry.kind === "result").map(callIdOf);
      const calls = new Map((ids.length > 0 ? await this.#store.calls(ids) : []).map((call) => [call.id, call]));
      for (const entry of entries) {
        if (entry.kind === "result") await this.#takeResult(calls.get(callIdOf(entry)), entry);
        else {
          this.memory.addTurn(entry.body as JournalBodies["turn"]);
          this.#lookedAround = false;
        }
        this.#sequence = entry.sequence;
      }
      if (entries.length < pageEntries) return;
    }
  }

  async #takeResult(settled: Call | undefined, entry: Entry): Promise<void> {
    let call = settled;
    for (let hops = 0; call && (call.repeatOf ?? call.replacedBy); hops++) {
      [call] = hops < longestRepeatChain ? await this.#store.calls([(call.repeatOf ?? call.replacedBy) as string]) : [];
    }
    if (!call || call.erased) return this.memory.addUnseen();
    // In this conversation it has an entry of its own, now or when it settles.
    if (call !== settled && call.stream === this.#stream) return;
    this.memory.addAnswer(call);
    if (isOpen(call.state)) return this.memory.addUnseen();
    if (call.trusted && !this.#lookedAround) {
      for (const provenance of (await this.#plantedBefore?.(entry)) ?? []) this.memory.addPlanted(provenance);
      this.#lookedAround = true;
    }
    if (call.trusted) await this.#takeChangesBefore(call.id);
    this.memory.addResult(await this.#uncut(call), await this.#wasRefusedOnItsTarget(call));
  }

  /** `load`, `authorize` and `check` see the target, so their refusals may quote it, under any code. */
  async #wasRefusedOnItsTarget({ id, error, attempts }: Call): Promise<boolean> {
    if (!error || attempts.length > 0) return false;
    return (await this.#store.events(id)).some(({ payload }) => {
      const { failedCheck } = JSON.parse(payload ?? "{}") as Partial<CallEventDetails>;
      return failedCheck === "authorisation" || failedCheck === "state";
    });
  }

  /** A change that is under way or in doubt has no entry yet, but a trusted result may already give back its text. */
  async #takeChangesBefore(id: string): Promise<void> {
    for (;;) {
      if (this.#changesAhead.length === 0) {
        const query = { stream: this.#stream, changesOnly: true, cursor: this.#lastChange } as const;
        this.#changesAhead = (await this.#store.findCalls({ ...query, limit: pageEntries })).reverse();
        this.#lastChange = this.#changesAhead[0]?.id ?? this.#lastChange;
      }
      const change = this.#changesAhead.at(-1);
      if (!change || change.id >= id) return;
      this.#changesAhead.pop();
      // One that waited for a person may have been sent long after. Its own entry says when.
      if (!change.approval && (change.attempts.length > 0 || isOpen(change.state))) this.memory.addChange(change);
    }
  }

  /** Trusted paths mean nothing in cut text, and a workflow is given the whole without reading its pages. */
  async #uncut(call: Call): Promise<Call> {
    if (call.state !== "succeeded" || !call.truncated || call.truncated.totalBytes > largestUncutBytes) return call;
    const output = await fullOutputOf(this.#store, call);
    return output === null ? call : { ...call, output, truncated: undefined };
  }
}

function callIdOf(entry: Entry): string {
  return (entry.body as JournalBodies["result"]).callId;
}
