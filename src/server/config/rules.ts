import { RE2JS } from "re2js";
import { canonicalJson } from "../../core/model/digest.ts";
import { refuse } from "../../core/model/errors.ts";
import type { JsonObject, JsonSchema } from "../../core/model/json.ts";
import type { Localized } from "../../core/model/text/language.ts";
import type { Tool } from "../../core/model/tool.ts";
import type { RefusalRule } from "../../sources/remote/refusals.ts";
import { type CompiledApproval, compileApproval } from "./approval-settings.ts";
import { checkArgumentPath } from "./argument-paths.ts";
import { type Bindings, Expression } from "./cel.ts";
import { outputSchemaFor } from "./output-fields.ts";
import type { Place } from "./place.ts";
import type { ToolSettings } from "./tool-settings.ts";

export type Arguments = Map<string, Expression>;

/** One tool's settings, with their expressions compiled. */
export interface Rules {
  settings: ToolSettings;
  place: Place;
  expressions: Expression[];
  allow?: Expression;
  validate?: { rule: Expression; message: Localized }[];
  set?: Arguments;
  approval?: CompiledApproval;
  key?: Expression;
  resource?: Expression;
  refusals?: RefusalRule[];
  reconcile?: { tool: string; arguments: Arguments; applied: Expression; absent?: Expression; output?: Expression };
  undo?: { tool: string; arguments: Arguments };
}

const proposed = ["input", "principal", "client"];
const sent = [...proposed, "idempotencyKey"];
const answered = [...sent, "result", "ageMs"];

function compileRefusals(refusals: ToolSettings["refusals"], place: Place): RefusalRule[] | undefined {
  return refusals?.map(({ match, ...rest }, index) => {
    try {
      // The text is another system's, so matching must take linear time.
      const pattern = match === undefined ? undefined : RE2JS.compile(match);
      return { ...rest, match: pattern && { test: (text) => pattern.matcher(text).find() } };
    } catch (error) {
      throw place.at("refusals", index, "match").error(`${(error as Error).message}. Escape a literal sign with \\.`);
    }
  });
}

/** Needs no tool, so a mistake shows even while the source is down. */
export function compileRules(settings: ToolSettings, place: Place): Rules {
  const expressions: Expression[] = [];
  const compileAt = (text: string, variables: string[], at: Place): Expression => {
    expressions.push(new Expression(text, variables, at));
    return expressions.at(-1) as Expression;
  };
  const compile = (text: string, variables: string[], ...path: (string | number)[]): Expression =>
    compileAt(text, variables, place.at(...path));
  const optional = (
    text: string | undefined,
    variables: string[],
    ...path: (string | number)[]
  ): Expression | undefined => (text === undefined ? undefined : compile(text, variables, ...path));
  const each = (texts: Record<string, string>, variables: string[], ...path: string[]): Arguments =>
    new Map(Object.entries(texts).map(([name, text]) => [name, compile(text, variables, ...path, name)]));
  const { approval, reconcile, undo } = settings;
  return {
    settings,
    place,
    expressions,
    allow: optional(settings.allow, proposed, "allow"),
    validate: settings.validate?.map(({ rule, message }, index) => ({
      rule: compile(rule, proposed, "validate", index, "rule"),
      message,
    })),
    set: settings.set && each(settings.set, sent, "set"),
    approval: approval && compileApproval(approval, place.at("approval"), (text, at) => compileAt(text, proposed, at)),
    key: optional(settings.key, proposed, "key"),
    resource: optional(settings.resource, proposed, "resource"),
    refusals: compileRefusals(settings.refusals, place),
    reconcile: reconcile && {
      tool: reconcile.tool,
      arguments: each(reconcile.arguments, sent, "reconcile", "arguments"),
      applied: compile(reconcile.applied, answered, "reconcile", "applied"),
      absent: optional(reconcile.absent, answered, "reconcile", "absent"),
      output: optional(reconcile.output, answered, "reconcile", "output"),
    },
    undo: undo && { tool: undo.tool, arguments: each(undo.arguments, [...proposed, "output"], "undo", "arguments") },
  };
}

export function valuesOf(expressions: Arguments, bindings: Bindings): JsonObject {
  return Object.fromEntries([...expressions].map(([name, expression]) => [name, expression.value(bindings)]));
}

/** Throws unless the schema has such an argument, or may have. */
export function checkArgument(schema: JsonSchema, name: string, place: Place): void {
  checkArgumentPath([schema], { steps: [name], isQuoted: true }, place);
}

function label(expression: Expression): (bindings: Bindings) => string {
  return (bindings) => {
    const value = expression.value(bindings);
    if (value === null || value === "") return expression.fail("Its value is empty.");
    return typeof value === "string" ? value : canonicalJson(value);
  };
}

/** Takes the arguments out of the schema, and fills them in on the way out. */
function withSetArguments(tool: Tool, set: Arguments): Partial<Tool> {
  const schema = tool.input as JsonSchema & { properties?: object; required?: string[] };
  for (const [name, { place }] of set) checkArgument(schema, name, place);
  const properties = Object.fromEntries(Object.entries(schema.properties ?? {}).filter(([name]) => !set.has(name)));
  const required = schema.required?.filter((name) => !set.has(name));
  const { reconcile } = tool;
  return {
    reconcile:
      reconcile &&
      ((context) => reconcile({ ...context, input: { ...context.input, ...valuesOf(set, { ...context }) } })),
    input: { ...schema, properties, ...(required && { required }) },
    // The preview is signed, so a value that changes while the call waits stops it.
    preview: (context) => valuesOf(set, { ...context, idempotencyKey: "(the call's idempotency key)" }),
    execute: (context) => tool.execute({ ...context, input: { ...context.input, ...valuesOf(set, { ...context }) } }),
  };
}

/** `allow` and `validate` add to the tool's own checks. Any other setting replaces the tool's. */
export function applyRules(tool: Tool, rules: Rules, defaults: Rules | undefined): Tool {
  const { validate, set, key, resource, settings, place } = rules;
  const { description, roles, contexts, requires, trusted, sinks, irreversible, idempotent, repeats, retry, output } =
    settings;
  const { rateLimit, timeoutMs, resultBytes, concurrency, pinned, variants, lint, secrets, html } = {
    ...defaults?.settings,
    ...settings,
  };
  const { title, heading, summary } = settings;
  const allow = rules.allow ?? defaults?.allow;
  const approval = rules.approval ?? (tool.effect === "read" ? undefined : defaults?.approval);
  if (output && tool.output)
    throw place.at("output").error("The module gives this tool an output schema. Narrow that.");
  const fields: Partial<Tool> = {
    ...{ description, roles, contexts, requires, trusted, sinks, irreversible, idempotent, repeats, retry },
    ...{ rateLimit, timeoutMs, resultBytes, concurrency, pinned, variants, lint, secrets, html },
    ...{ title, heading, summary, fields: settings.fields && { ...tool.fields, ...settings.fields } },
    ...(set && withSetArguments(tool, set)),
    output: output && outputSchemaFor(output),
    key: key && ((context) => label(key)({ ...context })),
    resource: resource && ((context) => label(resource)({ ...context })),
    authorize: allow && ((context) => allow.holds({ ...context }) && (tool.authorize ? tool.authorize(context) : true)),
    validate:
      validate &&
      ((context) => {
        const broken = validate.find(({ rule }) => !rule.holds({ ...context }));
        return broken ? refuse("INVALID_ARGUMENT", broken.message) : tool.validate?.(context);
      }),
    approval: approval as Tool["approval"],
    remember: settings.remember ?? defaults?.settings.remember,
  };
  return { ...tool, ...Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined)) };
}
