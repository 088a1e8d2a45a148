import type { Call, Requirement } from "../../model/call.ts";
import type { PolicyTerms } from "../../model/host.ts";
import type { Note, Preview } from "../../model/outcome.ts";
import type { ProvenanceServices } from "../../provenance/index.ts";
import type { Candidate } from "../../tools/candidate.ts";
import type { GuardServices } from "../../tools/guard.ts";
import { askedFor, requesterAlone, withoutOverlap } from "./requirements.ts";

/** Who must sign a call, and what they should know. With no requirements, it is not held. */
export interface Hold {
  requirements: Requirement[];
  notes: Preview["notes"];
}

export async function holdFor(
  services: GuardServices & ProvenanceServices,
  call: Call,
  candidate: Candidate,
  target: unknown,
  terms: PolicyTerms,
  precedents: { questions: Note[]; notes: Note[] },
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
  notes.push(...precedents.notes, ...precedents.questions);
  const editors = call.edit?.editors ?? [];
  if (call.edit) notes.push({ kind: "edit", message: `Edited by ${editors.at(-1)}.`, callId: call.edit.of });
  if (call.undoes) notes.push({ kind: "undo", message: "This takes back an earlier call.", callId: call.undoes });
  // What someone else wrote would run in the requester's name.
  const isOthersWording = editors.some((editor) => editor !== call.principal);
  if (precedents.questions.length > 0 || isOthersWording) requirements.push(requesterAlone);
  return { requirements: withoutOverlap(requirements), notes };
}
