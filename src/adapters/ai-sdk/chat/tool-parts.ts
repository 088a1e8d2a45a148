import type { Kernel } from "../../../core/kernel.ts";
import { isUnsent } from "../../../core/model/call.ts";
import type { Json } from "../../../core/model/json.ts";
import type { Outcome } from "../../../core/model/outcome.ts";
import { inWords } from "../../../core/model/text/fields.ts";
import { redact, redactArguments } from "../../../core/results/redact.ts";
import { argumentsObject, type Wire } from "../../../providers/reading.ts";
import type { FrameworkCall } from "../../relay.ts";
import { finalCall } from "../../waiting.ts";
import type { Answer, Reader } from "./conversation.ts";
import { type CallPlace, isCallPlace } from "./log.ts";
import type { ChatCall, ChatDecision } from "./wire.ts";

export function placeOf({ tools }: Kernel, { id, name, arguments: given }: FrameworkCall, callId?: string): CallPlace {
  const definition = tools.get(name)?.definition;
  const input = redact((argumentsObject(given) ?? {}) as Json, { rules: definition?.secrets });
  return { type: "call", id, name: definition?.name ?? name, input, callId };
}

/** Only for a call that the reader owns or may decide. */
export async function describeCall(
  { kernel, actor, owner }: Reader,
  callId: string,
): Promise<{ call: ChatCall; input: Json; outcome: Outcome } | undefined> {
  const outcome = await kernel.outcome(callId);
  const final = outcome && (await finalCall(kernel, outcome.callId));
  if (!outcome || !final) return undefined;
  const approval = final.approval && (await actor.inspect(final.id))?.approval;
  const isHeld = outcome.status === "held";
  const { title = inWords(final.tool), fields } = kernel.tools.get(final.tool)?.definition ?? {};
  const call: ChatCall = {
    outcome: outcome.status === "succeeded" ? { ...outcome, output: null } : outcome,
    title,
    fields,
    ...(outcome.status === "pending" && final.accepted && { isAccepted: true }),
    ...(final.compensation?.state === "succeeded" && { isUndone: true }),
    ...(approval && { approval, names: await kernel.displayNames(approval) }),
    can: { decide: isHeld && approval?.yourTurn !== undefined, cancel: isUnsent(final) && final.owner === owner },
  };
  return { call, input: redactArguments(final), outcome };
}

/** The decision in a part that `addToolApprovalResponse` has answered. It signs the digest that the page was shown. */
export function decisionIn({ state, approval }: Wire): ChatDecision | undefined {
  const [id, digest] = state === "approval-responded" ? String(approval?.id).split(" ") : [];
  if (!id || !digest) return undefined;
  return approval.approved === true
    ? { action: "approve", id, digest }
    : { action: "reject", id, digest, reason: approval.reason };
}

async function stateOf(kernel: Kernel, outcome: Outcome, { approval, can }: ChatCall): Promise<Wire> {
  if (outcome.status === "succeeded") {
    const output = outcome.truncated ? await kernel.fullOutput(outcome.callId) : outcome.output;
    return { state: "output-available", output };
  }
  if (outcome.status === "failed") return { state: "output-error", errorText: outcome.error.message };
  if (outcome.status === "unknown" && outcome.final) {
    const errorText = `The target answered with an error, and may have partly acted: ${outcome.answer}`;
    return { state: "output-error", errorText };
  }
  // Pages offer buttons for this state, so it is kept from anyone whose signature is not awaited.
  if (can.decide && approval) {
    return { state: "approval-requested", approval: { id: `${approval.id} ${approval.digest}` } };
  }
  return { state: "input-available" };
}

/** The part before the ledger is asked. `providerExecuted` tells `useChat` that no tool of the page's is to answer it. */
export function proposedPart({ id, name, input }: CallPlace, step: number): Wire {
  // Some providers use the same ids in every response.
  return { type: `tool-${name}`, toolCallId: `${step}-${id}`, providerExecuted: true, state: "input-available", input };
}

async function toolPart(reader: Reader, place: CallPlace, step: number): Promise<Wire> {
  const part = proposedPart(place, step);
  if (place.callId === undefined) return part;
  const found = await describeCall(reader, place.callId);
  if (!found) return { ...part, state: "output-error", errorText: "The record of this call is no longer kept." };
  const { call, input, outcome } = found;
  return { ...part, input, toolMetadata: { countersign: call }, ...(await stateOf(reader.kernel, outcome, call)) };
}

/** An answer's parts, with each call as it stands now. */
export async function partsOf(reader: Reader, { steps }: Pick<Answer, "steps">): Promise<Wire[]> {
  const parts: Wire[] = [];
  for (const [position, step] of steps.entries()) {
    const shown = step.parts.map((part) => (isCallPlace(part) ? toolPart(reader, part, position) : part));
    parts.push({ type: "step-start" }, ...(await Promise.all(shown)));
  }
  return parts;
}
