import { outcomeOf, plainError } from "../access/views.ts";
import { authorise } from "../checks/authorise.ts";
import {
  type Candidate,
  callerKeyOf,
  checkSemantics,
  checkStructure,
  nameResource,
  provenanceOf,
  readArguments,
  restoreCandidate,
} from "../checks/candidate.ts";
import type { Call } from "../model/call.ts";
import type { Refusal, StoreError } from "../model/errors.ts";
import type { JsonObject, JsonSchema } from "../model/json.ts";
import type { Outcome } from "../model/outcome.ts";
import type { Principal } from "../model/principal.ts";
import type { Proposal } from "../model/tool.ts";
import { revealInvisibleText } from "../results/invisible.ts";
import { clip } from "../results/text.ts";
import { asStoreError } from "../scheduling/persist.ts";
import type { Services } from "../services.ts";
import { canAskForApproval } from "../tools/define.ts";
import { asRefusal, errorFor, guard, Trail } from "../tools/guard.ts";
import { type RegisteredTool, variantOf } from "../tools/registry.ts";
import { admit, deny } from "./admit.ts";
import { markReported } from "./deliver.ts";
import { follow, inHand } from "./follow.ts";
import { type Caller, isListening, newCall, type Origin } from "./origin.ts";

/** The proposals of one response, and all that their turn knows about them. */
export interface Response {
  origin: Origin;
  /** Identifies the response in its turn. Without it, the proposals are new. */
  key?: string;
  proposals: readonly Proposal[];
  caller: Caller;
  callerKey?: string;
  /** The tool of that name and who may use it, or a refusal that is thrown. */
  resolve(name: string): Promise<{ tool: RegisteredTool; principal: Principal; attachment?: unknown }>;
  restore?(parsed: JsonObject, inputSchema: JsonSchema): JsonObject;
}

/** A proposal after the checks that need nothing but its arguments. */
interface Prepared {
  /** Stored already, if the response has been handled before. */
  call: Call;
  trail: Trail;
  caller: Caller;
  /** Given, with or without a refusal, once the structure has passed. */
  candidate?: Candidate;
  refusal?: Refusal;
}

/** Text from a model, made fit to store and show. */
export function cleanName(name: unknown): string {
  return revealInvisibleText(clip(typeof name === "string" ? name : "", 128).toWellFormed());
}

async function prepare(services: Services, response: Response, proposal: Proposal, call: Call): Promise<Prepared> {
  const trail = new Trail();
  const { caller, callerKey, restore } = response;
  let candidate: Candidate | undefined;
  try {
    trail.begin("tool");
    const { tool, principal, attachment } = await response.resolve(proposal.name);
    call.effect = tool.definition.effect;
    call.variant = variantOf(tool, call.stream);
    if (callerKey !== undefined && tool.isChange) call.keys = [callerKeyOf(call.owner, callerKey)];
    trail.begin("structure");
    const parsed = readArguments(services, tool, proposal.arguments);
    call.arguments = restore ? await guard(services, "input", () => restore(parsed, tool.inputSchema)) : parsed;
    candidate = await checkStructure(services, tool, principal, call.arguments);
    await checkSemantics(services, candidate, trail);
    return { call, trail, candidate, caller: attachment === undefined ? caller : { ...caller, attachment } };
  } catch (error) {
    const refusal = asRefusal(error);
    // Later changes to the same record must learn that this one failed.
    if (candidate) await nameResource(services, candidate).catch(asRefusal);
    return { call, trail, caller, candidate, refusal };
  }
}

/** What the model had read when it proposed does not include the results of this very response. */
async function assessProvenance(
  services: Services,
  { origin, caller }: Response,
  all: readonly Prepared[],
): Promise<void> {
  for (const { candidate, refusal } of all) {
    if (refusal || !candidate || !(services.host.policy || canAskForApproval(candidate.tool.definition))) continue;
    if (caller.journal?.has("turn") || caller.journal?.has("result")) await caller.journal.flush();
    await provenanceOf(services, origin.stream, candidate);
  }
}

function resourceOf({ call, candidate }: Prepared): string | undefined {
  return candidate?.resource?.claim ?? call.resource;
}

function isChange({ call }: Prepared): boolean {
  return call.effect !== undefined && call.effect !== "read";
}

/** Reads overlap. A change overlaps only with calls on other declared resources, and never with a later read. */
function waitsFor(later: Prepared, earlier: Prepared): boolean {
  if (later.refusal) return false;
  if (later.candidate?.tool.definition.requires?.includes(earlier.call.tool)) return true;
  if (!isChange(later)) return isChange(earlier);
  const [own, other] = [resourceOf(later), resourceOf(earlier)];
  return own === undefined || other === undefined || own === other;
}

/** The outcome of a proposal that the store could not take. */
export function unrecorded(services: Services, call: Pick<Call, "id" | "tool" | "runId">, cause: StoreError): Outcome {
  // A run tries its step again, so its model need not hear of an outage.
  if (call.runId !== undefined) throw cause;
  services.report(cause);
  const message =
    "The store is unavailable, so this request sent nothing, though an earlier one may have. Making the same request again is safe.";
  return {
    callId: call.id,
    tool: call.tool,
    status: "failed",
    error: plainError(call.id, "UNAVAILABLE", message, true),
  };
}

/** What a response that is handled again gets in place of a saved result, unless the requester still has the right. */
async function unauthorised(services: Services, response: Response, call: Call): Promise<Outcome | undefined> {
  try {
    const { tool, principal } = await response.resolve(call.tool);
    await authorise(services, await restoreCandidate(services, call, tool, principal), call.target);
    return undefined;
  } catch (error) {
    const refusal = asRefusal(error);
    if (refusal.code === "FORBIDDEN") {
      return { callId: call.id, tool: call.tool, status: "failed", error: errorFor(services, call.id, refusal) };
    }
    const withheld = "The result was withheld, because the requester's rights could not be checked.";
    return outcomeOf({ ...call, output: null, truncated: undefined, withheld }, true);
  }
}

/** Records that a call's outcome is being given to the requester, and yields it. */
type Report = () => Promise<Outcome>;

async function carryOut(services: Services, response: Response, prepared: Prepared): Promise<Report> {
  const { call: proposed, trail, candidate, refusal, caller } = prepared;
  let final: Call;
  try {
    final = await inHand(services, proposed.id, async () => {
      if (refusal) prepared.call = await deny(services, proposed, trail, refusal, caller);
      else if (candidate) prepared.call = await admit(services, { call: proposed, candidate, trail, caller });
      return follow(services, prepared.call, proposed.id, caller);
    });
  } catch (error) {
    const outcome = unrecorded(services, proposed, asStoreError(error));
    return async () => outcome;
  }
  const row = final.id === prepared.call.id ? final : prepared.call;
  const wasGiven = (proposed.version > 0 || row.id !== proposed.id) && !row.unreported;
  // A run that resumes has not told its model yet.
  const isReplay = wasGiven && proposed.version > 0 && isChange(prepared) && proposed.runId === undefined;
  const guarded = isReplay && final.state === "succeeded" ? await unauthorised(services, response, final) : undefined;
  return async () => {
    if (guarded) return guarded;
    if (isListening(caller))
      await markReported(services, row, final).catch((error) => services.report(asStoreError(error)));
    return outcomeOf(final, row.repeatOf !== undefined || wasGiven);
  };
}

/** Takes a response's proposals through the pipeline, each after those that it depends on. One outcome for each. */
export async function handleResponse(services: Services, response: Response): Promise<Outcome[]> {
  const { origin, proposals, caller } = response;
  const key = response.key ?? services.newId("one");
  const calls = proposals.map((proposal, position) => {
    const tool = services.registry.get(proposal.name)?.name ?? cleanName(proposal.name);
    const providerCallId = proposal.id === undefined ? undefined : cleanName(proposal.id);
    return newCall(services, origin, { response: key, position, tool, providerCallId });
  });
  let all: Prepared[];
  try {
    const query = { stream: origin.stream, turnKey: origin.turnKey, response: key, limit: proposals.length };
    const stored = response.key === undefined ? [] : await services.store.findCalls(query);
    all = await Promise.all(
      calls.map((call, position) => {
        const twin = stored.find((other) => other.position === position);
        return twin
          ? { call: twin, trail: new Trail(), caller }
          : prepare(services, response, proposals[position] as Proposal, call);
      }),
    );
    await assessProvenance(services, response, all);
  } catch (error) {
    const cause = asStoreError(error);
    return calls.map((call) => unrecorded(services, call, cause));
  }

  const reports: Promise<Report>[] = [];
  for (const [position, prepared] of all.entries()) {
    const earlier = all.slice(0, position);
    const awaited = reports.filter((_, index) => waitsFor(prepared, earlier[index] as Prepared));
    const resource = prepared.candidate?.tool.isChange && !prepared.refusal ? resourceOf(prepared) : undefined;
    const forerunner = resource && earlier.findLast((other) => isChange(other) && resourceOf(other) === resource);
    if (all.length > 1 && isChange(prepared)) prepared.caller = { ...prepared.caller, awaitsOthers: true };
    const begin = (): Promise<Report> => {
      if (forerunner) prepared.call.follows = forerunner.call.id;
      return carryOut(services, response, prepared);
    };
    reports.push(awaited.length === 0 ? begin() : Promise.all(awaited).then(begin));
  }
  // Nothing may still be running when a failure is thrown.
  if (reports.length > 1) await Promise.allSettled(reports);
  return Promise.all((await Promise.all(reports)).map((report) => report()));
}
