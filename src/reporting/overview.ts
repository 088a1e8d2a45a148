import { pagesOfRecords } from "../core/audit/paging.ts";
import type { Kernel } from "../core/kernel.ts";
import type { ErrorCode } from "../core/model/errors.ts";
import type { CallState } from "../core/model/states.ts";
import {
  addCounts,
  type Counts,
  figuresId,
  figuresKind,
  type Histogram,
  noCounts,
  periodsMs,
  Table,
} from "./figures.ts";
import { sealPending } from "./sealing.ts";

/** Durations are within 5%. A figure with no data is null. */
export interface Figures {
  calls: number;
  /** `repeated` counts replays. */
  states: Partial<Record<CallState, number>>;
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
  /** Busiest first. `variants` is empty for a tool that has none. */
  tools: (Figures & { tool: string; variants: (Figures & { variant: string })[] })[];
}

export interface OverviewQuery {
  /** Empty for the principals who have none. */
  tenant: string;
  from: number;
  before: number;
  tool?: string;
}

const [fiveMinutesMs, hourMs, dayMs] = periodsMs;
const mostDays = 400;
const scales = [
  { upToMs: 6 * hourMs, bucketMs: fiveMinutesMs, periodMs: fiveMinutesMs },
  { upToMs: 3 * dayMs, bucketMs: hourMs, periodMs: hourMs },
  { upToMs: 15 * dayMs, bucketMs: 6 * hourMs, periodMs: hourMs },
  { upToMs: mostDays * dayMs, bucketMs: dayMs, periodMs: dayMs },
];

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

function figuresOf(rows: readonly Counts[]): Figures {
  const counts = noCounts("");
  for (const row of rows) addCounts(counts, row);
  // A count is negative when a call moved on after retention had deleted its period.
  const states = Object.fromEntries(Object.entries(counts.states).filter(([, count]) => count > 0));
  return {
    calls: sum(states),
    states,
    refusals: counts.refusals,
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
    const variants = own.flatMap((row) =>
      row.variant === undefined ? [] : { variant: row.variant, ...figuresOf([row]) },
    );
    return {
      tool,
      ...figuresOf(own),
      variants: variants.sort((left, right) => left.variant.localeCompare(right.variant)),
    };
  });
  return tools.sort((left, right) => right.calls - left.calls || left.tool.localeCompare(right.tool));
}

/**
 * One tenant's calls in a period, which is widened to whole buckets. It reads the figures that the sealer keeps,
 * so its cost does not grow with the number of calls.
 */
export async function overviewOf(
  kernel: Pick<Kernel, "store" | "clock" | "secrets">,
  query: OverviewQuery,
): Promise<Overview> {
  const scale = scales.find(({ upToMs }) => query.before - query.from <= upToMs);
  if (!scale || query.from < 0 || query.before <= query.from) {
    throw new RangeError(`The period must start after 1970, end after it starts, and last at most ${mostDays} days.`);
  }
  const { bucketMs, periodMs } = scale;
  const from = Math.floor(query.from / bucketMs) * bucketMs;
  const before = Math.ceil(query.before / bucketMs) * bucketMs;
  await sealPending(kernel.store, kernel.secrets(), kernel.clock.now());

  const whole = new Table();
  const buckets = Array.from({ length: (before - from) / bucketMs }, () => noCounts(""));
  const cursor = figuresId(query.tenant, periodMs, from / periodMs - 1);
  const end = figuresId(query.tenant, periodMs, before / periodMs);
  for await (const page of pagesOfRecords<Counts[]>(kernel.store, { kind: figuresKind, cursor })) {
    const within = page.filter(({ id }) => id < end);
    for (const { closedAt = 0, body } of within) {
      const rows = body.filter(({ tool }) => query.tool === undefined || tool === query.tool);
      const bucket = buckets[Math.floor((closedAt - periodMs - from) / bucketMs)] as Counts;
      for (const { states } of rows) addCounts(bucket, { ...noCounts(""), states });
      whole.add(rows);
    }
    if (within.length < page.length) break;
  }
  return {
    from: new Date(from).toISOString(),
    before: new Date(before).toISOString(),
    bucketMs,
    total: figuresOf(whole.rows),
    buckets: buckets.map((counts, place) => {
      const { calls, states } = figuresOf([counts]);
      return { at: new Date(from + place * bucketMs).toISOString(), calls, states };
    }),
    tools: toolsOf(whole.rows),
  };
}
