import { isRefusal, type Refusal, refuse } from "../model/errors.ts";
import { isRecord, type Json, type JsonObject, type JsonSchema } from "../model/json.ts";
import type { Limits } from "../model/limits.ts";
import { isLongNumber, parseExact } from "../model/numbers.ts";
import { say } from "../model/text/phrase.ts";
import { mendArguments } from "./arguments-mend.ts";
import { scanJsonText } from "./arguments-text.ts";
import { invalidArgument } from "./schema-issues.ts";
import { describeType, type Path, schemasAt, typesOf } from "./schema-walk.ts";

/** From here on JavaScript writes a number with an exponent: it is a magnitude, and no longer an id. */
const smallestMagnitude = 1e21;
const mostBytesPerCharacter = 6;
const mostBytesPerNumber = 25;
const roundedNumber = "This number has too many digits to arrive exactly. Send it as a string.";

/** Reads JSON into a fresh plain object and mends it as a change's arguments are, or says why it cannot be read. */
export function parseArguments(raw: unknown, schema: JsonSchema, limits: Limits): JsonObject | Refusal {
  try {
    return mendArguments(readJsonArguments(raw, schema, limits), schema, { isChange: true }).arguments;
  } catch (cause) {
    if (isRefusal(cause)) return cause;
    throw cause;
  }
}

/** A fresh object of plain JSON, within the limits. Throws a refusal. */
export function readJsonArguments(raw: unknown, schema: JsonSchema, limits: Limits): JsonObject {
  try {
    return new ArgumentReader(schema, limits).read(raw);
  } catch (cause) {
    throw isRefusal(cause) ? cause : refuse("INVALID_ARGUMENT", say("unreadable_arguments"), { cause });
  }
}

class ArgumentReader {
  readonly #schema: JsonSchema;
  readonly #limits: Limits;
  readonly #path: (string | number)[] = [];
  readonly #ancestors: object[] = [];
  /** Lower bound of the size as JSON text. It stops a walk early, even over an object that shares its branches. */
  #characters = 0;
  #numbers = 0;
  #values = 0;

  constructor(schema: JsonSchema, limits: Limits) {
    this.#schema = schema;
    this.#limits = limits;
  }

  read(raw: unknown): JsonObject {
    let value = typeof raw === "string" ? this.#parse(raw) : raw;
    // Some servers encode the arguments twice.
    if (typeof value === "string" && /^\s*\{/.test(value)) value = this.#parse(value);
    value ??= {};
    if (!isRecord(value)) this.#fail(`Expected a JSON object, but got ${describeType(value)}.`);
    const copy = this.#copy(value) as JsonObject;
    const mostBytes = this.#characters * mostBytesPerCharacter + this.#numbers * mostBytesPerNumber;
    if (mostBytes > this.#limits.argumentBytes) this.#checkSize(JSON.stringify(copy));
    return copy;
  }

  #parse(text: string): unknown {
    this.#checkSize(text);
    const trimmed = text.trim();
    if (trimmed === "") return undefined;
    const fault = scanJsonText(trimmed, this.#limits.argumentDepth - this.#path.length);
    if (fault?.kind === "deep") this.#tooDeep();
    let value: unknown;
    try {
      value = parseExact(trimmed);
    } catch (error) {
      const position = /at position \d+/.exec((error as Error).message);
      this.#fail(
        fault?.kind === "unfinished"
          ? "The JSON is cut off before its end. Send the whole call again, shorter if need be."
          : `Not valid JSON${position ? ` ${position[0]}` : ""}. Send one JSON value, with double quotes and no comments.`,
      );
    }
    if (fault?.kind === "doubled") this.#fail("This field is given twice. Give it once.", fault.path);
    return value;
  }

  #copy(value: unknown): Json {
    if (typeof value === "bigint") return this.#copy(isLongNumber(String(value)) ? String(value) : Number(value));
    const { argumentValues } = this.#limits;
    if (++this.#values > argumentValues) {
      throw invalidArgument(
        [],
        `The arguments hold more than the limit of ${argumentValues} values. Send fewer at once.`,
      );
    }
    this.#spend(typeof value === "string" ? value.length + 2 : 1);
    if (typeof value === "string") return this.#text(value);
    if (typeof value === "number") return this.#number(value);
    if (typeof value === "boolean" || value === null) return value;
    if (typeof value !== "object") this.#fail(`Expected a JSON value, but got ${typeof value}.`);
    if (this.#ancestors.includes(value)) this.#fail("This value contains itself.");
    if (this.#ancestors.push(value) > this.#limits.argumentDepth) this.#tooDeep();
    const copy = Array.isArray(value)
      ? Array.from(value, (item, index) => this.#child(index, item))
      : this.#object(value as Record<string, unknown>);
    this.#ancestors.pop();
    return copy;
  }

  #child(step: string | number, value: unknown): Json {
    this.#path.push(step);
    const copy = this.#copy(value);
    this.#path.pop();
    return copy;
  }

  #object(value: Record<string, unknown>): JsonObject {
    const prototype = Object.getPrototypeOf(value);
    if (prototype !== null && Object.getPrototypeOf(prototype) !== null) {
      this.#fail("Expected plain JSON, but got an instance of a class or an object with a __proto__.");
    }
    const copy: JsonObject = {};
    for (const key of Object.keys(value)) {
      const name = key.toWellFormed();
      if (name === "__proto__") this.#fail("A field may not be named __proto__.", [name]);
      if (Object.hasOwn(copy, name)) this.#fail("This field is given twice. Give it once.", [name]);
      const field = value[key];
      if (field === undefined) continue;
      this.#spend(name.length + 3);
      copy[name] = this.#child(name, field);
    }
    return copy;
  }

  /** A container sent as a string is decoded only where the schema wants that container and takes no string. */
  #text(text: string): Json {
    const opener = /^\s*([[{])/.exec(text)?.[1];
    if (opener) {
      const types = this.#expectedTypes();
      if (types.includes(opener === "[" ? "array" : "object") && !types.includes("string")) {
        this.#characters -= text.length + 2;
        return this.#copy(this.#parse(text));
      }
    }
    return text.toWellFormed();
  }

  /** A client library may have rounded the digits already, so a large whole number is never trusted. */
  #number(value: number): number {
    this.#numbers++;
    if (!Number.isFinite(value)) this.#fail("Expected a finite number.");
    const size = Math.abs(value);
    if (size <= Number.MAX_SAFE_INTEGER) return value === 0 ? 0 : value;
    const isMagnitude = size >= smallestMagnitude && Number(value.toPrecision(15)) === value;
    if (!isMagnitude || this.#expectedTypes().includes("integer")) this.#fail(roundedNumber);
    return value;
  }

  #expectedTypes(): string[] {
    return typesOf(schemasAt(this.#schema, this.#path));
  }

  #spend(characters: number): void {
    this.#characters += characters;
    if (this.#characters > this.#limits.argumentBytes) this.#tooLarge();
  }

  #checkSize(text: string): void {
    const { argumentBytes } = this.#limits;
    if (text.length > argumentBytes || Buffer.byteLength(text) > argumentBytes) this.#tooLarge();
  }

  #tooLarge(): never {
    throw invalidArgument([], `The arguments are larger than the limit of ${this.#limits.argumentBytes} bytes.`);
  }

  #tooDeep(): never {
    throw invalidArgument(
      [],
      `The arguments are nested deeper than the limit of ${this.#limits.argumentDepth} levels.`,
    );
  }

  #fail(message: string, below: Path = []): never {
    throw invalidArgument([...this.#path, ...below], message);
  }
}
