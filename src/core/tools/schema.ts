import type { StandardJSONSchemaV1, StandardSchemaV1 } from "@standard-schema/spec";
import type { Issue } from "../model/errors.ts";
import { type Awaitable, isRecord, type JsonSchema } from "../model/json.ts";
import type { Schema } from "../model/tool.ts";
import { toJson } from "../results/normalise.ts";
import { clip } from "../results/text.ts";
import { mapLongNumbers } from "./exact-json.ts";
import type { Check } from "./schema-ajv.ts";
import { keepDeclared } from "./schema-allow-list.ts";
import { dotted, mostIssues, undeclaredIssue } from "./schema-issues.ts";
import { isLongBound, type Survey, surveySchema } from "./schema-survey.ts";
import { declaredNames, expand, fitsBranch, propertiesOf, typesOf } from "./schema-walk.ts";

export type Validation = { value: unknown } | { issues: Issue[] };

export interface CompiledSchema {
  json: JsonSchema;
  /** Never changes its argument. For an output, the value that it gives holds only the declared fields. */
  validate(value: unknown): Awaitable<Validation>;
}

type Role = "input" | "output";

/** Throws on a bad schema. A plain schema's validator is loaded and compiled at its first use. */
export function compileSchema(schema: Schema, role: Role): CompiledSchema {
  if (isStandard(schema)) return role === "input" ? standardInput(schema) : standardOutput(schema);
  if (!isRecord(schema)) throw new Error("Expected a Standard Schema, such as z.object({…}), or a JSON Schema object.");
  const survey = surveySchema(schema);
  // A copy, so that what was listed and signed cannot change behind the runtime's back.
  const copy: JsonSchema = JSON.parse(JSON.stringify(schema), (keyword, value) =>
    isLongBound(keyword, value) ? Number(value) : value,
  );
  const json = role === "input" ? closeArguments(copy) : copy;
  const validate = lazyValidator(json, survey);
  return { json, validate: role === "input" ? validate : (value) => validate(keepDeclared(toJson(value), json)) };
}

function isStandard(schema: unknown): schema is StandardSchemaV1 {
  return (isRecord(schema) || typeof schema === "function") && "~standard" in schema;
}

function lazyValidator(json: JsonSchema, survey: Survey): CompiledSchema["validate"] {
  let check: Check | undefined;
  let compiling: Promise<Check> | undefined;
  const run = (ready: Check, value: unknown): Validation => {
    check = ready;
    const issues = ready(mapLongNumbers(value, json, Number));
    return issues.length > 0 ? { issues } : { value };
  };
  return (value) => {
    if (check) return run(check, value);
    compiling ??= import("./schema-ajv.ts").then(({ compileCheck }) => compileCheck(json, survey));
    return compiling.then((ready) => run(ready, value));
  };
}

/** Makes the schema say what the runtime enforces: an undeclared top-level argument is refused. */
function closeArguments(json: JsonSchema): JsonSchema {
  const parts = expand([json], json);
  const types = typesOf(json.type === undefined ? parts : [json]);
  if (types.length > 0 && !types.includes("object")) {
    throw new Error(`Arguments are an object, but this schema describes ${types.join(" or ")}. Wrap it in an object.`);
  }
  const open = parts.some(
    (part) => part.additionalProperties || part.unevaluatedProperties || (part !== json && part.patternProperties),
  );
  if (open || json.additionalProperties === false) return { ...json, type: "object" };
  const properties = { ...propertiesOf(json) };
  for (const name of declaredNames(parts)) if (!Object.hasOwn(properties, name)) properties[name] = {};
  return { ...json, type: "object", properties, additionalProperties: false };
}

function standardInput(schema: StandardSchemaV1): CompiledSchema {
  const original = jsonSchemaOf(schema, "input", false);
  const json = closeArguments(original);
  const closed = json.additionalProperties === false && !json.patternProperties;
  const declared = declaredNames([json]);
  const isUnion = Boolean(json.anyOf ?? json.oneOf);
  const undeclared = (value: unknown): Issue[] => {
    if (!closed || !isRecord(value)) return [];
    // The library would silently drop a field that belongs to another branch of a union.
    const branches = isUnion ? expand([original], original, (branch) => fitsBranch(value, branch, original)) : [];
    const names = branches.length > 1 ? declaredNames(branches) : declared;
    const extras = Object.keys(value).filter((name) => !names.has(name));
    return extras.slice(0, mostIssues).map((name) => undeclaredIssue([], name, names));
  };
  return {
    json,
    validate(value) {
      const finish = (result: StandardSchemaV1.Result<unknown>): Validation => {
        const issues = [...undeclared(value), ...issuesOf(result)].slice(0, mostIssues);
        return result.issues || issues.length > 0 ? { issues } : { value: result.value };
      };
      const result = schema["~standard"].validate(value);
      return result instanceof Promise ? result.then(finish) : finish(result);
    },
  };
}

function standardOutput(schema: StandardSchemaV1): CompiledSchema {
  const json = jsonSchemaOf(schema, "output", true);
  return {
    json,
    async validate(value) {
      let result = await schema["~standard"].validate(value);
      // The schema may describe the result as JSON (a Date as a string), or be strict about fields that are only to be dropped.
      if (result.issues) {
        const declared = keepDeclared(toJson(value), json);
        const rounded = mapLongNumbers(declared, json, Number);
        result = await schema["~standard"].validate(rounded);
        // The library's value would have lost the digits of the long numbers.
        if (!result.issues && rounded !== declared) return { value: declared };
      }
      return result.issues ? { issues: issuesOf(result) } : { value: keepDeclared(toJson(result.value), json) };
    },
  };
}

function jsonSchemaOf(schema: StandardSchemaV1, side: Role, lenient: boolean): JsonSchema {
  const { jsonSchema, vendor } = schema["~standard"] as Partial<StandardJSONSchemaV1.Props>;
  if (!jsonSchema) {
    throw new Error(
      `This ${vendor} schema cannot give its JSON Schema. Use Zod 4.2 or later (not zod/mini), wrap a Valibot schema in toStandardJsonSchema(), or write plain JSON Schema.`,
    );
  }
  try {
    const libraryOptions = lenient ? { unrepresentable: "any", errorMode: "ignore" } : undefined;
    const { $schema: _dialect, ...json } = jsonSchema[side]({ target: "draft-2020-12", libraryOptions });
    return json;
  } catch (cause) {
    throw new Error(`The schema cannot be written as JSON Schema: ${(cause as Error).message}`, { cause });
  }
}

function issuesOf(result: StandardSchemaV1.Result<unknown>): Issue[] {
  return (result.issues ?? []).slice(0, mostIssues).map(({ path = [], message }) => ({
    path: dotted(path.map((step) => String(typeof step === "object" ? step.key : step))),
    message: clip(message, 500),
  }));
}
