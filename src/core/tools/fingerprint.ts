import { digestOf } from "../model/digest.ts";
import { isRecord } from "../model/json.ts";
import type { Tool } from "../model/tool.ts";
import type { RegisteredTool } from "./registry.ts";

const defaultKeyWindowMs = 24 * 60 * 60 * 1000;
const wording = ["description", "title", "examples", "$comment"];
/** Under these keywords the keys are names that the author chose, so "description" is a field and no wording. */
const namedSchemas = ["properties", "patternProperties", "dependentSchemas", "$defs", "definitions"];
const literals = ["const", "enum", "default", "dependentRequired", "dependencies"];

function withoutWording(schema: unknown): unknown {
  if (Array.isArray(schema)) return schema.map(withoutWording);
  if (!isRecord(schema)) return schema;
  const kept = Object.entries(schema).filter(([keyword]) => !wording.includes(keyword));
  return Object.fromEntries(
    kept.map(([keyword, value]) => {
      if (literals.includes(keyword)) return [keyword, value];
      if (!namedSchemas.includes(keyword) || !isRecord(value)) return [keyword, withoutWording(value)];
      return [keyword, Object.fromEntries(Object.entries(value).map(([name, each]) => [name, withoutWording(each)]))];
    }),
  );
}

function digestOfFacts(facts: unknown): string {
  return digestOf(JSON.parse(JSON.stringify(facts)));
}

/** Whether two schemas accept the same values, however they are worded. */
export function isSameSchema(left: unknown, right: unknown): boolean {
  return left === right || digestOfFacts(withoutWording(left)) === digestOfFacts(withoutWording(right));
}

/** For how long the target remembers a key. Zero if it does not deduplicate. */
export function keyWindowMs({ idempotent }: Tool): number {
  if (!idempotent) return 0;
  return (idempotent === true ? undefined : idempotent.windowMs) ?? defaultKeyWindowMs;
}

const fingerprints = new WeakMap<RegisteredTool, string>();

/**
 * Names a version of a tool's behaviour. Approvals and attempts are bound to it. Wording is left out, and so are
 * functions, which each build prints differently: `version` stands in for those.
 */
export function fingerprintOf(tool: RegisteredTool): string {
  let fingerprint = fingerprints.get(tool);
  if (fingerprint === undefined) {
    const { name, binding, effect, version, irreversible, sinks } = tool.definition;
    const schemas = withoutWording([tool.inputSchema, tool.outputSchema]);
    const windowMs = keyWindowMs(tool.definition);
    fingerprint = digestOfFacts({ name, binding, effect, version, irreversible, sinks, windowMs, schemas });
    fingerprints.set(tool, fingerprint);
  }
  return fingerprint;
}

/** The fingerprint that approvals in a format 1 store were signed with. */
function formatOneFingerprint({ definition, inputSchema, outputSchema }: RegisteredTool): string {
  const { name, description, effect, irreversible, idempotent, sinks } = definition;
  const version = definition.formatOneVersion ?? definition.version;
  const facts = { name, description, effect, version, irreversible, idempotent, sinks, inputSchema, outputSchema };
  return digestOfFacts(facts);
}

export function hasFingerprint(tool: RegisteredTool, fingerprint: string): boolean {
  return fingerprint === fingerprintOf(tool) || fingerprint === formatOneFingerprint(tool);
}
