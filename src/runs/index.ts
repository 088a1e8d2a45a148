import type { Gate, Identity, Kernel } from "../core/kernel.ts";
import type { ClientSpan } from "../core/model/client-span.ts";
import type { Principal } from "../core/model/principal.ts";
import { cancelRunsOf, runActor } from "./actor.ts";
import type { Agent } from "./agents/definition.ts";
import type { RunActor, Runnable } from "./api.ts";
import { wakeForPerson } from "./calls.ts";
import { collectDefinitions, describeRunnable, mayRun } from "./definitions.ts";
import type { Engine } from "./engine.ts";
import { Runner } from "./runner.ts";
import type { PassObserver } from "./worker.ts";
import { offerAsTools } from "./workflows/as-tool.ts";
import type { Workflow } from "./workflows/definition.ts";
import { wakeAfterOperator } from "./workflows/unwind.ts";

export type { RunActor } from "./api.ts";

export interface RunOptions {
  agents?: readonly Agent[];
  workflows?: readonly Workflow[];
  /** Decides where and when runs advance: `temporal()` of "countersign/temporal". Default: the embedded engine. */
  engine?: Engine;
}

export interface Runs {
  /** Each use goes through `gate`. */
  actor(identity: Identity, gate: Gate): RunActor;
  /** What a principal with these roles may run. */
  openTo(principal: Principal): Runnable[];
  /** Cancels the open runs of an API key or OAuth client. It checks no rights. */
  cancelFor(span: ClientSpan, reason: string): Promise<void>;
  /** Call it once the store is open, and before background work begins. */
  start(options: { background: boolean }): Promise<void>;
  /** Call it after `kernel.closing` has aborted, and before the store closes. */
  close(): Promise<void>;
  /** Returns a function that stops it. */
  observePasses(observe: PassObserver): () => void;
}

/** Throws `DefinitionError`. */
export function createRuns(kernel: Kernel, { agents, workflows, engine }: RunOptions): Runs {
  const definitions = collectDefinitions(agents, workflows);
  const runner = new Runner(kernel, definitions, engine);
  offerAsTools(kernel, definitions);
  kernel.beforeCommit((call, before) => wakeForPerson(kernel, call, before));
  kernel.beforeCommit((call, before) => wakeAfterOperator(kernel, call, before));
  return {
    actor: (identity, gate) => runActor(runner, identity, gate),
    openTo: (principal) => [...definitions.values()].filter((each) => mayRun(each, principal)).map(describeRunnable),
    cancelFor: (span, reason) => cancelRunsOf(runner, span, reason),
    start: ({ background }) => runner.start(background),
    close: () => runner.close(),
    observePasses: (observe) => runner.observePasses(observe),
  };
}
