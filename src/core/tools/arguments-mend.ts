import { isInteger } from "lossless-json";
import { type Issue, type Refusal, refuse } from "../model/errors.ts";
import { isRecord, type Json, type JsonObject, type JsonSchema } from "../model/json.ts";
import type { Mend } from "../model/mend.ts";
import { isLongNumber } from "../model/numbers.ts";
import { dotted, invalidArgument, mostIssues, requiredIssue } from "./schema-issues.ts";
import {
  acceptedTypes,
  childrenOf,
  describeType,
  expand,
  listOf,
  missingFields,
  partsFor,
  propertiesOf,
  typesOf,
} from "./schema-walk.ts";

export interface MendRules {
  /** In a change a blank is refused and not left out, since a missing amount may mean a full refund. */
  isChange: boolean;
  /** The model was given the schema with its optional properties made nullable. */
  optionalAsNull?: boolean;
  /** Every numeric field takes a long number, and not only those of format "int64". */
  longNumbers?: boolean;
  /** The dotted paths of blanks that the validator has refused. */
  invalidBlanks?: ReadonlySet<string>;
}

export interface Mended {
  arguments: JsonObject;
  mends: Mend[];
  /** The dotted paths of optional blanks that were kept, and that the validator may yet refuse. */
  blanks: string[];
}

const plainNumber = /^-?(?:0|[1-9]\d*)(?:\.\d+)?$/;
/** Below this size, rounding to a JavaScript number leaves the first nine decimal places as they are. */
const largestRounded = 1e6;
/** A validator makes an issue for each missing field or row, under each branch of a union. Many would exhaust the heap. */
const mostFaults = 1000;
const wholeRanges = new Map<unknown, [bigint, bigint]>([
  ["int64", [-(2n ** 63n), 2n ** 63n - 1n]],
  ["uint64", [0n, 2n ** 64n - 1n]],
]);

/** Puts right the slips for which the schema allows one reading only. Throws a refusal. */
export function mendArguments(args: JsonObject, schema: JsonSchema, rules: MendRules): Mended {
  const mender = new Mender(schema, rules);
  return { arguments: mender.value(args, [schema]) as JsonObject, mends: mender.mends, blanks: mender.blanks };
}

class Mender {
  readonly mends: Mend[] = [];
  readonly blanks: string[] = [];
  readonly #root: JsonSchema;
  readonly #rules: MendRules;
  readonly #path: (string | number)[] = [];
  readonly #faults: Issue[] = [];

  constructor(root: JsonSchema, rules: MendRules) {
    this.#root = root;
    this.#rules = rules;
  }

  value(value: Json, schemas: readonly unknown[]): Json {
    if (value === null || typeof value === "boolean" || schemas.includes(true)) return value;
    if (typeof value === "string") return this.#text(value, schemas);
    if (typeof value === "number") return this.#number(value, schemas);
    const children = childrenOf(value, schemas, this.#root);
    if (Array.isArray(value))
      return value.map((item, index) => this.#at(index, () => this.#item(item, children(index))));
    this.#countMissing(value, schemas);
    const mended: JsonObject = {};
    for (const [name, field] of Object.entries(value)) {
      this.#at(name, () => {
        const own = children(name);
        const mayBeAbsent = field === null || field === "" || field === "null" || field === "None";
        if (mayBeAbsent && this.#isOptional(name, value, schemas) && this.#standsForAbsent(field, own)) return;
        mended[name] = this.value(field, own);
      });
    }
    return mended;
  }

  #at<Result>(step: string | number, work: () => Result): Result {
    this.#path.push(step);
    const result = work();
    this.#path.pop();
    return result;
  }

  #countMissing(value: JsonObject, schemas: readonly unknown[]): void {
    for (const name of missingFields(value, schemas, this.#root)) {
      this.#count(requiredIssue([...this.#path, name], undefined));
    }
  }

  #item(item: Json, schemas: readonly unknown[]): Json {
    const types = isRecord(item) ? undefined : acceptedTypes(schemas, this.#root);
    if (types?.has("object") && types.size === 1) {
      this.#count({ path: dotted(this.#path), message: `Expected object, but got ${describeType(item)}.` });
    }
    return this.value(item, schemas);
  }

  #count(fault: Issue): void {
    if (this.#faults.push(fault) <= mostFaults) return;
    const issues = this.#faults.slice(0, mostIssues);
    const message = `More than ${mostFaults} required fields or rows are missing, starting with ${issues[0]?.path}.`;
    throw refuse("INVALID_ARGUMENT", message, { issues });
  }

  #isOptional(name: string, parent: JsonObject, schemas: readonly unknown[]): boolean {
    const parts = partsFor(parent, schemas, this.#root);
    return (
      parts.some((part) => Object.hasOwn(propertiesOf(part), name)) &&
      !parts.some((part) => listOf(part.required).includes(name))
    );
  }

  /** Whether this value of an optional property is to be left out. Throws if a change must not guess. */
  #standsForAbsent(value: string | null, schemas: readonly unknown[]): boolean {
    const { isChange, optionalAsNull = false, invalidBlanks } = this.#rules;
    if (value === null) {
      if (this.#takesNull(schemas)) return false;
      return optionalAsNull || this.#note("omitted", true);
    }
    if (this.#lists(value, schemas)) return false;
    const wasMadeNullable = optionalAsNull && !this.#takesNull(schemas);
    if (value === "null") return wasMadeNullable && this.#note("omitted", true);
    const path = dotted(this.#path);
    const isInvalid = !this.#takesText(value, schemas) || invalidBlanks?.has(path);
    if (!isInvalid && !(value === "None" && wasMadeNullable)) {
      this.blanks.push(path);
      return false;
    }
    if (!isChange) return this.#note("omitted", true);
    throw this.#invalid(
      `${JSON.stringify(value)} is not a value for this field. Give one, or leave the field out only if the user wants what its absence means.`,
    );
  }

  #text(text: string, schemas: readonly unknown[]): Json {
    const isLong = isLongNumber(text);
    const isBoolean = text === "true" || text === "false";
    if (!(isLong || isBoolean || plainNumber.test(text)) || this.#takesText(text, schemas)) return text;
    const types = acceptedTypes(schemas, this.#root);
    if (isBoolean) return types?.has("boolean") ? this.#note("boolean", text === "true") : text;
    if (!types?.has("number") && !types?.has("integer")) return text;
    if (isLong) return this.#long(text, schemas, types.has("number"));
    const number = Number(text) + 0;
    return types.has("number") || Number.isInteger(number) ? this.#note("number", number) : text;
  }

  #long(digits: string, schemas: readonly unknown[], takesFractions: boolean): Json {
    const number = Number(digits);
    if (!Number.isFinite(number)) throw this.#invalid("Expected a finite number.");
    const format = expand(schemas, this.#root).find((part) => wholeRanges.has(part.format))?.format;
    const range = wholeRanges.get(format);
    if ((range || !takesFractions) && !isInteger(digits))
      throw this.#invalid("Expected a whole number, in plain digits.");
    if (range && (digits.length > 20 || BigInt(digits) < range[0] || BigInt(digits) > range[1])) {
      throw this.#invalid(`This number is outside the range of ${format}.`);
    }
    if (range || this.#rules.longNumbers) return digits;
    if (Math.abs(number) < largestRounded) return this.#note("rounded", number + 0);
    throw this.#invalid("This number has too many digits for this field to keep exactly.");
  }

  /** A fraction is not mended: 1.10 has become 1.1 by now, and as text those differ. */
  #number(number: number, schemas: readonly unknown[]): Json {
    if (!Number.isSafeInteger(number)) return number;
    const types = acceptedTypes(schemas, this.#root);
    const wantsText = types?.has("string") && !types.has("number") && !types.has("integer");
    return wantsText ? this.#note("string", String(number)) : number;
  }

  #takesNull(schemas: readonly unknown[]): boolean {
    return acceptedTypes(schemas, this.#root)?.has("null") ?? true;
  }

  /** Going by types and listed values alone. */
  #takesText(text: string, schemas: readonly unknown[]): boolean {
    const types = acceptedTypes(schemas, this.#root);
    if (!types?.has("string")) return !types;
    const isFreeText = (part: JsonSchema): boolean =>
      typesOf([part]).includes("string") && !part.enum && !("const" in part);
    return this.#lists(text, schemas) || expand(schemas, this.#root).some(isFreeText);
  }

  #lists(text: string, schemas: readonly unknown[]): boolean {
    return expand(schemas, this.#root).some((part) => part.const === text || listOf(part.enum).includes(text));
  }

  #note<Value>(kind: Mend["kind"], value: Value): Value {
    this.mends.push({ path: dotted(this.#path), kind });
    return value;
  }

  #invalid(message: string): Refusal {
    return invalidArgument(this.#path, message);
  }
}
