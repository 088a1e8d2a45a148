import { runInThisContext } from "node:vm";
import { Worker } from "node:worker_threads";
import { offThread } from "../../core/model/off-thread.ts";
import { type Connection, patiently } from "./connection.ts";
import {
  flags,
  type Reply,
  type Request,
  threadScript,
  type Unit,
  type UnitResult,
  type Writing,
  writingScript,
} from "./writer-script.ts";

/** Applies writes in the order in which they are asked for, and unless `flushLater` resolves once they are on disk. */
export interface Writer {
  write(units: Unit[], flushLater?: boolean): Promise<UnitResult[]>;
  scrub(): Promise<void>;
  /** Waits for what was asked before. */
  close(): Promise<void>;
}

/** The flags of each thread that has not ended. */
const living = new Set<Int32Array>();
const longestExitMs = 10_000;

/** Exiting stops every thread, and the packaged driver aborts the process if that happens inside one of its calls. */
function waitForThreads(): void {
  for (const shared of living) {
    Atomics.store(shared, flags.isExiting, 1);
    Atomics.wait(shared, flags.isBusy, 1, longestExitMs);
  }
}

/** A worker thread that runs `threadScript`. It keeps the process alive only while a request waits. */
class Thread {
  readonly #flags = new Int32Array(new SharedArrayBuffer(8));
  // The host's flags and loaders would slow its start, and the main thread has given SQLite's warning already.
  readonly #worker = new Worker(threadScript, {
    eval: true,
    execArgv: ["--no-warnings"],
    env: {},
    workerData: this.#flags,
  });
  readonly #waiting: ((reply: Reply) => void)[] = [];
  #ending: string | undefined;
  storesClosed = 0;

  constructor() {
    if (living.size === 0) process.on("exit", waitForThreads);
    living.add(this.#flags);
    this.#worker.on("message", (replies: Reply[]) => {
      for (const reply of replies) this.#waiting.shift()?.(reply);
      if (this.#waiting.length === 0) this.#worker.unref();
    });
    this.#worker.on("error", (error: Error) => this.#end(error.message));
    this.#worker.on("exit", (code) => this.#end(`exit code ${code}`));
  }

  get hasEnded(): boolean {
    return this.#ending !== undefined;
  }

  ask(request: Request): Promise<UnitResult[]> {
    return new Promise((resolve, reject) => {
      if (this.#ending) throw new Error(this.#ending);
      this.#worker.postMessage(request);
      this.#worker.ref();
      this.#waiting.push(({ results = [], error }) =>
        error === undefined ? resolve(results) : reject(new Error(error)),
      );
    });
  }

  async stop(): Promise<void> {
    await this.#worker.terminate();
  }

  #end(cause: string): void {
    living.delete(this.#flags);
    if (living.size === 0) process.off("exit", waitForThreads);
    this.#ending ??= `its writing thread ended (${cause})`;
    for (const answer of this.#waiting.splice(0)) answer({ error: this.#ending });
  }
}

/** Starting a thread takes longer than opening a store, so that of the last store to close is kept for the next. */
let spare: Thread | undefined;
/** The packaged driver may keep a closed store's files open until its thread ends. */
const storesPerThread = 16;

async function openThread(opening: Request): Promise<Thread> {
  const thread = spare && !spare.hasEnded ? spare : new Thread();
  spare = undefined;
  try {
    await thread.ask(opening);
    return thread;
  } catch (error) {
    await thread.stop();
    throw error;
  }
}

/** Writes on a thread of its own. If that ends, what it had been asked fails, and the next write starts another. */
export async function threadWriter(options: Omit<Extract<Request, { type: "open" }>, "type">): Promise<Writer> {
  const opening: Request = { type: "open", ...options };
  let thread = await openThread(opening);
  let replacing: Promise<void> | undefined;

  async function replace(): Promise<void> {
    try {
      thread = await openThread(opening);
    } finally {
      replacing = undefined;
    }
  }

  function ask(request: Request): Promise<UnitResult[]> {
    if (!thread.hasEnded) return thread.ask(request);
    replacing ??= replace();
    return replacing.then(() => thread.ask(request));
  }

  return {
    write: (units, flushLater) => offThread(ask({ type: "write", units, flushLater })),
    async scrub(): Promise<void> {
      await ask({ type: "scrub" });
    },
    async close(): Promise<void> {
      await replacing?.catch(() => {});
      if (thread.hasEnded) return;
      await thread.ask({ type: "close" });
      if (spare || ++thread.storesClosed === storesPerThread) await thread.stop();
      else spare = thread;
    },
  };
}

/** Writes on the caller's thread, through the connection that it reads with. */
export function localWriter(connection: Connection, lockWaitMs: number): Writer {
  const writing: Writing = runInThisContext(writingScript)(connection.database);
  let last: Promise<unknown> = Promise.resolve();
  function inTurn<Result>(work: () => Result): Promise<Result> {
    const done = last.then(() => patiently(work, lockWaitMs));
    last = done.catch(() => {});
    return done;
  }
  return {
    write: (units) => inTurn(() => writing.write(units)),
    scrub: () => inTurn(writing.scrub),
    close: () => inTurn(writing.finish),
  };
}
