import type { Alteration, SecretRules } from "../model/alteration.ts";
import type { Json, JsonObject } from "../model/json.ts";
import { isJsonText, scalarsIn } from "./json-text.ts";
import { applyMask, checkMasks, type Mask } from "./masks.ts";
import { freeKey } from "./normalise.ts";
import { isReached, pathBelow, pathsOf, type Rests, stepInto } from "./paths.ts";
import { nameCue } from "./secret-names.ts";
import { opensPrivateKey } from "./secret-shapes.ts";
import { isLongAndRandom } from "./secret-values.ts";
import { findSecrets, type IsLinked, isSecretField, linkedIn, redacted } from "./secrets.ts";
import { finderOf, replaceSpans, type Span } from "./spans.ts";

export interface CleanOptions {
  /** Values known to be secret, such as an attempt's credentials. They go wherever they appear, whatever `rules` say. */
  secrets?: readonly string[];
  masks?: readonly Mask[];
  rules?: SecretRules;
}

export interface Cleaned {
  value: Json;
  altered: Alteration[];
  /** Each secret and masked value, with what took its place. It never holds one of the known `secrets`. */
  removed: Map<string, string>;
}

/** Where the walk is. `name` is the name that the value goes by. */
interface Place {
  path: string;
  name: string;
  keep: Rests;
  hide: Rests;
  /** How many strings of JSON text it is inside. */
  nesting: number;
}

const deepestNesting = 4;

/** The forms in which a target is likely to echo a secret. */
function spellingsOf(secret: string): string[] {
  const bare = secret.replace(/^(?:Bearer|Basic|Token) (?=.{4})/i, "").toWellFormed();
  if (bare.length < 4) return [];
  const base64 = Buffer.from(bare).toString("base64").replace(/=+$/, "");
  const inForm = new URLSearchParams({ "": bare }).toString().slice(1);
  const inUrl = /^\w[\w+]*:\/\/[^/:]*:([^/]+)@/.exec(bare)?.[1];
  return [secret, bare, encodeURIComponent(bare), inForm, JSON.stringify(bare).slice(1, -1), base64, inUrl ?? ""];
}

/** A copy without secrets and with the masks applied, and an account of what differs. */
export function clean(value: Json, options: CleanOptions = {}): Cleaned {
  const cleaner = new Cleaner(value, options);
  const cleaned = cleaner.value(value, { path: "", name: "", ...pathsOf(options.rules), nesting: 0 });
  return { value: cleaned, altered: cleaner.altered, removed: cleaner.removed };
}

function below(place: Place, step: string | number, label?: string, shown = step): Place {
  // In `{ name: "DB_PASSWORD", value }` and in `{ password: { value } }`, the value goes by the other name.
  const name = typeof step === "number" || /^value$/i.test(step) ? (label ?? place.name) : step;
  const path = place.nesting > 0 ? place.path : pathBelow(place.path, shown);
  return { path, name, keep: stepInto(place.keep, step), hide: stepInto(place.hide, step), nesting: place.nesting };
}

/** The name in a header's pair, `["x-api-key", "…"]`. A list of fields, `["password", "email"]`, has no random value. */
function nameInPair(first: unknown, second: unknown): string | undefined {
  return typeof first === "string" && typeof second === "string" && nameCue.test(first) && isLongAndRandom(second)
    ? first
    : undefined;
}

class Cleaner {
  readonly altered: Alteration[] = [];
  readonly removed = new Map<string, string>();
  readonly #masks: readonly Mask[];
  readonly #findKnown: (text: string) => Span[];
  readonly #isLinked: IsLinked;
  #isInPrivateKey = false;

  constructor(root: Json, { secrets = [], masks = [] }: CleanOptions) {
    checkMasks(masks);
    this.#masks = masks;
    this.#findKnown = finderOf(secrets.flatMap(spellingsOf));
    this.#isLinked = linkedIn(() => (typeof root === "string" ? root : JSON.stringify(root)));
  }

  value(value: Json, place: Place): Json {
    if (value === null || value === "") return value;
    if (isReached(place.hide)) return this.#removeWhole(value, place);
    if (typeof value === "boolean") return value;
    if (typeof value !== "object") return this.#scalar(value, place);
    if (Array.isArray(value)) {
      const name = nameInPair(value[0], value[1]);
      return value.map((item, index) => this.value(item, below(place, index, index === 1 ? name : undefined)));
    }
    const label = [value.name, value.Name, value.key, value.Key].find((each) => typeof each === "string");
    const copy: JsonObject = {};
    for (const [key, field] of Object.entries(value)) {
      const shown = freeKey(copy, this.#text(key, place));
      copy[shown] = this.value(field, below(place, key, label, shown));
    }
    return copy;
  }

  #scalar(value: string | number, place: Place): Json {
    const isSecret = this.#continuesPrivateKey(value) || isSecretField(place.name, value, this.#isLinked);
    if (isSecret && !isReached(place.keep)) return this.#removeWhole(value, place);
    if (typeof value === "string") {
      const isJson = place.nesting < deepestNesting && isJsonText(value);
      return isJson ? this.#jsonText(value, place) : this.#text(value, place);
    }
    if (!Number.isInteger(value)) return value;
    const cleaned = this.#masked(this.#withoutKnown(String(value), place), place);
    return cleaned === String(value) ? value : cleaned;
  }

  #continuesPrivateKey(value: string | number): boolean {
    if (typeof value !== "string") return false;
    if (this.#isInPrivateKey && /^\s{0,40}(?:[A-Za-z\d+/=]{4}){1,20}\s{0,2}$/.test(value)) return true;
    this.#isInPrivateKey = opensPrivateKey(value);
    return false;
  }

  /** JSON in a string, as most MCP results are, is judged field by field, and stays valid. */
  #jsonText(whole: string, outer: Place): string {
    const inside = { ...outer, nesting: outer.nesting + 1 };
    const hasPaths = outer.keep.length + outer.hide.length > 0;
    const pieces: string[] = [];
    let at = 0;
    let previous: unknown;
    for (const { start, end, value, steps, isKey, label } of scalarsIn(whole)) {
      const pairName = steps.at(-1) === 1 ? nameInPair(previous, value) : undefined;
      previous = value;
      const place = (hasPaths ? steps : steps.slice(-2)).reduce<Place>(
        (parent, step) => below(parent, step, typeof step === "number" ? pairName : label),
        inside,
      );
      // A long number's digits are read from the text, since parsing would round them.
      const given =
        typeof value === "number" && !Number.isSafeInteger(value) && /^\d+$/.test(whole.slice(start, end))
          ? whole.slice(start, end)
          : value;
      const cleaned = isKey ? this.#text(value as string, place) : this.value(given, place);
      if (cleaned === given) continue;
      pieces.push(whole.slice(at, start), JSON.stringify(cleaned));
      at = end;
    }
    // A credential may itself be JSON text.
    return this.#withoutKnown(pieces.join("") + whole.slice(at), outer);
  }

  #text(text: string, place: Place): string {
    const rest = this.#withoutKnown(text, place);
    if (isReached(place.keep)) return this.#masked(rest, place);
    const spans = findSecrets(rest, this.#isLinked);
    return this.#masked(
      replaceSpans(rest, spans, (secret) => this.#remove(secret, redacted, place, "secret")),
      place,
    );
  }

  #withoutKnown(text: string, place: Place): string {
    const spans = this.#findKnown(text);
    if (spans.length > 0) this.#mark(place, "secret");
    return replaceSpans(text, spans, () => redacted);
  }

  #masked(text: string, place: Place): string {
    if (this.#masks.length === 0) return text;
    const note = (found: string, standIn: string): string => this.#remove(found, standIn, place, "mask");
    return this.#masks.reduce<string>((rest, mask) => applyMask(rest, mask, note), text).toWellFormed();
  }

  #removeWhole(value: Json, place: Place): string {
    if (typeof value === "object" && value !== null) {
      for (const field of Object.values(value)) this.#removeWhole(field, place);
    } else if (typeof value === "string" || typeof value === "number") {
      this.#remove(this.#withoutKnown(String(value), place), redacted, place, "secret");
    }
    if (value !== redacted) this.#mark(place, "secret");
    return redacted;
  }

  #remove(found: string, standIn: string, place: Place, kind: Alteration["kind"]): string {
    if (found === standIn) return found;
    this.removed.set(found, standIn);
    this.#mark(place, kind);
    return standIn;
  }

  #mark({ path }: Place, kind: Alteration["kind"]): void {
    if (!this.altered.slice(-2).some((each) => each.path === path && each.kind === kind))
      this.altered.push({ path, kind });
  }
}
