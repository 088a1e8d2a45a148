import type { ArchiveWrite } from "../core/model/archive.ts";
import { nameOf } from "../core/model/digest.ts";
import type { ErrorCode } from "../core/model/errors.ts";
import type { JournalBodies, Payer } from "../core/model/journal.ts";
import type { CallState } from "../core/model/states.ts";
import type { Store } from "../core/model/store.ts";
import type { CallTally, CostTally, Tally } from "../core/model/tally.ts";

export const figuresKind = "figures";

/** Figures are kept for each tenant and period of these lengths. Each length divides the next. */
export const periodsMs = [300_000, 3_600_000, 86_400_000] as const;

/** How many durations were rounded to each value. */
export type Histogram = Record<number, number>;

/** One tool's variant in one period. A "figures" record's body is a list of these. */
export interface Counts {
  tool: string;
  variant?: string;
  states: Partial<Record<CallState, number>>;
  refusals: Partial<Record<ErrorCode, number>>;
  approvals: number;
  approvalMs: Histogram;
  latencyMs: Histogram;
  cost?: number;
}

export function noCounts(tool: string, variant?: string): Counts {
  return { tool, variant, states: {}, refusals: {}, approvals: 0, approvalMs: {}, latencyMs: {} };
}

function add<Key extends string | number>(counts: Partial<Record<Key, number>>, key: Key, amount: number): void {
  counts[key] = (counts[key] ?? 0) + amount;
}

export function addCounts(total: Counts, more: Counts): void {
  for (const field of ["states", "refusals", "approvalMs", "latencyMs"] as const) {
    for (const [key, amount] of Object.entries(more[field])) add<string>(total[field], key, amount);
  }
  total.approvals += more.approvals;
  if (more.cost !== undefined) total.cost = (total.cost ?? 0) + more.cost;
}

/** Counts by tool and variant. */
export class Table {
  readonly #rows = new Map<string, Counts>();

  row(tool: string, variant: string | undefined): Counts {
    const key = variant === undefined ? tool : `${tool}\0${variant}`;
    const row = this.#rows.get(key) ?? noCounts(tool, variant);
    this.#rows.set(key, row);
    return row;
  }

  add(rows: readonly Counts[]): void {
    for (const counts of rows) addCounts(this.row(counts.tool, counts.variant), counts);
  }

  get rows(): Counts[] {
    return [...this.#rows.values()];
  }
}

/** Within 5%, or half a millisecond, in 35 steps for each power of ten. */
function rounded(durationMs: number): number {
  const unit = 10 ** Math.floor(Math.log10(Math.max(durationMs, 10)) - 1);
  const step = unit * (durationMs < 20 * unit ? 1 : durationMs < 50 * unit ? 2 : 5);
  return Math.max(0, Math.round(durationMs / step) * step);
}

function countCall(counts: Counts, { from, to, code, fromCode, latencyMs, approvalMs }: CallTally): void {
  if (from) add(counts.states, from, -1);
  add(counts.states, to, 1);
  if (to === "held") counts.approvals += 1;
  if (code) add(counts.refusals, code, 1);
  if (fromCode) add(counts.refusals, fromCode, -1);
  if (latencyMs !== undefined) add(counts.latencyMs, rounded(latencyMs), 1);
  if (approvalMs !== undefined) add(counts.approvalMs, rounded(approvalMs), 1);
}

/** A response's cost is shared by the calls that it proposed. With none, it counts for no tool. */
async function payersOf(store: Store, { stream, turnKey, response, payers }: CostTally): Promise<Payer[]> {
  if (payers) return payers;
  const calls = await store.findCalls({ stream, turnKey, response, limit: 1000 });
  if (calls.length > 0)
    return calls.map(({ tenant, tool, effect, variant }) => ({ tenant, tool: effect ? tool : "", variant }));
  const turns = await store.entries<JournalBodies["turn"]>({ stream, kinds: ["turn"], limit: 1 });
  return turns.map(({ body }) => ({ tenant: body.tenant, tool: "" }));
}

/** Sorts by time among one tenant's periods of one length. */
export function figuresId(tenant: string, periodMs: number, period: number): string {
  return `${nameOf(tenant, periodMs)}:${String(period).padStart(9, "0")}`;
}

/** By tenant, then by the number of the shortest period. */
async function tabulate(store: Store, tallies: readonly Tally[]): Promise<Map<string, Map<number, Table>>> {
  const tenants = new Map<string, Map<number, Table>>();
  function tableFor(tenant: string, at: number): Table {
    const periods = tenants.get(tenant) ?? new Map<number, Table>();
    const period = Math.floor(at / periodsMs[0]);
    const table = periods.get(period) ?? new Table();
    tenants.set(tenant, periods.set(period, table));
    return table;
  }
  async function countCost(tally: CostTally): Promise<void> {
    const payers = await payersOf(store, tally);
    for (const { tenant, tool, variant } of payers) {
      const counts = tableFor(tenant, tally.at).row(tool, variant);
      counts.cost = (counts.cost ?? 0) + tally.cost / payers.length;
    }
  }
  const costs: CostTally[] = [];
  for (const tally of tallies) {
    if ("cost" in tally) costs.push(tally);
    else countCall(tableFor(tally.tenant, tally.at).row(tally.tool, tally.variant), tally);
  }
  await Promise.all(costs.map(countCost));
  return tenants;
}

/** The writes that add these tallies to the stored figures. */
export async function foldTallies(store: Store, tallies: readonly Tally[]): Promise<ArchiveWrite[]> {
  const touched = new Map<string, { closedAt: number; table: Table }>();
  for (const [tenant, periods] of await tabulate(store, tallies)) {
    for (const [shortest, { rows }] of periods) {
      for (const periodMs of periodsMs) {
        const period = Math.floor((shortest * periodsMs[0]) / periodMs);
        const id = figuresId(tenant, periodMs, period);
        const figures = touched.get(id) ?? { closedAt: (period + 1) * periodMs, table: new Table() };
        figures.table.add(rows);
        touched.set(id, figures);
      }
    }
  }
  return Promise.all(
    [...touched].map(async ([id, { closedAt, table }]): Promise<ArchiveWrite> => {
      const stored = await store.record<Counts[]>(figuresKind, id);
      table.add(stored?.body ?? []);
      const version = (stored?.version ?? 0) + 1;
      return { type: "put", record: { kind: figuresKind, id, version, closedAt, body: table.rows } };
    }),
  );
}
