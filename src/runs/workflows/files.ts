import type { Kernel } from "../../core/kernel.ts";
import { type FileData, isFileInfo } from "../../core/model/file.ts";
import { isRecord } from "../../core/model/json.ts";
import type { Outcome } from "../../core/model/outcome.ts";
import type { LogEntry } from "../log.ts";

/**
 * The files that a run's calls have returned. The log holds only their descriptions. They are loaded before the code
 * is given a result, because a wait in between would change the order in which parallel steps end.
 */
export class RunFiles {
  readonly #kernel: Kernel;
  readonly #files = new Map<string, FileData>();

  private constructor(kernel: Kernel) {
    this.#kernel = kernel;
  }

  static async of(kernel: Kernel, log: readonly LogEntry[]): Promise<RunFiles> {
    const files = new RunFiles(kernel);
    for (const entry of log) if (entry.kind === "done") await files.load(entry.body.outcome);
    return files;
  }

  async load(outcome: Outcome | undefined): Promise<void> {
    if (outcome?.status !== "succeeded" || !outcome.files) return;
    for (const file of await this.#kernel.files(outcome.callId)) this.#files.set(file.id, file);
  }

  /** The value with each of these files in place of its description. */
  restore(value: unknown): unknown {
    if (this.#files.size === 0) return value;
    if (isFileInfo(value)) return this.#files.get(value.id) ?? value;
    if (Array.isArray(value)) return value.map((item) => this.restore(item));
    if (!isRecord(value)) return value;
    return Object.fromEntries(Object.entries(value).map(([name, field]) => [name, this.restore(field)]));
  }
}
