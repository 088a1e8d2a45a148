import { Counter, Gauge, Histogram, Registry } from "prom-client";
import type { Kernel } from "../../core/kernel.ts";
import type { Call } from "../../core/model/call.ts";
import type { JournalBodies } from "../../core/model/journal.ts";
import type { CallQuery } from "../../core/model/store.ts";

export interface Metrics {
  request(route: string, status: number, ms: number): void;
  expose(): Promise<Response>;
}

const quickSeconds = [0.001, 0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, 30, 120];
const humanSeconds = [5, 30, 120, 600, 3600, 4 * 3600, 24 * 3600];
/** A backlog is counted by reading it, so its gauge stops here. */
const mostCounted = 1000;

/** No label holds a principal, a tenant, or text that a model or a client chose. */
export function createMetrics(kernel: Kernel, until: AbortSignal): Metrics {
  const registry = new Registry();
  const named = (name: string, help: string, ...labelNames: string[]) => ({
    name: `countersign_${name}`,
    help,
    labelNames,
    registers: [registry],
  });

  const requests = new Histogram({
    ...named("http_request_seconds", "Time to a reply's headers.", "route", "status"),
    buckets: quickSeconds,
  });
  const settled = new Counter(named("calls_total", "Calls that this process settled.", "tool", "state", "code"));
  const held = new Counter(named("holds_total", "Calls that this process held for approval.", "tool"));
  const unknown = new Counter(named("unknown_outcomes_total", "Attempts that ended with an unknown outcome.", "tool"));
  const attempts = new Histogram({
    ...named("attempt_seconds", "Time that the target took.", "tool", "end"),
    buckets: quickSeconds,
  });
  const approvals = new Histogram({
    ...named("approval_seconds", "Time from a hold to its last signature.", "tool"),
    buckets: humanSeconds,
  });
  const tokens = new Counter(named("model_tokens_total", "Tokens in the responses that were handled.", "direction"));
  const cost = new Counter(named("model_cost_total", "Their cost, where prices were given."));
  const waiting = new Gauge(
    named("waiting_calls", `Calls in the store that wait for a person, up to ${mostCounted}.`, "on"),
  );
  const oldest = new Gauge(named("oldest_waiting_seconds", "The age of the oldest of them.", "on"));

  function count(call: Call, before: Call | undefined): void {
    const tool = call.effect === undefined ? "(unknown)" : call.tool;
    call.attempts.forEach(({ startedAt, endedAt, end }, index) => {
      if (endedAt === undefined || before?.attempts[index]?.endedAt !== undefined) return;
      attempts.observe({ tool, end: end ?? "" }, (endedAt - startedAt) / 1000);
    });
    if (call.state === before?.state) return;
    if (call.state === "held") held.inc({ tool });
    if (call.state === "unknown") unknown.inc({ tool });
    if (call.settledAt !== undefined) settled.inc({ tool, state: call.state, code: call.error?.code ?? "" });
    if (before?.state === "held" && call.state === "ready" && call.approval) {
      approvals.observe({ tool }, (kernel.clock.now() - call.approval.requestedAt) / 1000);
    }
  }

  const observers = [
    kernel.afterCommit(count),
    kernel.afterAppend(({ kind, body }) => {
      const usage = kind === "response" ? (body as JournalBodies["response"]).usage : undefined;
      if (!usage) return;
      // A client of the API states these figures, and a counter must never fall.
      const amount = (stated: number | undefined): number =>
        Number.isFinite(stated) ? Math.max(0, stated as number) : 0;
      tokens.inc({ direction: "input" }, amount(usage.inputTokens));
      tokens.inc({ direction: "output" }, amount(usage.outputTokens));
      cost.inc(amount(usage.cost));
    }),
  ];
  for (const stop of observers) until.addEventListener("abort", stop);

  async function measureBacklog(on: string, query: Omit<CallQuery, "limit">): Promise<void> {
    const calls = await kernel.store.findCalls({ ...query, limit: mostCounted });
    waiting.set({ on }, calls.length);
    oldest.set({ on }, calls[0] ? (kernel.clock.now() - calls[0].createdAt) / 1000 : 0);
  }

  return {
    request: (route, status, ms) => requests.observe({ route, status }, ms / 1000),
    async expose() {
      await measureBacklog("approver", { states: ["held"] });
      await measureBacklog("operator", { needsAttention: true });
      return new Response(await registry.metrics(), { headers: { "content-type": registry.contentType } });
    },
  };
}
