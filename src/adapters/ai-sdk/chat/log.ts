import type { Kernel, Watch } from "../../../core/kernel.ts";
import type { Entry, RecordWrite, StoredRecord } from "../../../core/model/store.ts";
import type { Wire } from "../../../providers/reading.ts";
import { readLog } from "../../../runs/log.ts";

const chatKind = "chat";

export interface UserMessage {
  /** The page's id for it. */
  id: string;
  text: string;
  files: { mediaType: string; name?: string; data: string }[];
}

/** Stands for a tool part, whose state is read from the ledger each time that it is shown. */
export interface CallPlace {
  type: "call";
  /** The provider's id. */
  id: string;
  name: string;
  input: unknown;
  /** Absent until the ledger has the call. */
  callId?: string;
}

/** One response of the model. */
export interface Step {
  /** What the page shows. */
  parts: (CallPlace | Wire)[];
  /** What the model is sent of it. */
  messages: Wire[];
  /** Every call that the ledger has for it, those of unknown tools too. */
  callIds: string[];
  /** What the model was given for its calls, by the provider's id. Absent until it has been given them. */
  outputs?: Record<string, Wire>;
  /** What it is given instead, since the provider refused those. */
  standInOutputs?: Record<string, Wire>;
}

export interface Ending {
  /** Why the answer broke off. It is safe to show. */
  error?: string;
  /** The provider would not take the request, and would not take it later either. */
  isUnfit?: boolean;
}

interface Bodies {
  /** `reports` tell the model, before this message, of calls that ended since it last heard. */
  message: { message: UserMessage; reports?: Wire[] };
  /** One of the runtime's agents answers it in this run. A further run writes the answer again. */
  run: { runId: string };
  step: Step;
  results: { outputs: Record<string, Wire> };
  /** Stand-ins for the last step's results, and for the message's reports. An empty body takes them away again. */
  results_withheld: { outputs?: Record<string, Wire> };
  reports_withheld: { reports?: Wire[] };
  /** The answer is to be written again. */
  again: object;
  ended: Ending;
}

export type LogItem = { [Kind in keyof Bodies]: { kind: Kind; turn: string; body: Bodies[Kind] } }[keyof Bodies];

/** One message of the user's, and what has been done in reply. */
export interface Exchange {
  id: string;
  message: UserMessage;
  reports: Wire[];
  standInReports?: Wire[];
  runs: string[];
  steps: Step[];
  ending?: Ending;
}

interface State {
  /** How often the log has grown. */
  appends: number;
  lastRun?: string;
  /** The request that is writing an answer. */
  lease?: { holder: string; until: number };
}

export function isCallPlace(part: CallPlace | Wire): part is CallPlace {
  return part.type === "call";
}

/** Whether it made a call, so that it can't be taken back. */
export function hasActed({ parts }: Pick<Step, "parts">): boolean {
  return parts.some((part) => isCallPlace(part) || "toolCallId" in part);
}

function apply(exchanges: Exchange[], { kind, turn, body }: LogItem): void {
  if (kind === "message") {
    exchanges.push({ id: turn, message: body.message, reports: body.reports ?? [], runs: [], steps: [] });
    return;
  }
  // Retention may have taken the start of an old exchange.
  const exchange = exchanges.findLast(({ id }) => id === turn);
  if (!exchange) return;
  const last = exchange.steps.at(-1);
  if (kind === "run") exchange.runs.push(body.runId);
  else if (kind === "step") exchange.steps.push(body);
  else if (kind === "results" && last) last.outputs = body.outputs;
  else if (kind === "results_withheld" && last) last.standInOutputs = body.outputs;
  else if (kind === "reports_withheld") exchange.standInReports = body.reports;
  else if (kind === "ended") exchange.ending ??= body;
  else if (kind === "again") {
    exchange.steps = exchange.steps.filter(hasActed);
    exchange.ending = undefined;
  }
}

/** A conversation's messages, kept in the store so that nothing rests on the history that a page sends. */
export class ChatLog {
  /** As of the last `read`, with what this object has appended since. */
  exchanges: Exchange[] = [];
  readonly #kernel: Kernel;
  readonly #owner: string;
  readonly #stream: string;
  #holder: string | undefined;

  constructor(kernel: Kernel, owner: string, conversationStream: string) {
    this.#kernel = kernel;
    this.#owner = owner;
    this.#stream = `${conversationStream}_chat`;
  }

  async read(): Promise<Exchange[]> {
    const entries: Entry[] = await readLog(this.#kernel, this.#stream);
    this.exchanges = [];
    for (const entry of entries) apply(this.exchanges, entry as LogItem);
    return this.exchanges;
  }

  async state(): Promise<{ appends: number; isBusy: boolean }> {
    const body = (await this.#record())?.body;
    return { appends: body?.appends ?? 0, isBusy: this.#isLeased(body) };
  }

  async lastRun(): Promise<string | undefined> {
    return (await this.#record())?.body.lastRun;
  }

  /** An item with a `key` is appended once. Resolves false, appending nothing, if this object has lost its lease. */
  async append(...items: (LogItem & { key?: string })[]): Promise<boolean> {
    const isAllowed = ({ lease }: State): boolean => this.#holder === undefined || lease?.holder === this.#holder;
    const run = items.find((item) => item.kind === "run");
    const change = run ? { lastRun: run.body.runId } : {};
    const isDone = await this.#update((state) => (isAllowed(state) ? change : undefined), items);
    if (isDone) for (const item of items) apply(this.exchanges, item);
    return isDone;
  }

  /** Ends an exchange, and takes the lease from whichever request is answering it. */
  async interrupt(turn: string): Promise<void> {
    await this.#update(() => ({ lease: undefined }), [{ kind: "ended", turn, body: {} }]);
  }

  /**
   * Runs `work` while no other request, in any process, writes an answer. Its signal aborts if the lease is taken.
   * Resolves false if the conversation was still busy after `waitMs`.
   */
  async whileLeased(waitMs: number, work: (lost: AbortSignal) => Promise<void>): Promise<boolean> {
    const { changes, clock, leaseMs } = this.#kernel;
    const holder = this.#kernel.newId("chat");
    const leased = (): Partial<State> => ({ lease: { holder, until: clock.now() + leaseMs } });
    const ifOurs = (change: () => Partial<State>) => (state: State) =>
      state.lease?.holder === holder ? change() : undefined;
    const take = (watch: Watch): Promise<boolean> =>
      this.#update(
        (state) => {
          watch.lookAt(state.lease?.until);
          return this.#isLeased(state) ? undefined : leased();
        },
        [],
        watch,
      );
    if (!(await changes.until(take, Boolean, { timeoutMs: waitMs }))) return false;

    const [lost, done] = [new AbortController(), new AbortController()];
    const renew = async (): Promise<void> => {
      const isTaken = async (watch: Watch): Promise<boolean> =>
        (await this.#record(watch))?.body.lease?.holder !== holder;
      while (!done.signal.aborted && !this.#kernel.closing.aborted) {
        await changes.until(isTaken, Boolean, { timeoutMs: leaseMs / 3, signal: done.signal });
        if (!done.signal.aborted && !(await this.#update(ifOurs(leased)))) return lost.abort();
      }
    };
    const renewing = renew().catch((error) => this.#kernel.report(error));
    this.#holder = holder;
    try {
      await this.read();
      await work(lost.signal);
      return true;
    } finally {
      done.abort();
      await renewing;
      this.#holder = undefined;
      await this.#update(ifOurs(() => ({ lease: undefined })));
    }
  }

  #isLeased(state: State | undefined): boolean {
    return state?.lease !== undefined && state.lease.until > this.#kernel.clock.now();
  }

  async #record(watch?: Watch): Promise<StoredRecord<State> | undefined> {
    const record = await this.#kernel.store.record<State>(chatKind, this.#stream);
    watch?.saw(chatKind, this.#stream, record);
    return record;
  }

  async #update(
    amend: (state: State) => Partial<State> | undefined,
    items: readonly LogItem[] = [],
    watch?: Watch,
  ): Promise<boolean> {
    const [owner, stream] = [this.#owner, this.#stream];
    for (;;) {
      const { version = 0, body: state = { appends: 0 } } = (await this.#record(watch)) ?? {};
      const change = amend(state);
      if (!change) return false;
      const at = this.#kernel.clock.now();
      const body = { ...state, ...change, appends: state.appends + items.length };
      const writes: RecordWrite[] = [
        { type: "record", record: { kind: chatKind, id: stream, version: version + 1, owner, closedAt: at, body } },
        ...items.map((item) => ({ type: "append" as const, entry: { ...item, stream, owner, at } })),
      ];
      if (await this.#kernel.save(writes)) return true;
    }
  }
}
