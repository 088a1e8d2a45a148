import type { Call } from "../../../core/calls/call.ts";
import type { Figures } from "../wire.ts";

function addCounts<Key>(total: Map<Key, number>, more: Iterable<[Key, number]>): void {
  for (const [key, count] of more) total.set(key, (total.get(key) ?? 0) + count);
}

/** Durations are kept to three digits, so a tally's size does not grow with its calls. */
function rounded(ms: number): number {
  return Number(Math.max(0, Math.round(ms)).toPrecision(3));
}

function sizeOf(durations: Map<number, number>): number {
  return [...durations.values()].reduce((sum, count) => sum + count, 0);
}

/** By nearest rank. */
function quantile(durations: Map<number, number>, share: number): number | null {
  let rank = Math.ceil(sizeOf(durations) * share);
  for (const [ms, count] of [...durations].sort(([left], [right]) => left - right)) {
    rank -= count;
    if (rank <= 0) return ms;
  }
  return null;
}

/** Figures on some calls, in a form that can be added up. */
export class Tally {
  #calls = 0;
  #cost: number | null = null;
  readonly #states = new Map<string, number>();
  readonly #refusals = new Map<string, number>();
  readonly #approvalMs = new Map<number, number>();
  readonly #latencyMs = new Map<number, number>();

  count({ state, error, approval, attempts }: Call, cost: number | undefined): void {
    this.#calls += 1;
    if (cost !== undefined) this.#cost = (this.#cost ?? 0) + cost;
    addCounts(this.#states, [[state, 1]]);
    if (error && (state === "denied" || state === "failed")) addCounts(this.#refusals, [[error.code, 1]]);
    const lastSignature = approval?.signatures.at(-1);
    const wasApproved = attempts.length > 0 || state === "ready";
    if (approval && lastSignature && wasApproved) {
      addCounts(this.#approvalMs, [[rounded(lastSignature.at - approval.requestedAt), 1]]);
    }
    const [startedAt, endedAt] = [attempts[0]?.startedAt, attempts.at(-1)?.endedAt];
    if (startedAt !== undefined && endedAt !== undefined)
      addCounts(this.#latencyMs, [[rounded(endedAt - startedAt), 1]]);
  }

  add(other: Tally): void {
    this.#calls += other.#calls;
    if (other.#cost !== null) this.#cost = (this.#cost ?? 0) + other.#cost;
    addCounts(this.#states, other.#states);
    addCounts(this.#refusals, other.#refusals);
    addCounts(this.#approvalMs, other.#approvalMs);
    addCounts(this.#latencyMs, other.#latencyMs);
  }

  figures(): Figures {
    return {
      calls: this.#calls,
      states: Object.fromEntries(this.#states),
      refusals: Object.fromEntries(this.#refusals),
      approvals: sizeOf(this.#approvalMs),
      medianApprovalMs: quantile(this.#approvalMs, 0.5),
      p95LatencyMs: quantile(this.#latencyMs, 0.95),
      cost: this.#cost,
    };
  }
}

/** Tallies by tool, then by variant, which is empty for none. */
export class Tallies {
  readonly byTool = new Map<string, Map<string, Tally>>();

  of(tool: string, variant = ""): Tally {
    const variants = this.byTool.get(tool) ?? new Map<string, Tally>();
    const tally = variants.get(variant) ?? new Tally();
    this.byTool.set(tool, variants.set(variant, tally));
    return tally;
  }
}
