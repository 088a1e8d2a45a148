import type { PolicyTerms } from "../../checks/authorise.ts";
import type { Candidate } from "../../checks/candidate.ts";
import type { Call, Requirement } from "../../model/call.ts";
import type { Preview } from "../../model/outcome.ts";
import type { Services } from "../../services.ts";
import type { Repeat } from "../repeats.ts";
import { askedFor, requesterAlone, withoutOverlap } from "./requirements.ts";

/** Who must sign a call, and what they should know. With no requirements, it is not held. */
export interface Hold {
  requirements: Requirement[];
  notes: Preview["notes"];
}

/** With no key or resource to compare, a reworded proposal cannot be told from the call that is in doubt. */
async function callInDoubt({ store }: Services, call: Call, candidate: Candidate): Promise<Call | undefined> {
  if (!candidate.tool.isChange || candidate.businessKey || candidate.resource) return undefined;
  return (await store.findCalls({ owner: call.owner, tool: call.tool, inDoubt: true, limit: 1 }))[0];
}

export async function holdFor(
  services: Services,
  call: Call,
  candidate: Candidate,
  target: unknown,
  terms: PolicyTerms,
  repeat: Repeat,
): Promise<Hold> {
  const requirements = await askedFor(services, call, candidate, target, terms);
  const notes: Hold["notes"] = [];
  if (terms.hold) notes.push({ kind: "policy", message: terms.reason ?? "The host's policy holds this call." });
  const { influenced, origins = [] } = candidate.provenance ?? {};
  if (influenced && (!call.edit || origins.some(({ suspicious }) => suspicious))) {
    notes.push({
      kind: "influenced",
      message: "Not every value in this call comes from the user or a trusted source.",
    });
  }
  if ("note" in repeat && repeat.note) notes.push(repeat.note);
  const doubtful = await callInDoubt(services, call, candidate);
  if (doubtful) {
    const message = `An earlier "${call.tool}" call may or may not have taken effect. This one could repeat it.`;
    notes.push({ kind: "unknown_call", message, callId: doubtful.id });
  }
  const editors = call.edit?.editors ?? [];
  if (call.edit) notes.push({ kind: "edit", message: `Edited by ${editors.at(-1)}.`, callId: call.edit.of });
  if (call.undoes) notes.push({ kind: "undo", message: "This takes back an earlier call.", callId: call.undoes });
  // What someone else wrote would run in the requester's name.
  const isOthersWording = editors.some((editor) => editor !== call.principal);
  if (repeat.kind === "ask" || doubtful || isOthersWording) requirements.push(requesterAlone);
  return { requirements: withoutOverlap(requirements), notes };
}
