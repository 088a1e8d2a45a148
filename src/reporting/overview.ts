import type { Kernel } from "../core/kernel.ts";
import type { ErrorCode } from "../core/model/errors.ts";
import type { CallState } from "../core/model/states.ts";
import type { Store } from "../core/model/store.ts";
import { bucketsOf, periodsIn, type Span } from "./buckets.ts";
import { addCounts, type Counts, figuresId, figuresKind, type Histogram, noCounts, Table } from "./figures.ts";
import { sealPending } from "./sealing.ts";

/** Durations are within 5%. A figure with no data is null. */
export interface Figures {
  calls: number;
  /** `repeated` counts replays. */
  states: Partial<Record<CallState, number>>;
  /** The calls that are now `denied` or `failed`, by their code. */
  refusals: Partial<Record<ErrorCode, number>>;
  approvals: number;
  medianApprovalMs: number | null;
  p95LatencyMs: number | null;
  cost: number | null;
}

export interface Overview {
  from: string;
  before: string;
  bucketMs: number;
  total: Figures;
  /** Every bucket, oldest first, empty ones included. */
  buckets: { at: string; calls: number; states: Figures["states"] }[];
  /** Busiest first. `variants` is empty for a tool that has none. Calls made with no variant have the name "". */
  tools: (Figures & { tool: string; variants: (Figures & { variant: string })[] })[];
  /** The rest of `total`: calls to tools that do not exist, and the cost of responses that proposed none. */
  other: Figures;
}

export interface OverviewQuery {
  /** Empty for the principals who have none. */
  tenant: string;
  from: number;
  before: number;
  tool?: string;
  /** Whose hours and midnights the buckets follow. Default: UTC. */
  timeZone?: string;
}

function sum(amounts: object): number {
  return Object.values(amounts).reduce((total, amount) => total + amount, 0);
}

function percentile(histogram: Histogram, share: number): number | null {
  let rank = Math.ceil(share * sum(histogram));
  for (const [value, count] of Object.entries(histogram).sort(([left], [right]) => Number(left) - Number(right))) {
    rank -= count;
    if (rank <= 0) return Number(value);
  }
  return null;
}

/** A count is negative when a call moved on after retention had deleted its period. */
function aboveZero<Key extends string>(counts: Partial<Record<Key, number>>): Partial<Record<Key, number>> {
  return Object.fromEntries(Object.entries(counts).filter(([, count]) => Number(count) > 0)) as typeof counts;
}

function figuresOf(rows: readonly Counts[]): Figures {
  const counts = noCounts("");
  for (const row of rows) addCounts(counts, row);
  const states = aboveZero(counts.states);
  return {
    calls: sum(states),
    states,
    refusals: aboveZero(counts.refusals),
    approvals: counts.approvals,
    medianApprovalMs: percentile(counts.approvalMs, 0.5),
    p95LatencyMs: percentile(counts.latencyMs, 0.95),
    cost: counts.cost ?? null,
  };
}

function toolsOf(rows: readonly Counts[]): Overview["tools"] {
  const byTool = new Map<string, Counts[]>();
  for (const row of rows) if (row.tool) byTool.set(row.tool, [...(byTool.get(row.tool) ?? []), row]);
  const tools = [...byTool].map(([tool, own]) => {
    const varies = own.some(({ variant }) => variant !== undefined);
    const variants = varies ? own.map((row) => ({ variant: row.variant ?? "", ...figuresOf([row]) })) : [];
    return {
      tool,
      ...figuresOf(own),
      variants: variants.sort((left, right) => left.variant.localeCompare(right.variant)),
    };
  });
  return tools.sort((left, right) => right.calls - left.calls || left.tool.localeCompare(right.tool));
}

async function countsIn(store: Store, { tenant, tool }: OverviewQuery, span: Span): Promise<Counts[]> {
  const table = new Table();
  for (const { periodMs, first, count } of periodsIn(span)) {
    const [cursor, end] = [figuresId(tenant, periodMs, first - 1), figuresId(tenant, periodMs, first + count)];
    for (const { id, body } of await store.findRecords<Counts[]>({ kind: figuresKind, cursor, limit: count })) {
      if (id < end) table.add(body.filter((row) => tool === undefined || row.tool === tool));
    }
  }
  return table.rows;
}

/**
 * The calls that one tenant made in a period, which is widened to whole five minutes, by their present states.
 * It reads the figures that the sealer keeps, so its cost does not grow with the number of calls.
 */
export async function overviewOf(
  kernel: Pick<Kernel, "store" | "clock" | "secrets">,
  query: OverviewQuery,
): Promise<Overview> {
  const { bucketMs, spans } = bucketsOf(query, query.timeZone ?? "UTC");
  await sealPending(kernel.store, kernel.secrets(), kernel.clock.now());
  const whole = new Table();
  const buckets: Overview["buckets"] = [];
  for (const span of spans) {
    const rows = await countsIn(kernel.store, query, span);
    const { calls, states } = figuresOf(rows);
    whole.add(rows);
    buckets.push({ at: new Date(span.from).toISOString(), calls, states });
  }
  return {
    from: new Date(spans[0]?.from ?? query.from).toISOString(),
    before: new Date(spans.at(-1)?.before ?? query.before).toISOString(),
    bucketMs,
    total: figuresOf(whole.rows),
    buckets,
    tools: toolsOf(whole.rows),
    other: figuresOf(whole.rows.filter(({ tool }) => tool === "")),
  };
}
