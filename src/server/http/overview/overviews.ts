import { pagesOfCalls } from "../../../core/audit/paging.ts";
import type { Call } from "../../../core/calls/call.ts";
import type { Kernel } from "../../../core/kernel.ts";
import { HttpProblem } from "../problem.ts";
import type { Overview } from "../wire.ts";
import { costReader } from "./costs.ts";
import { Tallies, Tally } from "./tally.ts";

const minuteMs = 60_000;
const dayMs = 1440 * minuteMs;
const bucketSizes = [1, 5, 15, 60, 360, 1440, 7 * 1440].map((minutes) => minutes * minuteMs);
const mostBuckets = 60;
const mostKept = 2000;
/** A call is stored some time after it gets its id, and its turn's answer comes later still. */
const settlingMs = 2 * minuteMs;
const countingMs = 3000;

/** What is known for good of one tenant's calls in one bucket. */
interface Bucket {
  final: Tallies;
  /** Every call up to this id is in `final` or in `open`. */
  cursor?: string;
  open: Set<string>;
}

interface Count {
  tenant: string;
  costOf: (call: Call) => Promise<number | undefined>;
  timeUp: AbortSignal;
}

/** Counts the ledger for the console's charts. A settled call is read once, however often the page is loaded. */
export class Overviews {
  readonly #kernel: Kernel;
  readonly #buckets = new Map<string, Bucket>();
  #counting: Promise<unknown> = Promise.resolve();

  constructor(kernel: Kernel) {
    this.#kernel = kernel;
  }

  read(tenant: string, period: { from?: Date; before?: Date; tool?: string }): Promise<Overview> {
    const before = period.before?.getTime() ?? this.#kernel.clock.now() + 1;
    const from = period.from?.getTime() ?? before - dayMs;
    const bucketMs = bucketSizes.find((size) => (before - from) / size <= mostBuckets + 1);
    if (from >= before || !bucketMs) {
      throw new HttpProblem("INVALID_ARGUMENT", "from must be earlier than before, by at most 60 weeks.");
    }
    // One at a time, or two requests would add the same call to a bucket.
    const overview = this.#counting.then(() => this.#overview(tenant, from, before, bucketMs, period.tool));
    this.#counting = overview.catch(() => {});
    return overview;
  }

  async #overview(tenant: string, from: number, before: number, bucketMs: number, only?: string): Promise<Overview> {
    const [start, end] = [Math.floor(from / bucketMs) * bucketMs, Math.ceil(before / bucketMs) * bucketMs];
    const count = { tenant, costOf: costReader(this.#kernel.store), timeUp: AbortSignal.timeout(countingMs) };
    const [total, period] = [new Tally(), new Tallies()];
    const buckets: Overview["buckets"] = [];
    for (let at = start; at < end; at += bucketMs) {
      const bucket = new Tally();
      for (const [tool, variants] of (await this.#tallies(count, at, bucketMs)).flatMap(({ byTool }) => [...byTool])) {
        if (only !== undefined && tool !== only) continue;
        for (const [variant, tally] of variants) {
          for (const sum of [total, bucket, period.of(tool), ...(variant ? [period.of(tool, variant)] : [])])
            sum.add(tally);
        }
      }
      const { calls, states } = bucket.figures();
      buckets.push({ at: new Date(at).toISOString(), calls, states });
    }
    const tools = [...period.byTool].map(([tool, variants]) => ({
      tool,
      ...period.of(tool).figures(),
      variants: [...variants.keys()]
        .filter(Boolean)
        .sort()
        .map((variant) => ({ variant, ...period.of(tool, variant).figures() })),
    }));
    return {
      from: new Date(start).toISOString(),
      before: new Date(end).toISOString(),
      bucketMs,
      ...(count.timeUp.aborted && { partial: true }),
      total: total.figures(),
      buckets,
      tools: tools.sort((left, right) => right.calls - left.calls),
    };
  }

  #bucket(name: string): Bucket {
    const bucket = this.#buckets.get(name) ?? { final: new Tallies(), open: new Set() };
    this.#buckets.delete(name);
    this.#buckets.set(name, bucket);
    if (this.#buckets.size > mostKept) this.#buckets.delete(this.#buckets.keys().next().value as string);
    return bucket;
  }

  async #tallies({ tenant, costOf, timeUp }: Count, at: number, bucketMs: number): Promise<Tallies[]> {
    const { store, clock } = this.#kernel;
    const bucket = this.#bucket(`${bucketMs} ${at} ${tenant}`);
    const passing = new Tallies();
    const horizon = clock.now() - settlingMs;

    async function take(call: Call, isKept: boolean): Promise<void> {
      const cost = await costOf(call);
      const isFinal = isKept && call.settledAt !== undefined && call.settledAt < horizon;
      // A model can invent any number of names.
      const tool = call.effect === undefined ? "(unknown)" : call.tool;
      (isFinal ? bucket.final : passing).of(tool, call.variant).count(call, cost);
      if (isFinal) bucket.open.delete(call.id);
      else if (isKept) bucket.open.add(call.id);
    }

    for (const call of await store.calls([...bucket.open])) await take(call, true);
    let isOld = true;
    const query = { tenant, createdFrom: at, createdBefore: at + bucketMs, cursor: bucket.cursor };
    for await (const page of pagesOfCalls(store, query, timeUp)) {
      for (const call of page) {
        isOld &&= call.createdAt < horizon;
        await take(call, isOld);
        if (isOld) bucket.cursor = call.id;
      }
    }
    return [bucket.final, passing];
  }
}
