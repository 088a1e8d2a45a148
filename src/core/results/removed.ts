import type { Alteration } from "../model/alteration.ts";
import type { Json, JsonObject } from "../model/json.ts";
import { summarise } from "./alterations.ts";
import { freeKey } from "./normalise.ts";
import { pathBelow } from "./paths.ts";
import { redacted } from "./secrets.ts";
import { finderOf, replaceSpans, type Span } from "./spans.ts";

/** Values that were taken out of results, so that they can be taken out of whatever they were copied into. */
export class Removed {
  readonly #standIns = new Map<string, string>();
  #find: ((text: string) => Span[]) | undefined;

  get isEmpty(): boolean {
    return this.#standIns.size === 0;
  }

  get pairs(): [value: string, standIn: string][] {
    return [...this.#standIns];
  }

  add(pairs: Iterable<[value: string, standIn: string]>): void {
    for (const [value, standIn] of pairs) {
      const wellFormed = value.toWellFormed();
      const bare = wellFormed.replace(/^(?:Bearer|Basic) /, "");
      for (const spelling of [value, bare, JSON.stringify(value).slice(1, -1), encodeURIComponent(wellFormed)]) {
        this.#standIns.set(spelling, standIn);
      }
    }
    this.#find = undefined;
  }

  /** The value itself, if it holds none of them. */
  hide(value: Json): { value: Json; altered: Alteration[] } {
    if (this.isEmpty) return { value, altered: [] };
    this.#find ??= finderOf(this.#standIns.keys());
    const find = this.#find;
    const altered: Alteration[] = [];
    const inText = (text: string, path: string): string =>
      replaceSpans(text, find(text), (found) => {
        const standIn = this.#standIns.get(found) ?? redacted;
        altered.push({ path, kind: standIn === redacted ? "secret" : "mask" });
        return standIn;
      });
    const visit = (each: Json, path: string): Json => {
      if (typeof each === "string" || typeof each === "number") {
        const hidden = inText(String(each), path);
        return hidden === String(each) ? each : hidden;
      }
      if (typeof each !== "object" || each === null) return each;
      if (Array.isArray(each)) return each.map((item, index) => visit(item, pathBelow(path, index)));
      const copy: JsonObject = {};
      for (const [key, field] of Object.entries(each)) {
        const shown = freeKey(copy, inText(key, path));
        copy[shown] = visit(field, pathBelow(path, shown));
      }
      return copy;
    };
    const hidden = visit(value, "");
    return { value: altered.length > 0 ? hidden : value, altered: summarise(altered) };
  }
}
