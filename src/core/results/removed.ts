import type { Alteration } from "../model/alteration.ts";
import type { Json, JsonObject } from "../model/json.ts";
import { summarise } from "./alterations.ts";
import { isJsonText } from "./json-text.ts";
import { freeKey } from "./normalise.ts";
import { pathBelow } from "./paths.ts";
import { isInQuantity } from "./quantities.ts";
import { kindOfName } from "./secret-names.ts";
import { redacted } from "./secrets.ts";
import { fieldsInJsonText, keyName, type ShownField } from "./shown-fields.ts";
import { finderOf, replaceSpans, type Span } from "./spans.ts";

/** Other data can equal a value of this length by chance. */
const longestShort = 8;
/** A card's security code. Anything shorter is hidden only under its own name. */
const shortestFollowed = 3;

type Finder = (text: string) => Span[];
type Mark = (standIn: string) => void;

/**
 * Values that were taken out of results, so that they can be taken out of whatever they were copied into. A long value
 * goes wherever it appears. So does a short one, except in a date, an amount, or a field that its result showed.
 */
export class Removed {
  readonly #standIns = new Map<string, string>();
  /** What the results showed for each of their texts, under each name that it had. */
  readonly #shown = new Map<string, Map<string, string>>();
  /** Values that a mask or a tool's `hide` took out. Unlike a password, such a value may itself be an amount. */
  readonly #declared = new Set<string>();
  #finders: { followed: Finder; plain: Finder } | undefined;

  get isEmpty(): boolean {
    return this.#standIns.size === 0;
  }

  get pairs(): [value: string, standIn: string][] {
    return [...this.#standIns];
  }

  /** `fields` are those of the result that the values were taken out of. */
  add(pairs: Iterable<[value: string, standIn: string]>, fields: Iterable<ShownField>): void {
    const added = new Set<string>();
    for (const [value, standIn] of pairs) {
      if (!this.#standIns.has(value)) added.add(value);
      if (standIn !== redacted) this.#declared.add(value);
      const wellFormed = value.toWellFormed();
      const bare = wellFormed.replace(/^(?:Bearer|Basic) /, "");
      for (const spelling of [value, bare, JSON.stringify(value).slice(1, -1), encodeURIComponent(wellFormed)]) {
        this.#standIns.set(spelling, standIn);
      }
    }
    for (const { name, text, shown } of fields) {
      if (shown === redacted && added.has(text) && !kindOfName(name)) this.#declared.add(text);
      this.#remember(name, text, shown);
      this.#remember(name, shown, shown);
    }
    this.#finders = undefined;
  }

  /** The value itself, if it holds none of them. */
  hide(value: Json): { value: Json; altered: Alteration[] } {
    if (this.isEmpty) return { value, altered: [] };
    const altered: Alteration[] = [];
    const inField = (name: string, text: string, path: string): string =>
      this.#inField(name, text, (standIn) => altered.push({ path, kind: standIn === redacted ? "secret" : "mask" }));
    const visit = (each: Json, name: string, path: string): Json => {
      if (typeof each === "string" || typeof each === "number") {
        const hidden = inField(name, String(each), path);
        return hidden === String(each) ? each : hidden;
      }
      if (typeof each !== "object" || each === null) return each;
      if (Array.isArray(each)) return each.map((item, index) => visit(item, name, pathBelow(path, index)));
      const copy: JsonObject = {};
      for (const [key, field] of Object.entries(each)) {
        const shown = freeKey(copy, inField(keyName, key, path));
        copy[shown] = visit(field, key, pathBelow(path, shown));
      }
      return copy;
    };
    const hidden = visit(value, "", "");
    return { value: altered.length > 0 ? hidden : value, altered: summarise(altered) };
  }

  /** A step is found in a stored log by its hidden name, so this rule weighs no context and must not change. */
  hideInStepName(name: string): string {
    return this.#replace(name, this.#find.plain(name), () => {});
  }

  get #find(): { followed: Finder; plain: Finder } {
    const values = this.#standIns;
    this.#finders ??= { followed: finderOf(values.keys(), shortestFollowed), plain: finderOf(values.keys()) };
    return this.#finders;
  }

  /** Where results disagree about a field, the one that hid something wins. */
  #remember(name: string, text: string, shown: string): void {
    const byName = this.#shown.get(text) ?? new Map<string, string>();
    if (shown !== text || !byName.has(name)) this.#shown.set(text, byName.set(name, shown));
  }

  /** A text that was passed on whole is known under any name, unless it is a removed value and only its name can tell. */
  #shownBefore(name: string, text: string): string | undefined {
    const byName = this.#shown.get(text);
    if (!byName || byName.has(name) || this.#standIns.has(text)) return byName?.get(name);
    for (const shown of byName.values()) if (shown !== text) return shown;
    return text;
  }

  #inField(name: string, text: string, mark: Mark): string {
    const shown = this.#shownBefore(name, text);
    if (shown !== undefined) {
      if (shown !== text) for (const standIn of this.#standInsFor(text)) mark(standIn);
      return this.#withoutLong(shown, mark);
    }
    if (isJsonText(text) && !this.#standIns.has(text))
      return this.#withoutLong(this.#inJsonText(name, text, mark), mark);
    const copies = this.#find.followed(text).filter((span) => !this.#isChance(name, text, span));
    return this.#replace(text, copies, mark);
  }

  #inJsonText(outerName: string, whole: string, mark: Mark): string {
    const pieces: string[] = [];
    let at = 0;
    for (const { start, end, name, text } of fieldsInJsonText(whole, outerName)) {
      const hidden = this.#inField(name, text, mark);
      if (hidden === text) continue;
      pieces.push(whole.slice(at, start), JSON.stringify(hidden));
      at = end;
    }
    return pieces.join("") + whole.slice(at);
  }

  #isChance(name: string, text: string, span: Span): boolean {
    if (isLong(span)) return false;
    const mayBeAmount = this.#declared.has(text.slice(span.start, span.end));
    return isInQuantity("date", name, text, span) || (!mayBeAmount && isInQuantity("amount", name, text, span));
  }

  #standInsFor(text: string): string[] {
    const found = this.#find.followed(text).map(({ start, end }) => text.slice(start, end));
    return (found.length > 0 ? found : [text]).map((value) => this.#standIns.get(value) ?? redacted);
  }

  #withoutLong(text: string, mark: Mark): string {
    return this.#replace(text, this.#find.followed(text).filter(isLong), mark);
  }

  #replace(text: string, spans: Span[], mark: Mark): string {
    return replaceSpans(text, spans, (found) => {
      const standIn = this.#standIns.get(found) ?? redacted;
      mark(standIn);
      return standIn;
    });
  }
}

function isLong({ start, end }: Span): boolean {
  return end - start > longestShort;
}
