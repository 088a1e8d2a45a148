import type { JsonSchema } from "../../core/model/json.ts";
import { compileSchema } from "../../core/tools/schema.ts";
import { whyNotStrict } from "../../providers/schema/dialects.ts";
import { parametersOf } from "./parameters.ts";
import { type LintedTool, quoted, type Rule } from "./rule.ts";

const mostListedSingly = 20;

/** The schema as a runtime would list it, or what is wrong with it. */
export function listedSchema({ inputSchema, describedOnly }: LintedTool): JsonSchema | Error {
  try {
    return describedOnly ? compileSchema(inputSchema, "input").json : inputSchema;
  } catch (error) {
    return error as Error;
  }
}

function strictRule(provider: "openai" | "anthropic", label: string): Rule {
  return {
    severity: "warning",
    why: `Without strict mode, ${label} does not hold the model to the schema, so more calls are refused and tried again.`,
    fix: "Give each object fixed properties and each value a type. Turn a map into an array of { key, value }.",
    checkTool(tool) {
      const schema = listedSchema(tool);
      const obstacle = schema instanceof Error ? undefined : whyNotStrict(schema, provider);
      return obstacle && `It cannot be strict for ${label}: ${obstacle}.`;
    },
  };
}

export const schemaRules: Record<string, Rule> = {
  "schema-invalid": {
    severity: "error",
    why: "No call can be checked against it, and a runtime will not start with it.",
    fix: "Write valid JSON Schema, draft-07 or 2020-12, that describes an object.",
    checkTool(tool) {
      const schema = listedSchema(tool);
      return schema instanceof Error ? schema.message : undefined;
    },
  },
  "parameter-untyped": {
    severity: "warning",
    why: "Any value passes the check, and the model must guess what to send.",
    fix: "Give each one a type, or an enum of its values.",
    checkTool({ inputSchema }) {
      const untyped = parametersOf(inputSchema).filter((each) => each.types.length + each.choices.length === 0);
      return untyped.length > 0 ? `No type for ${quoted(untyped.map((each) => each.path))}.` : undefined;
    },
  },
  "extra-properties": {
    severity: "warning",
    why: "A misspelt or invented argument is passed on or dropped, and the model believes that it took effect.",
    fix: 'Set "additionalProperties": false. A runtime does so itself for a schema that does not say.',
    checkList(tools) {
      const extrasOf = ({ inputSchema }: LintedTool): unknown =>
        inputSchema.additionalProperties ?? inputSchema.unevaluatedProperties;
      const open = tools
        .filter(extrasOf)
        .map(({ name }) => ({ tool: name, message: "The schema allows undeclared arguments." }));
      const silent = tools.filter((tool) => extrasOf(tool) === undefined).map((tool) => tool.name);
      // Most servers leave it out of every schema, which is one habit and one finding.
      if (silent.length > mostListedSingly) {
        return [
          ...open,
          { message: `${silent.length} schemas do not forbid undeclared arguments: ${quoted(silent)}.` },
        ];
      }
      return [
        ...open,
        ...silent.map((tool) => ({ tool, message: "The schema does not forbid undeclared arguments." })),
      ];
    },
  },
  "not-strict-openai": strictRule("openai", "OpenAI"),
  "not-strict-anthropic": strictRule("anthropic", "Anthropic"),
};
