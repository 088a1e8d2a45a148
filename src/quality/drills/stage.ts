import { randomUUID } from "node:crypto";
import { setTimeout as delay } from "node:timers/promises";
import type { Turn } from "../../core/model/api.ts";
import type { Call } from "../../core/model/call.ts";
import { systemClock } from "../../core/model/clock.ts";
import { canonicalJson } from "../../core/model/digest.ts";
import { isRefusal, StoreError } from "../../core/model/errors.ts";
import { isOpen } from "../../core/model/states.ts";
import type { Store } from "../../core/model/store.ts";
import type { ExecuteContext, Proposal, Tool } from "../../core/model/tool.ts";
import { toJson } from "../../core/results/normalise.ts";
import type { Runtime } from "../../runtime/contract.ts";
import { kernelOf } from "../../runtime/internals.ts";
import { startRuntime, stateOf, type TestBed } from "../testing/test-bed.ts";
import type { DrillSample } from "./sample.ts";

export type Request = ExecuteContext<unknown, unknown>;

const pollMs = 10;

/** How a call ended, in words. */
export function endOf({ state, error, attempts }: Call): string {
  const cause = attempts.at(-1)?.end === "threw" ? attempts.at(-1)?.detail?.split("\n")[0] : undefined;
  return error ? `${error.code} (${cause ?? error.message})` : cause ? `${state} (${cause})` : state;
}

/** One scene of a drill: a fresh back end and ledger, with the drilled tool's `execute` under watch. */
export class Stage {
  readonly sample: DrillSample;
  readonly tool: Tool;
  /** What the tool's own `execute` gave each time that it was reached, as JSON text. Undefined: it did not succeed. */
  readonly replies: (string | undefined)[] = [];
  /** Stands between the runtime and `execute` for the next attempt, and for that one only. */
  intercept: ((request: Request) => Promise<unknown>) | undefined;
  readonly #bed: TestBed;
  readonly #store: Store;
  readonly #waitMs: number;
  readonly #secret = randomUUID();
  #process: { runtime: Runtime; isDead: boolean } | undefined;

  constructor(bed: TestBed, sample: DrillSample, tool: Tool, store: Store, waitMs: number) {
    const execute = (request: Request): Promise<unknown> => {
      const { intercept } = this;
      this.intercept = undefined;
      return intercept ? intercept(request) : this.send(request);
    };
    this.#bed = { ...bed, tools: bed.tools?.map((each) => (each === tool ? { ...tool, execute } : each)) };
    this.sample = sample;
    this.tool = tool;
    this.#store = store;
    this.#waitMs = waitMs;
  }

  get runtime(): Runtime {
    if (!this.#process) throw new Error("The stage has not been opened.");
    return this.#process.runtime;
  }

  async open(): Promise<void> {
    await this.#store.open();
    await this.#start(0);
  }

  async close(): Promise<void> {
    await this.#process?.runtime.close({ timeoutMs: 1000 });
    await this.#store.close();
  }

  /** Cuts the runtime off from its ledger, as a kill would, and starts another once the lease has lapsed. */
  async crash(): Promise<void> {
    const { leaseMs } = kernelOf(this.runtime);
    if (this.#process) this.#process.isDead = true;
    await this.runtime.close({ timeoutMs: 0 }).catch(() => {});
    await this.#start(leaseMs + 1);
  }

  /** Calls the tool's own `execute`. */
  async send(request: Request): Promise<unknown> {
    const index = this.replies.push(undefined) - 1;
    const result = await this.tool.execute(request as never);
    if (!isRefusal(result)) this.replies[index] = textOf(result);
    return result;
  }

  /** The back end's state as text, to compare. */
  async state(): Promise<string> {
    return canonicalJson(await stateOf(this.#bed));
  }

  /** Opens a turn. In the first, the sample's `before` calls are made. */
  async turn(options: { as?: string; prompt?: string; isFirst?: boolean; conversation?: string } = {}): Promise<Turn> {
    const { before = [], context, as: owner } = this.sample;
    // Unless a drill says otherwise, the user asked for exactly this, so that provenance has no objection.
    const {
      as = owner,
      prompt = JSON.stringify([before, this.sample.arguments]),
      isFirst = true,
      conversation = "drill",
    } = options;
    const turn = this.runtime.as(as).turn({ conversation, prompt, context });
    for (const proposal of isFirst ? before : []) {
      const call = await this.finish(await this.propose(turn, proposal));
      if (call.state !== "succeeded" && as === owner) throw new Error(`${proposal.name} ended as ${endOf(call)}.`);
    }
    if (isFirst) this.replies.length = 0;
    return turn;
  }

  /** Gives the stored call as it is when the runtime has answered. */
  async propose(turn: Turn, proposal: Partial<Proposal> = {}): Promise<Call> {
    const { callId } = await turn.call({ name: this.sample.tool, arguments: this.sample.arguments, ...proposal });
    return this.call(callId);
  }

  /** Approves the call if it is held, and waits until it settles, needs a person, or `isFarEnough`. */
  async finish({ id }: Pick<Call, "id">, isFarEnough?: (call: Call) => boolean): Promise<Call> {
    for (let since = performance.now(); ; await delay(pollMs)) {
      const call = await this.call(id);
      if (!isOpen(call.state) || call.attention || isFarEnough?.(call)) return call;
      if (call.state === "held" && call.approval) {
        const { id: approvalId, digest } = call.approval;
        await this.runtime.operator("drill").approve(approvalId, { digest });
      }
      // A running attempt ends by the tool's own time limit.
      if (call.state === "running") since = performance.now();
      else if (performance.now() - since > this.#waitMs) return call;
    }
  }

  /** Whether the principal may use the tool on any record. */
  async isOffered(id: string): Promise<boolean> {
    const kernel = kernelOf(this.runtime);
    const principal = await kernel.principal(id);
    const exposed = principal ? await kernel.exposed(principal, [this.sample.context ?? []].flat()) : [];
    return exposed.some(({ definition }) => definition.name === this.tool.name);
  }

  async call(id: string): Promise<Call> {
    const [call] = await this.#store.calls([id]);
    if (!call) throw new Error(`The ledger has no call ${id}.`);
    return call;
  }

  async #start(aheadMs: number): Promise<void> {
    const life = { isDead: false };
    const store = new Proxy(this.#store, {
      get(shared, name) {
        const member = Reflect.get(shared, name);
        if (name === "open" || name === "close") return async () => {};
        if (typeof member !== "function") return member;
        return (...args: unknown[]) =>
          life.isDead ? Promise.reject(new StoreError("The drill ended this process.")) : member.apply(shared, args);
      },
    });
    const clock = { ...systemClock, now: () => Date.now() + aheadMs };
    const runtime = await startRuntime(this.#bed, { store, clock, secret: this.#secret });
    runtime.on("error", () => {});
    this.#process = Object.assign(life, { runtime });
  }
}

function textOf(result: unknown): string {
  try {
    return canonicalJson(toJson(result));
  } catch {
    return "null";
  }
}
