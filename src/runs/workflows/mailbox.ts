import { DefinitionError } from "../../core/model/errors.ts";
import type { Json } from "../../core/model/json.ts";
import type { Schema } from "../../core/model/tool.ts";
import { type CompiledSchema, compileSchema } from "../../core/tools/schema.ts";
import type { Lease } from "../lease.ts";
import { type LogEntry, readLog } from "../log.ts";
import { isoTime } from "../record.ts";
import { describeIssues } from "../values.ts";
import type { StepPlan } from "./replay.ts";

export interface EventOptions {
  event?: string;
  schema?: Schema;
  timeoutMs?: number;
}

/** The events that a run has been sent. Each is taken by at most one step. */
export class Mailbox {
  readonly #lease: Lease;
  readonly #taken = new Set<number>();

  constructor(lease: Lease, log: readonly LogEntry[]) {
    this.#lease = lease;
    for (const entry of log)
      if (entry.kind === "done" && entry.body.took !== undefined) this.#taken.add(entry.body.took);
  }

  receiver(step: string, { event: name = step, schema, timeoutMs }: EventOptions): StepPlan["attempt"] {
    const compiled = schema && compile(step, schema);
    return async (startedAt) => {
      const { kernel, body } = this.#lease;
      const deadline = timeoutMs === undefined ? undefined : startedAt + timeoutMs;
      const isLate = (at: number): boolean => deadline !== undefined && at > deadline;
      const now = kernel.clock.now();
      let ignored: string | undefined;
      for (const { sequence, at, body: event } of await readLog(kernel, body.log, { kinds: ["event"] })) {
        if (event.name !== name || isLate(at) || this.#taken.has(sequence)) continue;
        const result = compiled ? await compiled.validate(event.payload) : { value: event.payload };
        if ("issues" in result) ignored = describeIssues(result.issues);
        // Another step may have taken it during the validation.
        else if (!this.#taken.has(sequence)) {
          this.#taken.add(sequence);
          return { output: result.value as Json, took: sequence };
        }
      }
      if (deadline !== undefined && now >= deadline) return {};
      const until = deadline === undefined ? undefined : isoTime(deadline);
      return { waitingFor: [{ type: "event", name, step, until, ignored }], wakeAt: deadline };
    };
  }
}

function compile(step: string, schema: Schema): CompiledSchema {
  try {
    return compileSchema(schema, "output");
  } catch (cause) {
    throw new DefinitionError(`The step "${step}" has no usable schema. ${(cause as Error).message}`, { cause });
  }
}
