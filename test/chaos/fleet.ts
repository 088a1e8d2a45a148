import { type ChildProcess, fork } from "node:child_process";
import { once } from "node:events";
import { setTimeout } from "node:timers/promises";
import type { Decision } from "../../src/core/model/api.ts";
import type { Outcome } from "../../src/core/model/outcome.ts";
import type { Proposal } from "../../src/core/model/tool.ts";
import { type Bundle, bundleNode } from "./bundle.ts";

export const secret = "the secret of a fleet that exists to be killed";

export interface NodeSettings {
  store: string;
  target: string;
  secret: string;
  leaseMs: number;
  /** A budget for each `purse`. */
  limit?: number;
}

export type Propose = {
  type: "propose";
  principal: string;
  turn: { conversation: string; id: string };
  proposal: Proposal;
  /** The caller's own idempotency key. */
  key?: string;
};
export type Approve = { type: "approve"; principal: string; id: string; digest: string };
export type Request = Propose | Approve;
type ResultOf<Asked> = Asked extends Propose ? Outcome : Decision;

interface Node {
  child: ChildProcess;
  ready: boolean;
  waiting: Map<number, (result: unknown) => void>;
}

const storeWasDown = 75;

/** Such an answer tells the client to ask again. */
function isOutage(result: Outcome | Decision): boolean {
  if ("safeToRepeat" in result) return true;
  return "error" in result && result.error.retryable && ["UNAVAILABLE", "CANCELLED"].includes(result.error.code);
}

export function pick<Item>(items: readonly Item[]): Item {
  return items[Math.floor(Math.random() * items.length)] as Item;
}

/** Real processes on one store. One that ends is replaced. */
export class Fleet {
  /** What no kill or outage explains: a node that died by itself, or an error that is not the store's. */
  readonly surprises = new Set<string>();
  readonly #bundle: Bundle;
  readonly #settings: NodeSettings;
  readonly #nodes = new Set<Node>();
  #serial = 0;
  #stopped = false;

  static async start(size: number, settings: Omit<NodeSettings, "secret">): Promise<Fleet> {
    return new Fleet(await bundleNode(), size, settings);
  }

  private constructor(bundle: Bundle, size: number, settings: Omit<NodeSettings, "secret">) {
    this.#bundle = bundle;
    this.#settings = { ...settings, secret };
    for (let count = 0; count < size; count++) this.#spawn();
  }

  #spawn(): void {
    const child = fork(this.#bundle.program, {
      execArgv: ["--no-warnings"],
      env: { ...process.env, CHAOS_NODE: JSON.stringify(this.#settings) },
    });
    const node: Node = { child, ready: false, waiting: new Map() };
    this.#nodes.add(node);
    child.on("message", (message: { ready?: true; serial?: number; result?: unknown; reported?: string }) => {
      if (message.ready && !child.killed) node.ready = true;
      if (message.reported && !message.reported.startsWith("StoreError")) this.surprises.add(message.reported);
      node.waiting.get(message.serial ?? 0)?.(message.result);
      node.waiting.delete(message.serial ?? 0);
    });
    child.on("exit", (code, signal) => {
      this.#nodes.delete(node);
      for (const resolve of node.waiting.values()) resolve(undefined);
      if (!child.killed && code !== storeWasDown) this.surprises.add(`A node ended by itself (${code ?? signal}).`);
      if (!this.#stopped) this.#spawn();
    });
  }

  /** The nodes that are up, once there are `count` of them. */
  async up(count = 1): Promise<Node[]> {
    for (; ; await setTimeout(20)) {
      if (this.#stopped || this.surprises.size > 0)
        throw new Error(["The fleet has stopped.", ...this.surprises].join("\n"));
      const ready = [...this.#nodes].filter((node) => node.ready);
      if (ready.length >= count) return ready;
    }
  }

  /** Undefined if the node died, so that the client cannot tell what happened. */
  ask<Asked extends Request>(node: Node, request: Asked): Promise<ResultOf<Asked> | undefined> {
    const serial = ++this.#serial;
    return new Promise((resolve) => {
      node.waiting.set(serial, resolve as (result: unknown) => void);
      node.child.send({ serial, request }, (error) => error && resolve(undefined));
    });
  }

  /** What an impatient client does: it sends the same request to any node until one takes it. Every answer is `heard`. */
  async insist<Asked extends Request>(request: Asked, heard: ResultOf<Asked>[] = []): Promise<ResultOf<Asked>> {
    for (; ; await setTimeout(Math.random() * 100)) {
      const result = await this.ask(pick(await this.up()), request);
      if (result) heard.push(result);
      if (result && !isOutage(result)) return result;
    }
  }

  /** Resolves to the number of requests that it had in hand. */
  async kill(node: Node): Promise<number> {
    if (!this.#nodes.has(node)) return 0;
    const inHand = node.waiting.size;
    node.ready = false;
    await Promise.all([once(node.child, "exit"), node.child.kill("SIGKILL")]);
    return inHand;
  }

  async stop(): Promise<void> {
    this.#stopped = true;
    await Promise.all([...this.#nodes].map((node) => this.kill(node)));
    this.#bundle.remove();
  }
}
