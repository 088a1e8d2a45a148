import { approvalOf, outcomeOf, viewOf } from "../core/access/views.ts";
import type { RuntimeEvents } from "../core/model/api.ts";
import { type Call, noticeIn } from "../core/model/call.ts";
import { isOpen } from "../core/model/states.ts";

type Listeners = { [Name in keyof RuntimeEvents]: Set<(event: RuntimeEvents[Name]) => unknown> };

/** Tells the host what has happened. A listener gets copies, and can neither change nor fail a decision. */
export class Events {
  readonly #listeners: Listeners = {
    held: new Set(),
    awaiting: new Set(),
    settled: new Set(),
    unknown: new Set(),
    attention: new Set(),
    error: new Set(),
  };

  on<Name extends keyof RuntimeEvents>(name: Name, listener: (event: RuntimeEvents[Name]) => unknown): () => void {
    if (!Object.hasOwn(this.#listeners, name)) {
      throw new TypeError(`There is no event "${name}". Use one of ${Object.keys(this.#listeners).join(", ")}.`);
    }
    this.#listeners[name].add(listener);
    return () => void this.#listeners[name].delete(listener);
  }

  /** With no listener it becomes a process warning, so that a failing store is never silent. */
  readonly report = (error: unknown): void => {
    if (this.#listeners.error.size === 0) warn(error);
    for (const listener of this.#listeners.error) (async () => listener(error))().catch(warn);
  };

  readonly observe = (call: Call, before: Call | undefined): void => {
    const view = (): RuntimeEvents["unknown"] => ({ call: viewOf(call, "owner") });
    if (call.attention && call.attention !== before?.attention) this.#emit("attention", view);
    const why = noticeIn(call, before);
    if (why && call.state === "held")
      this.#emit("awaiting", () => ({ ...view(), approval: approvalOf(call, call.approval), why }));
    if (call.state === before?.state) return;
    const { approval } = call;
    if (call.state === "held" && approval)
      this.#emit("held", () => ({ ...view(), approval: approvalOf(call, approval) }));
    else if (call.state === "unknown" && !before?.doubt) this.#emit("unknown", view);
    else if (!isOpen(call.state) && !call.repeatOf && !call.replacedBy)
      this.#emit("settled", () => ({ ...view(), outcome: outcomeOf(call) }));
  };

  #emit<Name extends keyof RuntimeEvents>(name: Name, event: () => RuntimeEvents[Name]): void {
    for (const listener of this.#listeners[name]) (async () => listener(structuredClone(event())))().catch(this.report);
  }
}

function warn(error: unknown): void {
  process.emitWarning(error instanceof Error ? error.message : String(error), "CountersignWarning");
}
