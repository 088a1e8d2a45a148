import { audited } from "../ledger/audited.ts";
import { type ChainHead, emptyChain } from "../model/audit-event.ts";
import type { Call } from "../model/call.ts";
import type { Clock } from "../model/clock.ts";
import { type Refusal, refuse } from "../model/errors.ts";
import type { Pause } from "../model/pause.ts";
import type { Store, Write } from "../model/store.ts";
import { say } from "../model/text/phrase.ts";
import type { RegisteredTool } from "../tools/registry.ts";

export interface StoredPause extends Omit<Pause, "since"> {
  since: number;
  /** An ended pause is kept for a while, since the time that it lasted is added to approvals' expiry. */
  until?: number;
  audit: ChainHead;
}

/** Who pauses or resumes, as the audit records them. */
type Author = { by: string; operator?: true };

const kind = "pauses";
const recordId = "all";
/** Half of the second within which a pause must be in force on every node. */
const freshForMs = 500;
const mostInForce = 200;
const mostEnded = 200;

/** A process without the tool does not know its source, and takes a source's pause to cover it. */
function stops(pause: StoredPause, call: Call, tool: RegisteredTool | undefined): boolean {
  const { tool: name, source, principal, client, tenant } = pause;
  if (tool?.builtIn || (tenant !== undefined && tenant !== call.tenant)) return false;
  if ((name ?? source ?? principal ?? client) === undefined) return call.effect !== "read";
  return (
    (name === undefined || name === call.tool || name === tool?.wireName) &&
    (source === undefined || tool === undefined || source === tool.definition.source) &&
    (principal === undefined || principal === call.principal || principal === call.delegate) &&
    (client === undefined || client === call.client)
  );
}

export function pauseRefusal({ reason }: StoredPause, call: Call): Refusal {
  return refuse("UNAVAILABLE", say("paused", { tool: call.tool, reason: reason?.replace(/[.。]$/, "") }));
}

/** All pauses are one record, so that a call is judged by one read, which a process shares for half a second. */
export class Pauses {
  readonly #store: Store;
  readonly #clock: Clock;
  #known: { askedAt: number; pauses: Promise<StoredPause[]> } | undefined;

  constructor(store: Store, clock: Clock) {
    this.#store = store;
    this.#clock = clock;
  }

  /** As the store has them now. */
  async inForce(): Promise<StoredPause[]> {
    return (await this.#read(0)).filter(({ until }) => until === undefined);
  }

  /** The pause that stops this call. For a call that has waited, the store is asked afresh. */
  async stopping(call: Call, tool: RegisteredTool): Promise<StoredPause | undefined> {
    const pauses = await this.#read(call.version === 0 ? freshForMs : 0);
    return pauses.find((pause) => pause.until === undefined && stops(pause, call, tool));
  }

  /** For how long since `from` any pause has stopped this call. */
  async stoppedMs(call: Call, tool: RegisteredTool | undefined, from: number): Promise<number> {
    const pauses = (await this.#read(0)).filter((pause) => stops(pause, call, tool));
    const now = this.#clock.now();
    let [total, counted] = [0, from];
    for (const { since, until = now } of pauses.toSorted((left, right) => left.since - right.since)) {
      total += Math.max(0, until - Math.max(since, counted));
      counted = Math.max(counted, until);
    }
    return total;
  }

  async add(wanted: Omit<Pause, "since" | "by">, author: Author): Promise<StoredPause> {
    return this.#change((pauses, now) => {
      if (pauses.filter(({ until }) => until === undefined).length >= mostInForce) {
        throw refuse("CONFLICT", say("too_many_pauses", { count: mostInForce }));
      }
      const { audit, write } = audited({ id: wanted.id, audit: emptyChain }, "paused", now, { ...wanted, ...author });
      return { pause: { ...wanted, by: author.by, since: now, audit }, write };
    });
  }

  /** With `tenant`, only a pause of that tenant's can be ended. */
  async end(id: string, author: Author, tenant: string | undefined): Promise<StoredPause> {
    return this.#change((pauses, now) => {
      const pause = pauses.find((each) => each.id === id && (tenant === undefined || each.tenant === tenant));
      if (!pause) throw refuse("FORBIDDEN", say("no_such_pause"));
      if (pause.until !== undefined) throw refuse("CONFLICT", say("pause_ended"));
      const { audit, write } = audited(pause, "resumed", now, author);
      return { pause: { ...pause, until: now, audit }, write };
    });
  }

  async #change(
    decide: (pauses: StoredPause[], now: number) => { pause: StoredPause; write: Write },
  ): Promise<StoredPause> {
    for (;;) {
      const record = await this.#store.record<StoredPause[]>(kind, recordId);
      const { pause, write } = decide(record?.body ?? [], this.#clock.now());
      const all = [...(record?.body.filter(({ id }) => id !== pause.id) ?? []), pause];
      const forgotten = all.filter(({ until }) => until !== undefined).slice(0, -mostEnded);
      const body = all.filter((each) => !forgotten.includes(each));
      const next = { kind, id: recordId, version: (record?.version ?? 0) + 1, body };
      try {
        if (await this.#store.commit([{ type: "record", record: next }, write])) return pause;
      } finally {
        this.#known = undefined;
      }
    }
  }

  #read(mostAgeMs: number): Promise<StoredPause[]> {
    const askedAt = this.#clock.now();
    const ageMs = askedAt - (this.#known?.askedAt ?? 0);
    if (this.#known && ageMs >= 0 && ageMs < mostAgeMs) return this.#known.pauses;
    const pauses = this.#store.record<StoredPause[]>(kind, recordId).then((record) => record?.body ?? []);
    this.#known = { askedAt, pauses };
    pauses.catch(() => {
      if (this.#known?.pauses === pauses) this.#known = undefined;
    });
    return pauses;
  }
}
