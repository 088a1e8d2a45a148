import { setMaxListeners } from "node:events";
import { dropUnclaimedCompletions } from "../core/actions/complete.ts";
import type { Gate } from "../core/conversation/contract.ts";
import type { ConversationServices } from "../core/conversation/services.ts";
import { retireCounters } from "../core/ledger/counters.ts";
import { sleep, systemClock } from "../core/model/clock.ts";
import { sweepCalls } from "../core/pipeline/sweeps.ts";
import { chargeAll } from "../core/pipeline/uncharged.ts";
import { purgeBefore, sealPending } from "../reporting/sealing.ts";
import type { Runs } from "../runs/index.ts";
import type { RuntimeOptions } from "./options.ts";
import { openWithSecrets } from "./secret.ts";
import type { StoreClock } from "./store-clock.ts";

type TimedOptions = RuntimeOptions & { clock: StoreClock };

const sealEveryMs = 1000;
const rollCallEveryMs = 2000;
const retireEveryMs = 60_000;
const purgeEveryMs = 60 * 60 * 1000;
/** How long interrupted attempts get to record that they are unknown. */
const graceMs = 2000;

export function closingSignal(): AbortController {
  const controller = new AbortController();
  // Every waiting caller listens to it.
  setMaxListeners(0, controller.signal);
  return controller;
}

/** By the real clock, so that a runtime on a stopped test clock still closes. */
async function finishesWithin(timeoutMs: number, work: Promise<unknown>): Promise<boolean> {
  const finished = new AbortController();
  void work.then(() => finished.abort());
  await sleep(systemClock, timeoutMs, finished.signal);
  return finished.signal.aborted;
}

/** A runtime is started once and closed once. */
export class Lifecycle {
  readonly #services: ConversationServices;
  readonly #runs: Runs;
  readonly #options: TimedOptions;
  readonly #closing: AbortController;
  #starting: Promise<void> | undefined;
  #isStarted = false;
  #closed: Promise<void> | undefined;

  constructor(services: ConversationServices, runs: Runs, options: TimedOptions, closing: AbortController) {
    this.#services = services;
    this.#runs = runs;
    this.#options = options;
    this.#closing = closing;
    const { background, signer, clock, versions, leaseMs } = services;
    const { store, retentionMs } = options;
    sweepCalls(services);
    background.every(Math.min(rollCallEveryMs, leaseMs / 3), () => versions.look());
    background.every(sealEveryMs, () => sealPending(store, signer.secrets, clock.now()));
    background.every(retireEveryMs, () => retireCounters(store, clock.now()));
    background.every(purgeEveryMs, () => dropUnclaimedCompletions(services));
    if (retentionMs === undefined) return;
    background.every(purgeEveryMs, async () => {
      await purgeBefore(store, clock.now() - retentionMs, signer.secrets, clock.now(), closing.signal);
    });
  }

  readonly gate: Gate = (work) => {
    if (this.#closed) return Promise.reject(new Error("The runtime is closed."));
    if (this.#isStarted) return this.#services.background.track(work());
    if (this.#starting) return this.#starting.then(() => this.gate(work));
    return Promise.reject(new Error("The runtime has not been started. Call `await runtime.start()` first."));
  };

  start(background: boolean): Promise<void> {
    if (this.#closed) return Promise.reject(new Error("The runtime is closed. Make a new one with createRuntime()."));
    this.#starting ??= this.#start(background).catch(async (error: unknown) => {
      await this.#options.store.close().catch(this.#services.report);
      this.#starting = undefined;
      throw error;
    });
    return this.#starting;
  }

  close(timeoutMs: number): Promise<void> {
    this.#closed ??= this.#close(timeoutMs);
    return this.#closed;
  }

  async #start(inBackground: boolean): Promise<void> {
    const { signer, registry, background, discoveryThreshold, clock, local } = this.#services;
    const { store } = this.#options;
    signer.secrets = await openWithSecrets(this.#options);
    await this.#options.clock.follow(this.#services.report);
    local.newestAtStart = (await store.findCalls({ order: "newest", limit: 1 }))[0]?.id;
    await this.#services.dataKey.open(store, signer.secrets);
    await chargeAll(this.#services);
    if (registry.list().length > discoveryThreshold) await registry.search.prepare();
    await this.#runs.start({ background: inBackground });
    this.#isStarted = true;
    if (!inBackground) return;
    store.watch?.(() => background.wakeAt(clock.now()));
    await background.start();
  }

  async #close(timeoutMs: number): Promise<void> {
    const { signer, background, local, clock, report } = this.#services;
    const { store } = this.#options;
    await this.#starting?.catch(() => {});
    background.stop();
    this.#closing.abort();
    if (!this.#isStarted) return;
    const drained = this.#runs
      .close()
      .catch(report)
      .then(() => background.drained());
    if (!(await finishesWithin(timeoutMs, drained))) {
      for (const { interrupt } of local.inFlight) interrupt();
      await finishesWithin(graceMs, drained);
    }
    await sealPending(store, signer.secrets, clock.now()).catch(report);
    await store.close();
  }
}
