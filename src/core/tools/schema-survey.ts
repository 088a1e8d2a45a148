import { isRecord, type JsonSchema } from "../model/json.ts";
import { isLongNumber } from "../model/numbers.ts";
import { resolvePointer } from "./schema-walk.ts";

/** What validating against a schema will need. */
export interface Survey {
  dialect: "draft-07" | "2019-09" | "2020-12";
  patterns: string[];
  /** It has keywords that can take more than linear time on a large value. */
  costly: boolean;
}

const deepestSchema = 128;
const typeNames = ["object", "array", "string", "number", "integer", "boolean", "null"];
const holdsOne = new Set(
  "additionalProperties additionalItems unevaluatedProperties unevaluatedItems propertyNames contains not if then else".split(
    " ",
  ),
);
const holdsList = new Set(["allOf", "anyOf", "oneOf", "prefixItems"]);
const holdsMap = new Set(["properties", "patternProperties", "$defs", "definitions", "dependentSchemas"]);
const holdsNumber = new Set(
  "minimum maximum exclusiveMinimum exclusiveMaximum multipleOf minLength maxLength minItems maxItems minProperties maxProperties".split(
    " ",
  ),
);

/** A schema that was read with its digits kept has a bound such as the largest int64 as a string. */
export function isLongBound(keyword: string, value: unknown): boolean {
  return holdsNumber.has(keyword) && isLongNumber(value);
}

/** Checks a plain JSON Schema without compiling it, which would take too long at start-up. Throws on a mistake. */
export function surveySchema(root: JsonSchema): Survey {
  const declared = typeof root.$schema === "string" ? root.$schema : "";
  const dialect = /draft-0\d/.test(declared) ? "draft-07" : declared.includes("2019-09") ? "2019-09" : "2020-12";
  const survey: Survey = { dialect, patterns: [], costly: false };
  const references: [reference: string, at: string][] = [];
  const names = new Set<string>();

  function notePattern(pattern: unknown, at: string): void {
    if (typeof pattern !== "string") fail(at, "must be a string");
    try {
      nativePattern(pattern);
    } catch {
      fail(at, `is not a valid regular expression: ${pattern}`);
    }
    survey.patterns.push(pattern);
  }

  function visit(schema: unknown, path: string, depth: number): void {
    if (typeof schema === "boolean") return;
    if (!isRecord(schema)) fail(path, 'must be a schema, such as { "type": "string" }');
    if ("~standard" in schema && depth > 0) fail(path, "is a schema library's object inside plain JSON Schema");
    if (depth > deepestSchema) fail(path.slice(0, 80), "is nested too deeply, or contains itself. Use $ref");
    for (const keyword of Object.keys(schema)) {
      const value = schema[keyword];
      if (value === undefined) continue;
      const at = path === "" ? keyword : `${path}.${keyword}`;
      if (keyword === "type") {
        const wrong = [value].flat().find((name) => !typeNames.includes(name as string));
        if (wrong !== undefined) fail(at, `is ${JSON.stringify(wrong)}. Use one of ${typeNames.join(", ")}`);
      } else if (holdsMap.has(keyword)) {
        if (!isRecord(value)) fail(at, "must be an object of schemas");
        for (const name of Object.keys(value)) {
          if (keyword === "patternProperties") notePattern(name, at);
          visit(value[name], `${at}.${name}`, depth + 1);
        }
      } else if (holdsList.has(keyword) || (keyword === "items" && Array.isArray(value))) {
        if (!Array.isArray(value)) fail(at, "must be an array of schemas");
        if (keyword === "items") survey.dialect = "draft-07";
        for (const [index, item] of value.entries()) visit(item, `${at}.${index}`, depth + 1);
      } else if (holdsOne.has(keyword) || keyword === "items") visit(value, at, depth + 1);
      else if (holdsNumber.has(keyword) && typeof value !== "number" && !isLongNumber(value))
        fail(at, "must be a number");
      else if (keyword === "required" && !(Array.isArray(value) && value.every((name) => typeof name === "string"))) {
        fail(at, "must be an array of property names");
      } else if (keyword === "enum" && !(Array.isArray(value) && value.length > 0)) fail(at, "must list some values");
      else if (keyword === "pattern") notePattern(value, at);
      else if (keyword === "$async") fail(at, "is not supported. Put asynchronous rules in `validate`");
      else if (keyword === "$ref") references.push([String(value), at]);
      else if (keyword === "$id" || keyword === "$anchor") names.add(`${keyword === "$id" ? "" : "#"}${value}`);
      else if (keyword === "format" || keyword === "uniqueItems") survey.costly = true;
    }
  }

  visit(root, "", 0);
  for (const [reference, at] of references) {
    if (resolvePointer(root, reference) !== undefined || names.has(reference)) continue;
    if (!names.has(reference.split("#")[0] as string)) fail(at, `points at ${reference}, which is not in this schema`);
  }
  return survey;
}

/** JSON Schema asks for Unicode mode, but many real patterns have escapes such as `\-` that only the old mode takes. */
export function nativePattern(pattern: string): RegExp {
  try {
    return new RegExp(pattern, "u");
  } catch {
    return new RegExp(pattern);
  }
}

function fail(path: string, problem: string): never {
  throw new Error(`${path} ${problem}.`);
}
