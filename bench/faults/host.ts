import { type ChildProcess, fork } from "node:child_process";
import type { Pause, Setting } from "./application.ts";
import type { Order } from "./worker.ts";

export interface Report {
  pauses: Pause[];
  /** What the framework threw, or that the process ended. */
  error?: string;
}

const orderTimeoutMs = 120_000;

/** Runs one application in a process of its own, and starts it again after a kill. */
export class Host {
  readonly #arguments: string[];
  readonly #waiting = new Map<number, (report: Report) => void>();
  #process: ChildProcess | undefined;
  #orders = 0;

  constructor(loop: string, mode: "alone" | "adapter") {
    this.#arguments = [loop, mode];
  }

  send(setting: Setting, order: Order): Promise<Report> {
    this.#process ??= this.#fork();
    const id = ++this.#orders;
    this.#process.send({ id, setting, order });
    const watchdog = setTimeout(() => this.kill(), orderTimeoutMs);
    return new Promise<Report>((resolve) => this.#waiting.set(id, resolve)).finally(() => {
      clearTimeout(watchdog);
      this.#waiting.delete(id);
    });
  }

  kill(): void {
    this.#process?.removeAllListeners().kill("SIGKILL");
    this.#process = undefined;
    for (const resolve of this.#waiting.values()) resolve({ pauses: [], error: "The process ended." });
  }

  #fork(): ChildProcess {
    return fork(new URL("worker.ts", import.meta.url), this.#arguments)
      .on("message", ({ id, ...report }: Report & { id: number }) => this.#waiting.get(id)?.(report))
      .on("exit", () => this.kill());
  }
}
