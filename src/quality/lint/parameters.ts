import type { JsonSchema } from "../../core/model/json.ts";
import { expand, listOf, propertiesOf, typesOf } from "../../core/tools/schema-walk.ts";
import { wordsOfName } from "./verbs.ts";

export interface Parameter {
  /** Dotted, with `[]` for an array's items. */
  path: string;
  /** The last step of the path, in snake case. */
  name: string;
  isTopLevel: boolean;
  description: string;
  types: string[];
  /** Its `enum` and `const` values. */
  choices: unknown[];
  /** It takes any text: nothing in the schema narrows what the text says. */
  isFreeText: boolean;
}

const known = new WeakMap<JsonSchema, Parameter[]>();

/** Every property at every depth. One that several places refer to is listed once. */
export function parametersOf(root: JsonSchema): Parameter[] {
  const cached = known.get(root);
  if (cached) return cached;
  const parameters = new Map<string, Parameter>();
  const seen = new Set<JsonSchema>();
  function visit(parts: readonly JsonSchema[], prefix: string): void {
    for (const part of parts.filter((each) => !seen.has(each))) {
      seen.add(part);
      visit(expand([part.items], root), prefix.replace(/\.$/, "[]."));
      for (const [name, schema] of Object.entries(propertiesOf(part))) {
        if (schema === false) continue;
        const path = prefix + name;
        const own = expand([schema], root);
        const earlier = parameters.get(path);
        // Each branch of a union may give one of the property's values.
        if (earlier) earlier.choices.push(...choicesOf(own));
        else
          parameters.set(path, { path, name: wordsOfName(name).join("_"), isTopLevel: prefix === "", ...factsOf(own) });
        visit(own, `${path}.`);
      }
    }
  }
  visit(expand([root], root), "");
  known.set(root, [...parameters.values()]);
  return [...parameters.values()];
}

function choicesOf(parts: readonly JsonSchema[]): unknown[] {
  return parts.flatMap((part) => ("const" in part ? [part.const] : listOf(part.enum)));
}

function factsOf(parts: readonly JsonSchema[]): Omit<Parameter, "path" | "name" | "isTopLevel"> {
  const types = typesOf(parts);
  const choices = choicesOf(parts);
  // Schema libraries write out a pattern for a format, and that one accepts any host.
  const hasPattern = parts.some((part) => part.pattern !== undefined && part.format === undefined);
  return {
    description: String(parts.find((part) => part.description)?.description ?? "").trim(),
    types,
    choices,
    isFreeText: choices.length === 0 && !hasPattern && (types.length === 0 || types.includes("string")),
  };
}
