import { DefinitionError } from "../model/errors.ts";
import { isRecord } from "../model/json.ts";
import type { Schema, Tool, ToolDefinition } from "../model/tool.ts";
import { approvalRuleFault } from "./approval-rule.ts";
import {
  callback,
  count,
  type FieldRule,
  hasOnly,
  isCount,
  isPositive,
  isText,
  isTextList,
  wrongField,
} from "./field-rules.ts";
import { type CompiledSchema, compileSchema } from "./schema.ts";
import { localizedText, wordingFault } from "./wording.ts";

const flag: FieldRule = ["true or false", (value) => typeof value === "boolean"];
const names: FieldRule = ["a list of names", isTextList];
const texts: FieldRule = ["an object of texts", (value) => isRecord(value) && Object.values(value).every(isText)];
const schema: FieldRule = [
  "a Standard Schema or JSON Schema",
  (value) => isRecord(value) || typeof value === "function",
];

const fieldRules: Record<keyof Tool, FieldRule> = {
  name: [
    "1 to 128 characters, with no control characters or outer spaces",
    (value) => typeof value === "string" && /^[^\p{C}]{1,128}$/u.test(value) && value === value.trim(),
  ],
  description: ["text", (value) => typeof value === "string"],
  title: localizedText,
  heading: localizedText,
  summary: localizedText,
  fields: ["an object with the wording of each field", isRecord],
  effect: ['"read", "draft" or "write"', (value) => value === "read" || value === "draft" || value === "write"],
  input: schema,
  output: schema,
  roles: names,
  contexts: names,
  validate: callback,
  key: callback,
  resource: callback,
  load: callback,
  authorize: callback,
  check: callback,
  preview: callback,
  // `checkFields` names the very field of a rule that is wrong.
  approval: ["a rule or a function", () => true],
  remember: flag,
  requires: names,
  execute: callback,
  timeoutMs: ["a number of milliseconds above 0", isPositive],
  idempotent: [
    "true, false or { windowMs?, conditional? }",
    (value) => typeof value === "boolean" || hasOnly(value, { windowMs: isPositive, conditional: flag[1] }),
  ],
  repeats: ['"run" or "ask"', (value) => value === "run" || value === "ask"],
  reconcile: callback,
  undo: callback,
  retry: [
    "{ attempts?, baseDelayMs?, maxDelayMs? }, each above 0",
    (value) => hasOnly(value, { attempts: isCount, baseDelayMs: isPositive, maxDelayMs: isPositive }),
  ],
  concurrency: count,
  trusted: ["true, false or a list of dotted paths", (value) => typeof value === "boolean" || isTextList(value)],
  sinks: ["a list of dotted paths", isTextList],
  irreversible: flag,
  version: ["text or a number", (value) => typeof value === "string" || typeof value === "number"],
  rateLimit: [
    "{ calls, perMs }, each above 0",
    (value) => hasOnly(value, { calls: isCount, perMs: isPositive }, "calls", "perMs"),
  ],
  variants: texts,
  pinned: flag,
  secrets: [
    '"keep" or { keep?, hide? }, each a list of dotted paths',
    (value) => value === "keep" || hasOnly(value, { keep: isTextList, hide: isTextList }),
  ],
  html: ['"text"', (value) => value === "text"],
  resultBytes: count,
  longNumbers: flag,
  formatOneVersion: ["text", (value) => typeof value === "string"],
  source: ["text", isText],
  binding: ["text", isText],
  lint: texts,
};

export interface ToolSchemas {
  input: CompiledSchema;
  output: CompiledSchema | undefined;
}

function checkFields(tool: Tool, fault: (field: string, problem: string) => Error): void {
  const wrong = wrongField(tool, fieldRules, ["name", "description", "effect", "input", "execute"]);
  if (wrong) throw fault(wrong.field, wrong.problem);
  const rule =
    tool.approval === undefined || typeof tool.approval === "function" ? undefined : approvalRuleFault(tool.approval);
  if (rule) throw fault(`approval${rule.path}`, rule.problem);
  if (tool.effect !== "read" && !tool.authorize) {
    throw fault("authorize", "is required for a change; write `() => true` if everyone may make it");
  }
  if (tool.effect === "write" && tool.approval === undefined) {
    throw fault("approval", 'is required for a write; write "never" if it needs none');
  }
  if (tool.load && !tool.preview && canAskForApproval(tool)) {
    throw fault("preview", "is required with `load` and `approval`, or the target could change unseen");
  }
}

/** Gives nothing if the schema may take arguments that it does not list. */
function argumentNamesIn({ json }: CompiledSchema): string[] | undefined {
  const { properties, additionalProperties, patternProperties, allOf, anyOf, oneOf, $ref } = json;
  if (!isRecord(properties) || additionalProperties || patternProperties || allOf || anyOf || oneOf || $ref) return;
  return Object.keys(properties);
}

/** A sink that names no argument would protect nothing. */
function checkSinks(tool: Tool, input: CompiledSchema, fault: (field: string, problem: string) => Error): void {
  const names = argumentNamesIn(input);
  for (const sink of tool.sinks ?? []) {
    if (!names || names.includes(sink) || names.includes(sink.split(".")[0] ?? "")) continue;
    throw fault("sinks", `names "${sink}", which is not one of its arguments`);
  }
}

export function canAskForApproval(tool: Tool): boolean {
  return tool.approval !== undefined && tool.approval !== "never";
}

const checked = new WeakMap<Tool, ToolSchemas>();

/** Throws a `DefinitionError` that names the tool and the field. */
export function checkTool(tool: Tool): ToolSchemas {
  if (!isRecord(tool as unknown)) throw new DefinitionError("A tool must be an object, as defineTool() returns.");
  const known = checked.get(tool);
  if (known) return known;
  const fault = (field: string, problem: string): Error =>
    new DefinitionError(
      `Tool ${JSON.stringify(tool.name ?? "(unnamed)")}: "${field}" ${problem}`.replace(/[^.?]$/, "$&."),
    );
  const compile = (role: "input" | "output", definition: Schema): CompiledSchema => {
    try {
      return compileSchema(definition, role);
    } catch (error) {
      throw fault(role, `is not a usable schema: ${(error as Error).message}`);
    }
  };
  checkFields(tool, fault);
  const schemas = { input: compile("input", tool.input), output: tool.output && compile("output", tool.output) };
  if (tool.sinks) checkSinks(tool, schemas.input, fault);
  const wrong = wordingFault(tool, argumentNamesIn(schemas.input));
  if (wrong) throw fault(wrong.field, wrong.problem);
  if (Object.isFrozen(tool)) checked.set(tool, schemas);
  return schemas;
}

/** Checks a tool's definition, and infers the types that its functions receive. */
export function defineTool<InputSchema extends Schema, Target = undefined, Result = unknown>(
  definition: ToolDefinition<InputSchema, Target, Result>,
): Tool<InputSchema, Target, Result> {
  const tool = Object.freeze({ ...definition }) as Tool<InputSchema, Target, Result>;
  checkTool(tool);
  return tool;
}
