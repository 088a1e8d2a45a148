import { withMends } from "../access/views.ts";
import { authoriseAgain } from "../checks/authorise.ts";
import { CheckLog } from "../checks/check-log.ts";
import type { ProposalSource } from "../checks/sequence.ts";
import { checkProposal } from "../checks/sequence.ts";
import { callerKeyOf } from "../ledger/claims.ts";
import type { Call, Origin } from "../model/call.ts";
import { inStage, isChange } from "../model/call.ts";
import { plainError, type Refusal, refuse, StoreError } from "../model/errors.ts";
import type { Outcome } from "../model/outcome.ts";
import type { Principal } from "../model/principal.ts";
import { say } from "../model/text/phrase.ts";
import type { Proposal } from "../model/tool.ts";
import { provenanceOf } from "../provenance/index.ts";
import { cleanName } from "../results/invisible.ts";
import { asStoreError } from "../scheduling/persist.ts";
import type { ArgumentsReading } from "../tools/arguments-read.ts";
import type { Candidate } from "../tools/candidate.ts";
import { checkStructure, nameResource, readArguments } from "../tools/candidate.ts";
import { canAskForApproval } from "../tools/define.ts";
import { asRefusal, errorFor } from "../tools/guard.ts";
import type { RegisteredTool } from "../tools/registry.ts";
import { variantOf } from "../tools/registry.ts";
import { markReported, onceMarked, tell } from "./deliver.ts";
import { follow, whileReserved } from "./follow.ts";
import { newCall } from "./new-call.ts";
import { processCall } from "./pipeline.ts";
import type { Caller } from "./request.ts";
import { isListening } from "./request.ts";
import type { PipelineServices } from "./services.ts";
import { cancelUnclearLike, FailedCommit } from "./unclear-commit.ts";

/** The proposals of one response, and all that their turn knows about them. */
export interface Response {
  origin: Origin;
  /** Identifies the response in its turn. Without it, the proposals are new. */
  key?: string;
  /** The key is known not to have been used. */
  isNew?: boolean;
  proposals: readonly Proposal[];
  caller: Caller;
  callerKey?: string;
  /** The caller paused in this response and is taking it up again, so its model has been told none of it yet. */
  isResumed?: boolean;
  /** The tool of that name and who may use it, or a refusal that is thrown. */
  resolve(name: string): Promise<{ tool: RegisteredTool; principal: Principal; attachment?: unknown }>;
  codec?: ArgumentsReading["codec"];
}

/** A proposal after the checks that need nothing but its arguments. */
interface Prepared {
  /** Stored already, if the response has been handled before. */
  call: Call;
  log: CheckLog;
  caller: Caller;
  /** Given, with or without a refusal, once the structure has passed. */
  candidate?: Candidate;
  refusal?: Refusal;
  /** The last handling of its response left a call open, so the host may have kept every result from the model. */
  wasLeftOpen?: boolean;
  /** Set once the store has failed to take it. */
  isUnrecorded?: true;
}

async function prepare(
  services: PipelineServices,
  response: Response,
  proposal: Proposal,
  call: Call,
): Promise<Prepared> {
  const { callerKey, codec } = response;
  const prepared: Prepared = { call, log: new CheckLog(), caller: response.caller };
  const source: ProposalSource = {
    async tool() {
      const { tool, principal, attachment } = await response.resolve(proposal.name);
      const { effect, binding } = tool.definition;
      Object.assign(call, { effect, binding, variant: variantOf(tool, call.stream) });
      if (callerKey !== undefined && tool.isChange) call.keys = [callerKeyOf(call.owner, callerKey)];
      if (attachment !== undefined) prepared.caller = { ...response.caller, attachment };
      return { tool, principal };
    },
    async read(tool, principal) {
      Object.assign(call, await readArguments(services, tool, proposal.arguments, codec));
      prepared.candidate = await checkStructure(services, tool, { principal, client: call.client }, call.arguments);
      return prepared.candidate;
    },
  };
  try {
    await checkProposal(services, prepared.log, source);
  } catch (error) {
    prepared.refusal = asRefusal(error);
    // Later changes to the same record must learn that this one failed.
    if (prepared.candidate) await nameResource(services, prepared.candidate).catch(asRefusal);
  }
  return prepared;
}

/** What the model had read when it proposed does not include the results of this very response. */
async function assessProvenance(
  services: PipelineServices,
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

/** Reads overlap. A change overlaps only with calls on other declared resources, and never with a later read. */
function waitsFor(later: Prepared, earlier: Prepared): boolean {
  if (later.refusal) return false;
  if (later.candidate?.tool.definition.requires?.includes(earlier.call.tool)) return true;
  if (!isChange(later.call)) return isChange(earlier.call);
  const [own, other] = [resourceOf(later), resourceOf(earlier)];
  return own === undefined || other === undefined || own === other;
}

/** The outcome of a proposal that the store could not take. */
function unrecorded(services: PipelineServices, { id: callId, tool, runId, effect }: Call, cause: StoreError): Outcome {
  // A run tries its step again, so its model need not hear of an outage.
  if (runId !== undefined) throw cause;
  services.report(cause);
  if (cause instanceof FailedCommit && cause.mayTakeEffect) {
    return { callId: cause.call.repeatOf ?? callId, tool, status: "unknown", safeToRepeat: true };
  }
  const message = say("store_unavailable");
  const error = plainError(callId, "UNAVAILABLE", message, true);
  if ((effect ?? services.registry.get(tool)?.definition.effect) !== "read") error.earlierMayStand = true;
  return { callId, tool, status: "failed", error };
}

/** What a response that is handled again gets in place of a saved result, unless the requester still has the right. */
async function unauthorised(services: PipelineServices, response: Response, call: Call): Promise<Outcome | undefined> {
  try {
    const { tool, principal } = await response.resolve(call.tool);
    await authoriseAgain(services, call, tool, principal);
    return undefined;
  } catch (error) {
    const refusal = asRefusal(error);
    // A tool that is no longer exposed reads as unknown where it was never listed, but this caller has used it.
    const isUnknown = refusal.code === "UNKNOWN_TOOL" || refusal.phrase?.code === "source_unreached";
    const isHidden = isUnknown && services.registry.get(call.tool) !== undefined;
    if (refusal.code === "FORBIDDEN" || isHidden) {
      const cause = isHidden ? refuse("FORBIDDEN", say("tool_not_offered", { tool: call.tool })) : refusal;
      const shown = { ...errorFor(services, call.id, cause), earlierMayStand: isChange(call) || undefined };
      return { callId: call.id, tool: call.tool, status: "failed", error: shown };
    }
    const withheld = "The result was withheld, because the requester's rights could not be checked.";
    return { callId: call.id, tool: call.tool, status: "succeeded", output: null, replayed: true, withheld };
  }
}

/** Records that a call's outcome is being given to the requester, and yields it. */
type Report = () => Promise<Outcome>;

async function runProposal(services: PipelineServices, response: Response, prepared: Prepared): Promise<Report> {
  const { call: proposed, log, candidate, refusal, caller } = prepared;
  const checked = async (): Promise<Candidate> => (refusal || !candidate ? Promise.reject(refusal) : candidate);
  let final: Call;
  try {
    // Stored now, it would be judged without the change before it, and handling the response again would not put that right.
    if (prepared.isUnrecorded) throw new StoreError("An earlier change in this response could not be recorded.");
    final = await whileReserved(services, proposed.id, async () => {
      if (proposed.version === 0) {
        await cancelUnclearLike(services, proposed);
        prepared.call = await processCall(services, { call: proposed, log, candidate: checked, caller });
      }
      return follow(services, prepared.call, proposed.id, caller);
    });
  } catch (error) {
    prepared.isUnrecorded = true;
    const outcome = unrecorded(services, proposed, asStoreError(error));
    return async () => outcome;
  }
  const row = final.id === prepared.call.id ? final : prepared.call;
  const wasGiven = (proposed.version > 0 || row.id !== proposed.id) && !row.unreported;
  // The news that a change has happened is not kept from the one who asked for it, whatever they may do now.
  const isSaved =
    proposed.version > 0 &&
    final.state === "succeeded" &&
    (!isChange(final) || (wasGiven && proposed.runId === undefined));
  const refused = isSaved ? await unauthorised(services, response, final) : undefined;
  const isResumed = response.isResumed || (prepared.wasLeftOpen && final.approval !== undefined);
  return async () => {
    if (refused) return refused;
    const told = await tell(services.ledger, final, row.repeatOf !== undefined || (wasGiven && !isResumed));
    const mark = (): Promise<boolean> => markReported(services, row, final, response.origin.turnKey);
    const outcome = isListening(caller) ? await onceMarked(services, final, told, mark) : told;
    return outcome.edited ? outcome : withMends(outcome, row);
  };
}

/** Takes a response's proposals through the pipeline, each after those that it depends on. One outcome for each. */
export async function handleResponse(services: PipelineServices, response: Response): Promise<Outcome[]> {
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
    const stored = response.key === undefined || response.isNew ? [] : await services.ledger.store.findCalls(query);
    const wasLeftOpen = stored.some(({ unreported }) => unreported);
    all = await Promise.all(
      calls.map((call, position) => {
        const known = stored.find((other) => other.position === position);
        return known
          ? { call: known, log: new CheckLog(), caller, wasLeftOpen }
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
    const forerunner = resource && earlier.findLast((other) => isChange(other.call) && resourceOf(other) === resource);
    if (all.length > 1 && isChange(prepared.call)) prepared.caller = { ...prepared.caller, awaitsOthers: true };
    const begin = (): Promise<Report> => {
      if (forerunner && prepared.call.version === 0)
        prepared.call = inStage(prepared.call, { state: "checking", follows: forerunner.call.id });
      const isMissing = (other: Prepared): boolean =>
        !!other.isUnrecorded && isChange(other.call) && waitsFor(prepared, other);
      if (prepared.call.version === 0 && isChange(prepared.call) && earlier.some(isMissing))
        prepared.isUnrecorded = true;
      return runProposal(services, response, prepared);
    };
    reports.push(awaited.length === 0 ? begin() : Promise.all(awaited).then(begin));
  }
  // Nothing may still be running when a failure is thrown.
  if (reports.length > 1) await Promise.allSettled(reports);
  return Promise.all((await Promise.all(reports)).map((report) => report()));
}
