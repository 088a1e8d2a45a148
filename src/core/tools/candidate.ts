import type { Call } from "../model/call.ts";
import { canonicalJson, nameOf } from "../model/digest.ts";
import { type Issue, type Refusal, refuse } from "../model/errors.ts";
import type { Json, JsonObject } from "../model/json.ts";
import type { Mend } from "../model/mend.ts";
import type { Principal } from "../model/principal.ts";
import type { Provenance } from "../model/provenance.ts";
import { wordingAt } from "../model/text/fields.ts";
import { say } from "../model/text/phrase.ts";
import { toJson } from "../results/normalise.ts";
import { type ArgumentsReading, readAndMend } from "./arguments-read.ts";
import type { GuardServices } from "./guard.ts";
import { guard, passes } from "./guard.ts";
import type { RegisteredTool } from "./registry.ts";

/** A proposal whose arguments have passed the tool's schema. */
export interface Candidate {
  tool: RegisteredTool;
  principal: Principal;
  client?: string;
  arguments: JsonObject;
  mended?: Mend[];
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
  const faults = issues.slice(0, 5).map((issue) => {
    const { label } = wordingAt(tool.definition, issue.path.split("."));
    return label === undefined ? issue : { ...issue, label };
  });
  const { title } = tool.definition;
  return refuse("INVALID_ARGUMENT", say("invalid_arguments", { tool: tool.name, title, faults }), { issues });
}

export async function checkStructure(
  services: GuardServices,
  tool: RegisteredTool,
  { principal, client }: Pick<Candidate, "principal" | "client">,
  args: JsonObject,
): Promise<Candidate> {
  // The tool's functions get a copy, so that nothing they do to it changes what is signed and stored.
  const text = JSON.stringify(args);
  const result = await guard(services, "input", () => tool.schemas.input.validate(JSON.parse(text)));
  if ("issues" in result) throw invalid(tool, result.issues);
  const json = await guard(services, "input", () => toJson(result.value));
  const isSame = JSON.stringify(json) === text || canonicalJson(json) === canonicalJson(args);
  return { tool, principal, client, arguments: args, input: result.value, inputJson: isSame ? undefined : json };
}

/** The candidate of a stored call, with the very input that was recorded. */
export async function restoreCandidate(
  services: GuardServices,
  call: Call,
  tool: RegisteredTool,
  principal: Principal,
): Promise<Candidate> {
  const recorded = canonicalJson(call.input ?? call.arguments);
  const requester = { principal, client: call.client };
  let candidate = await checkStructure(services, tool, requester, call.arguments);
  if (call.input && canonicalJson(candidate.inputJson ?? candidate.arguments) !== recorded) {
    // A default such as a new id or today's date differs each time; the recorded input has the one that was seen.
    candidate = await checkStructure(services, tool, requester, call.input as JsonObject);
  }
  if (canonicalJson(candidate.inputJson ?? candidate.arguments) !== recorded) {
    throw refuse("CONFLICT", say("arguments_read_differently"));
  }
  return { ...candidate, arguments: call.arguments, inputJson: call.input, provenance: call.provenance };
}

async function nameFrom(
  services: GuardServices,
  candidate: Candidate,
  field: "key" | "resource",
): Promise<string | undefined> {
  const { tool, input, principal, client } = candidate;
  const name: unknown = await guard(services, field, () => tool.definition[field]?.({ input, principal, client }));
  if (name === undefined || name === null) return undefined;
  if ((typeof name === "string" && name !== "") || typeof name === "number") return String(name);
  throw refuse("INTERNAL", `The tool's "${field}" must return text.`);
}

export async function nameResource(services: GuardServices, candidate: Candidate): Promise<void> {
  if (!candidate.tool.definition.resource) return;
  const label = await nameFrom(services, candidate, "resource");
  if (label !== undefined) candidate.resource = { label, claim: `r${nameOf(candidate.principal.tenant ?? "", label)}` };
}

/** Runs `validate`, then names the key and the resource. */
export async function checkSemantics(services: GuardServices, candidate: Candidate): Promise<void> {
  const { tool, input, principal, client } = candidate;
  const { validate, key } = tool.definition;
  if (validate) await passes(services, "validate", () => validate({ input, principal, client }));
  await nameResource(services, candidate);
  const label = key && tool.isChange ? await nameFrom(services, candidate, "key") : undefined;
  if (label !== undefined) candidate.businessKey = `k${nameOf(principal.tenant ?? "", tool.name, label)}`;
}

/** The arguments as every check will see them, with their slips mended. */
export function readArguments(
  services: GuardServices,
  { definition: tool, schemas }: RegisteredTool,
  raw: unknown,
  codec?: ArgumentsReading["codec"],
): Promise<Pick<Candidate, "arguments" | "mended">> {
  const reading = { tool, schema: schemas.input, limits: services.limits, codec };
  return guard(services, "input", () => readAndMend(raw, reading));
}

/** The claims by which an identical proposal is found: one for the arguments, and one for the input if it differs. */
export function intentsOf(owner: string, { tool, arguments: args, inputJson }: Candidate): string[] {
  const forms = inputJson === undefined ? [args] : [args, inputJson];
  const { binding } = tool.definition;
  const subject = binding === undefined ? [owner, tool.name] : [owner, tool.name, binding];
  return forms.map((form) => `i${nameOf(...subject, canonicalJson(form))}`);
}
