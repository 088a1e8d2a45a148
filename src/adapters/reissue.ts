// The AI SDK and OpenAI Agents can pause for a call only once, before it has a result. But a queued call may be held
// after its neighbour's pause, an approved one may be held again, and an edit's replacement is held afresh. So before the
// model is asked, the adapter gives the framework such a call a second time, under a derived id. The framework pauses
// for it or records its result, and the model is shown only its own call, with that later result.
import { hash, randomBytes } from "node:crypto";
import type { Wire } from "../providers/reading.ts";

export function reissuedId(id: string): string {
  return `${id}_again_${randomBytes(4).toString("hex")}`;
}

/**
 * The id under which the framework pauses for an edit's replacement. The ledger counts that hold as shown, to its
 * editor, so only this id in the framework's history tells that the framework has paused for it too.
 */
export function replacementPauseId(id: string, replacementId: string): string {
  return `${id}_again_${hash("sha256", replacementId).slice(0, 8)}`;
}

/** The id of the model's own call, if this is the id of a reissued one. */
export function originalIdOf(id: unknown): string | undefined {
  return typeof id === "string" ? /^(.*)_again_[0-9a-f]{8}$/s.exec(id)?.[1] : undefined;
}

interface ItemFormat {
  /** The call id of a call or a result. */
  idOf(item: Wire): string | undefined;
  isResult(item: Wire): boolean;
}

/** Takes a framework's history, item by item, back to what the model itself proposed. */
export class Unreissued {
  readonly #format: ItemFormat;
  readonly #results = new Map<string | undefined, Wire>();
  readonly #places = new Map<string | undefined, number>();
  #calls = 0;

  constructor(format: ItemFormat) {
    this.#format = format;
  }

  /** The item to keep, if any. A result is a copy, whose `output` a later item may replace. */
  take(item: Wire): Wire | undefined {
    const id = this.#format.idOf(item);
    if (id === undefined) return item;
    const isResult = this.#format.isResult(item);
    const original = this.#results.get(originalIdOf(id));
    if (original && isResult) original.output = item.output;
    if (original) return undefined;
    if (isResult) return this.#results.set(id, { ...item }).get(id);
    this.#places.set(id, this.#calls++);
    return item;
  }

  /** A paused call's result comes after its neighbours', and some providers pair results with calls by position. */
  inCallOrder(results: readonly Wire[]): Wire[] {
    const placeOf = (result: Wire): number => this.#places.get(this.#format.idOf(result)) ?? this.#calls;
    return results.toSorted((left, right) => placeOf(left) - placeOf(right));
  }
}
