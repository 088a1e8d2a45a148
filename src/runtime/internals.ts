import type { Identity, Kernel } from "../core/kernel.ts";
import type { Runs } from "../runs/index.ts";
import type { Actor, Runtime } from "./contract.ts";
import type { RuntimeOptions } from "./options.ts";

/** What lies behind a runtime, for the package's own upper layers. */
export interface Internals {
  kernel: Kernel;
  runs: Runs;
  /** Checks other options, and returns the step that puts their rules in force. Tools change through the kernel. */
  prepareRules(options: RuntimeOptions): () => void;
}

// Registered symbols, so that the command line understands a runtime made by another copy of this package.
export const internalsKey = Symbol.for("countersign.internals");
export const identityKey = Symbol.for("countersign.identity");

export function internalsOf(subject: Runtime | Actor): Internals {
  const internals = (subject as { [internalsKey]?: Internals })[internalsKey];
  if (!internals) throw new TypeError("Expected what createRuntime() or runtime.as() returned.");
  return internals;
}

export function kernelOf(subject: Runtime | Actor): Kernel {
  return internalsOf(subject).kernel;
}

export function identityOf(actor: Actor): Identity {
  const identity = (actor as { [identityKey]?: Identity })[identityKey];
  if (!identity) throw new TypeError("Expected what runtime.as() returned.");
  return identity;
}
