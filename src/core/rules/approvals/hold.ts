import type { BudgetPreview } from "../../model/budget.ts";
import type { Call } from "../../model/call.ts";
import { nameOf } from "../../model/digest.ts";
import type { PolicyTerms } from "../../model/host.ts";
import type { Note } from "../../model/outcome.ts";
import { say } from "../../model/text/phrase.ts";
import { type ProvenanceServices, provenanceOf } from "../../provenance/index.ts";
import { checkedRule } from "../../tools/approval-rule.ts";
import type { Candidate } from "../../tools/candidate.ts";
import { canAskForApproval } from "../../tools/define.ts";
import { guard } from "../../tools/guard.ts";
import { type Ask, asksOf, requesterAlone } from "./requirements.ts";

/** What the rules ask of a call, and what its signers should know. With no asks, it is not held. */
export interface Hold {
  asks: Ask[];
  notes: Note[];
  budgets?: BudgetPreview[];
}

/** What the tool and the policy ask for. The policy can only add. */
async function askedFor(
  services: ProvenanceServices,
  call: Call,
  candidate: Candidate,
  target: unknown,
  terms: PolicyTerms,
): Promise<Ask[]> {
  const { tool, input, principal, client } = candidate;
  if (!canAskForApproval(tool.definition) && !terms.hold) return [];
  const provenance = await provenanceOf(services, call.stream, candidate);
  const { approval = "never" } = tool.definition;
  const rule =
    typeof approval === "function"
      ? checkedRule(
          await guard(services, "approval", () => approval({ input, principal, client, target, provenance })),
          "The tool",
          "approval",
        )
      : approval;
  // A grant that was made with no such warning in sight must not lift the policy's hold, so its name has the reason.
  const policyHold = `policy:${nameOf(terms.reason)}`;
  return [...asksOf(rule, provenance.influenced, "self"), ...asksOf(terms.hold, provenance.influenced, policyHold)];
}

export async function holdFor(
  services: ProvenanceServices,
  call: Call,
  candidate: Candidate,
  target: unknown,
  terms: PolicyTerms,
  precedents: { questions: Note[]; notes: Note[] },
): Promise<Hold> {
  const asks = await askedFor(services, call, candidate, target, terms);
  const notes: Hold["notes"] = [];
  const { reason, phrase } = terms;
  if (terms.hold) notes.push({ kind: "policy", ...(reason ? { message: reason, phrase } : say("policy_holds")) });
  const { influenced, origins = [] } = candidate.provenance ?? {};
  if (influenced && (!call.edit || origins.some(({ suspicious }) => suspicious))) {
    notes.push({ kind: "influenced", ...say("influenced") });
  }
  notes.push(...precedents.notes, ...precedents.questions);
  const editors = call.edit?.editors ?? [];
  if (call.edit)
    notes.push({ kind: "edit", ...say("edited_by", { editor: editors.at(-1) ?? "" }), callId: call.edit.of });
  if (call.undoes) notes.push({ kind: "undo", ...say("undoes_call"), callId: call.undoes });
  // What someone else wrote would run in the requester's name.
  const isOthersWording = editors.some((editor) => editor !== call.principal);
  if (precedents.questions.length > 0 || isOthersWording) asks.push({ requirements: [requesterAlone] });
  return { asks, notes };
}
