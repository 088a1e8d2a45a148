import type { Call } from "../model/call.ts";
import { canonicalJson, nameOf } from "../model/digest.ts";
import { type Issue, isRefusal, type Refusal, refuse } from "../model/errors.ts";
import type { Json, JsonObject } from "../model/json.ts";
import type { Principal } from "../model/principal.ts";
import type { Provenance } from "../model/provenance.ts";
import { toJson } from "../results/normalise.ts";
import type { Services } from "../services.ts";
import { parseArguments } from "../tools/arguments.ts";
import { guard, type Trail, verdict } from "../tools/guard.ts";
import type { RegisteredTool } from "../tools/registry.ts";

/** A proposal whose arguments have passed the tool's schema. */
export interface Candidate {
  tool: RegisteredTool;
  principal: Principal;
  arguments: JsonObject;
  // biome-ignore lint/suspicious/noExplicitAny: it has whatever type the tool's schema gives
  input: any;
  /** The input as JSON, where it differs from the arguments. */
  inputJson?: Json;
  /** What the tool's `resource` returned, and the claim for it. */
  resource?: { label: string; claim: string };
  businessKey?: string;
  provenance?: Provenance;
}

function invalid(tool: RegisteredTool, issues: Issue[]): Refusal {
  const listed = issues.slice(0, 5).map(({ path, message }) => (path ? `${path}: ${message}` : message));
  return refuse("INVALID_ARGUMENT", `The arguments for "${tool.name}" are not valid. ${listed.join("; ")}`, { issues });
}

export async function checkStructure(
  services: Services,
  tool: RegisteredTool,
  principal: Principal,
  args: JsonObject,
): Promise<Candidate> {
  // The tool's functions get a copy, so that nothing they do to it changes what is signed and stored.
  const text = JSON.stringify(args);
  const result = await guard(services, "input", () => tool.schemas.input.validate(JSON.parse(text)));
  if ("issues" in result) throw invalid(tool, result.issues);
  const json = await guard(services, "input", () => toJson(result.value));
  const isSame = JSON.stringify(json) === text || canonicalJson(json) === canonicalJson(args);
  return { tool, principal, arguments: args, input: result.value, inputJson: isSame ? undefined : json };
}

/** The candidate of a stored call, with the very input that was recorded. */
export async function restoreCandidate(
  services: Services,
  call: Call,
  tool: RegisteredTool,
  principal: Principal,
): Promise<Candidate> {
  const recorded = canonicalJson(call.input ?? call.arguments);
  let candidate = await checkStructure(services, tool, principal, call.arguments);
  if (call.input && canonicalJson(candidate.inputJson ?? candidate.arguments) !== recorded) {
    // A default such as a new id or today's date differs each time; the recorded input has the one that was seen.
    candidate = await checkStructure(services, tool, principal, call.input as JsonObject);
  }
  if (canonicalJson(candidate.inputJson ?? candidate.arguments) !== recorded) {
    throw refuse("CONFLICT", "The tool now reads these arguments differently. Propose it again.");
  }
  return { ...candidate, arguments: call.arguments, inputJson: call.input, provenance: call.provenance };
}

async function nameFrom(
  services: Services,
  candidate: Candidate,
  field: "key" | "resource",
): Promise<string | undefined> {
  const { tool, input, principal } = candidate;
  const name: unknown = await guard(services, field, () => tool.definition[field]?.({ input, principal }));
  if (name === undefined || name === null) return undefined;
  if ((typeof name === "string" && name !== "") || typeof name === "number") return String(name);
  throw refuse("INTERNAL", `The tool's "${field}" must return text.`);
}

export async function nameResource(services: Services, candidate: Candidate): Promise<void> {
  if (!candidate.tool.definition.resource) return;
  const label = await nameFrom(services, candidate, "resource");
  if (label !== undefined) candidate.resource = { label, claim: `r${nameOf(candidate.principal.tenant ?? "", label)}` };
}

/** Runs `validate`, then names the key and the resource. */
export async function checkSemantics(services: Services, candidate: Candidate, trail: Trail): Promise<void> {
  const { tool, input, principal } = candidate;
  const { validate, key } = tool.definition;
  trail.begin("semantics");
  if (validate) await verdict(services, "validate", () => validate({ input, principal }));
  await nameResource(services, candidate);
  const label = key && tool.isChange ? await nameFrom(services, candidate, "key") : undefined;
  if (label !== undefined) candidate.businessKey = `k${nameOf(principal.tenant ?? "", tool.name, label)}`;
}

export function readArguments({ limits }: Services, tool: RegisteredTool, raw: unknown): JsonObject {
  const args = parseArguments(raw, tool.inputSchema, limits);
  if (isRefusal(args)) throw args;
  return args;
}

/** The first two checks: structure, then semantics. */
export async function candidateOf(
  services: Services,
  tool: RegisteredTool,
  principal: Principal,
  raw: unknown,
  trail: Trail,
): Promise<Candidate> {
  trail.begin("structure");
  const candidate = await checkStructure(services, tool, principal, readArguments(services, tool, raw));
  await checkSemantics(services, candidate, trail);
  return candidate;
}

/** The claims by which an identical proposal is found: one for the arguments, and one for the input if it differs. */
export function intentsOf(owner: string, { tool, arguments: args, inputJson }: Candidate): string[] {
  const forms = inputJson === undefined ? [args] : [args, inputJson];
  return forms.map((form) => `i${nameOf(owner, tool.name, canonicalJson(form))}`);
}

export function callerKeyOf(owner: string, key: string): string {
  return `c${nameOf(owner, key)}`;
}

export function isCallerKey(claim: string): boolean {
  return claim.startsWith("c");
}

/** Worked out once. For a model's proposal that is before any call of its response has run. */
export async function provenanceOf(services: Services, stream: string, candidate: Candidate): Promise<Provenance> {
  if (candidate.provenance) return candidate.provenance;
  if (services.declarations.size > 0) await Promise.allSettled(services.declarations);
  candidate.provenance = await services.provenance.assess(stream, candidate.tool.definition, candidate.arguments);
  return candidate.provenance;
}
