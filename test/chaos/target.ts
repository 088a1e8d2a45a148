import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { setTimeout } from "node:timers/promises";

/** "deduplicates" honours an idempotency key, "answers" can be asked, and "blind" does neither. */
export const targetKinds = ["deduplicates", "answers", "blind"] as const;
export type TargetKind = (typeof targetKinds)[number];

export interface Target {
  url: string;
  /** How often each payment was made, by its reference. This is the truth that the ledger is checked against. */
  effects: Map<string, number>;
  /** The idempotency keys, which are the calls' ids, of the requests that took effect. */
  applied: ReadonlySet<string>;
  nextRequest(): Promise<unknown>;
  close(): void;
}

/** A payment system that outlives every node. A request may land after its sender has died. */
export async function startTarget(onEffect: (reference: string) => void = () => {}): Promise<Target> {
  const effects = new Map<string, number>();
  const applied = new Set<string>();
  /** By key: the last attempt that was declared absent, and so may no longer land. */
  const fences = new Map<string, number>();

  function answer(action: string, query: URLSearchParams): string {
    const [reference, key, kind] = ["reference", "key", "kind"].map((name) => query.get(name)) as [
      string,
      string,
      string,
    ];
    const attempt = Number(query.get("attempt"));
    const fence = fences.get(key) ?? 0;
    if (action === "/ask") {
      fences.set(key, Math.max(attempt, fence));
      return applied.has(key) ? "applied" : "absent";
    }
    if (attempt <= fence) return "fenced";
    if (kind === "deduplicates" && applied.has(key)) return "applied";
    applied.add(key);
    effects.set(reference, (effects.get(reference) ?? 0) + 1);
    onEffect(reference);
    return "applied";
  }

  const server = createServer(async (request, response) => {
    const { pathname, searchParams } = new URL(request.url ?? "", "http://target");
    await setTimeout(Math.random() * 30);
    const body = answer(pathname, searchParams);
    await setTimeout(Math.random() * 30);
    response.end(body);
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    effects,
    applied,
    nextRequest: () => once(server, "request"),
    close: () => server.close().closeAllConnections(),
  };
}
