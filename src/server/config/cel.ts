import { createRequire } from "node:module";
import type * as Cel from "@bufbuild/cel";
import { refuse } from "../../core/model/errors.ts";
import { isRecord, type Json } from "../../core/model/json.ts";
import type { Principal } from "../../core/model/principal.ts";
import { say } from "../../core/model/text/phrase.ts";
import type { ArgumentPath } from "./argument-paths.ts";
import { ConfigError, type Place, suggest } from "./place.ts";

export type Bindings = { principal: Principal } & Record<string, unknown>;
type Node = ReturnType<typeof Cel.parse>["expr"];

const typeNames = ["int", "uint", "double", "bool", "string", "bytes", "list", "map", "type", "null_type"];
const principalFields = ["id", "tenant", "roles", "attributes"];

let engine: { cel: typeof Cel; env: Cel.CelEnv } | undefined;

/** The library takes a quarter of a second to load, and many configs have no expression. */
function loadEngine(): NonNullable<typeof engine> {
  const require = createRequire(import.meta.url);
  const cel = require("@bufbuild/cel") as typeof Cel;
  const { strings } = require("@bufbuild/cel/ext") as typeof import("@bufbuild/cel/ext");
  const { DOUBLE, INT } = cel.CelScalar;
  const operators: Record<string, (left: number, right: number) => number> = {
    "_+_": (left, right) => left + right,
    "_-_": (left, right) => left - right,
    "_*_": (left, right) => left * right,
    "_/_": (left, right) => left / right,
  };
  // Every JSON number is a double, so plain CEL would fail on `input.amount * 100`.
  const mixed = Object.entries(operators).flatMap(([name, apply]) => [
    cel.celFunc(name, [DOUBLE, INT], DOUBLE, (left, right) => apply(left, Number(right))),
    cel.celFunc(name, [INT, DOUBLE], DOUBLE, (left, right) => apply(Number(left), right)),
  ]);
  return { cel, env: cel.celEnv({ funcs: [...strings, ...mixed] }) };
}

/** As a plain object, data with a key such as `$typeName` or `constructor` would be taken for something else. */
function toCel(value: unknown): Cel.CelInput {
  if (Array.isArray(value)) return value.map(toCel);
  if (value instanceof Date) return value.toISOString();
  if (!isRecord(value)) return (value ?? null) as Cel.CelInput;
  const present = Object.entries(value).filter(([, member]) => member !== undefined);
  return new Map(present.map(([key, member]) => [key, toCel(member)]));
}

function fromCel(cel: typeof Cel, value: unknown): Json {
  if (value === null || typeof value === "string" || typeof value === "boolean") return value;
  if (typeof value === "number" && Number.isFinite(value)) return value;
  if (typeof value === "bigint") return Number.isSafeInteger(Number(value)) ? Number(value) : String(value);
  if (cel.isCelList(value)) return [...value].map((member) => fromCel(cel, member));
  if (!cel.isCelMap(value)) throw new Error("Its value is not JSON. Wrap it in string().");
  return Object.fromEntries([...value].map(([key, member]) => [String(key), fromCel(cel, member)]));
}

function childrenOf({ exprKind: { case: kind, value } }: Node): (Node | undefined)[] {
  if (kind === "selectExpr") return [value.operand];
  if (kind === "callExpr") return [value.target, ...value.args];
  if (kind === "listExpr") return value.elements;
  if (kind === "comprehensionExpr") return [value.iterRange, value.loopCondition, value.loopStep, value.result];
  if (kind !== "structExpr") return [];
  return value.entries.flatMap(({ keyKind, value }) => [keyKind.case === "mapKey" ? keyKind.value : undefined, value]);
}

function textOf(node: Node | undefined): string | undefined {
  const constant = node?.exprKind.case === "constExpr" ? node.exprKind.value.constantKind : undefined;
  return constant?.case === "stringValue" ? constant.value : undefined;
}

/** The variables in scope, each with the argument that it stands for, if it does. */
type Scope = ReadonlyMap<string, ArgumentPath | undefined>;

/** The argument that a node reads or tests for: `input.a.b`, `input["a"][0].b` or `"b" in input.a`. */
function argumentOf(node: Node | undefined, locals: Scope): ArgumentPath | undefined {
  const below = (holder: Node | undefined, step: string | number, isQuoted?: true): ArgumentPath | undefined => {
    const path = argumentOf(holder, locals);
    return path && { steps: [...path.steps, step], isQuoted };
  };
  if (!node) return undefined;
  const { case: kind, value } = node.exprKind;
  if (kind === "identExpr")
    return value.name === "input" && !locals.has("input") ? { steps: [] } : locals.get(value.name);
  if (kind === "selectExpr") return below(value.operand, value.field);
  if (kind !== "callExpr") return undefined;
  const [left, right] = value.args;
  if (value.function === "_[_]") return below(left, textOf(right) ?? 0, true);
  const tested = value.function === "@in" ? textOf(left) : undefined;
  const path = tested === undefined ? undefined : below(right, tested, true);
  return path && { ...path, mayBeItem: true };
}

/** One CEL expression of the config. Its syntax and names are checked when it is made. */
export class Expression {
  /** The arguments that it reads, each after those that hold it. */
  readonly inputs: ArgumentPath[] = [];
  readonly place: Place;
  readonly #cel: typeof Cel;
  readonly #used = new Set<string>();
  readonly #run: (bindings: Record<string, Cel.CelInput>) => Cel.CelResult;

  constructor(text: string, variables: readonly string[], place: Place) {
    engine ??= loadEngine();
    const { cel, env } = engine;
    this.#cel = cel;
    this.place = place;
    try {
      const parsed = cel.parse(text);
      this.#checkNames(parsed.expr, env, variables, new Map());
      this.#run = cel.plan(env, parsed);
    } catch (error) {
      if (error instanceof ConfigError) throw error;
      const reason = (error as Error).message.replace(/^<input>:\d+:(\d+): /, "At character $1: ").split("\n")[0];
      throw place.error(
        `This is not valid CEL. ${reason}. Compare with ==, join with && and ||, and quote text with ' or ".`,
      );
    }
  }

  /** Throws a refusal if it fails: a rule that errors denies. */
  value(bindings: Bindings): Json {
    const { id, tenant = "", roles = [], attributes = {} } = bindings.principal;
    const given: Record<string, unknown> = {
      ...bindings,
      principal: { id, tenant, roles, attributes },
      client: bindings.client ?? "",
    };
    try {
      const result = this.#run(Object.fromEntries([...this.#used].map((name) => [name, toCel(given[name])])));
      if (this.#cel.isCelError(result)) throw result;
      return fromCel(this.#cel, result);
    } catch (error) {
      return this.fail((error as Error).message);
    }
  }

  holds(bindings: Bindings): boolean {
    const value = this.value(bindings);
    return typeof value === "boolean" ? value : this.fail("Its value is not true or false.");
  }

  fail(reason: string): never {
    const cause = this.place.describe(reason);
    throw refuse("FORBIDDEN", say("rule_failed"), {
      cause,
    });
  }

  #checkNames(node: Node, env: Cel.CelEnv, variables: readonly string[], locals: Scope): void {
    const { case: kind, value } = node.exprKind;
    if (kind === "identExpr" && !locals.has(value.name) && !typeNames.includes(value.name)) {
      if (!variables.includes(value.name)) {
        const advice = `${suggest(value.name, variables)} For the text itself, write "'${value.name}'".`;
        throw this.place.error(`There is no variable "${value.name}" here. ${advice}`);
      }
      this.#used.add(value.name);
    }
    if (kind === "callExpr" && /^[a-z]/i.test(value.function) && !env.funcs.find(value.function)) {
      const known = new Set([...env.funcs].map(({ name }) => name).filter((name) => /^[a-z]/i.test(name)));
      throw this.place.error(`There is no function "${value.function}". ${suggest(value.function, known)}`);
    }
    if (kind === "selectExpr" && value.operand?.exprKind.case === "identExpr") {
      const { name } = value.operand.exprKind.value;
      if (name === "client" && !locals.has(name)) {
        throw this.place.error(`"client" is the name itself, with no fields. Write client == "NAME".`);
      }
      if (name === "principal" && !principalFields.includes(value.field)) {
        throw this.place.error(`A principal has no "${value.field}". ${suggest(value.field, principalFields)}`);
      }
    }
    const inner = new Map(locals);
    if (kind === "comprehensionExpr") {
      const list = argumentOf(value.iterRange, locals);
      inner.set(value.accuVar, undefined).set(value.iterVar2, undefined);
      inner.set(value.iterVar, list && !value.iterVar2 ? { steps: [...list.steps, 0] } : undefined);
    }
    for (const child of childrenOf(node)) {
      const isRange = kind === "comprehensionExpr" && child === value.iterRange;
      if (child) this.#checkNames(child, env, variables, isRange ? locals : inner);
    }
    const argument = argumentOf(node, locals);
    if (argument) this.inputs.push(argument);
  }
}
