import type { Kernel } from "../../core/kernel.ts";
import type { Approval } from "../../core/model/api.ts";
import type { Call } from "../../core/model/call.ts";
import { callIdOf } from "../../core/model/ids.ts";
import type { JournalBodies } from "../../core/model/journal.ts";
import { revealInvisibleText } from "../../core/results/invisible.ts";
import { redactText } from "../../core/results/redact.ts";
import { clip } from "../../core/results/text.ts";
import type { Visitor } from "../auth/visitors.ts";
import { historyOf } from "./approval-history.ts";
import { describeCall } from "./call-detail.ts";
import { personOf, principalsOf } from "./people.ts";
import type { ApprovalDetail } from "./wire.ts";

const turnsPerRead = 500;
const longestPrompt = 2000;

async function promptOf({ store }: Kernel, { stream, turnKey }: Call): Promise<string | undefined> {
  const prompts = new Set<string>();
  for (let afterSequence: number | undefined = 0; afterSequence !== undefined; ) {
    const turns = await store.entries<JournalBodies["turn"]>({
      stream,
      kinds: ["turn"],
      afterSequence,
      limit: turnsPerRead,
    });
    for (const { turn, body } of turns) if (turn === turnKey && body.prompt) prompts.add(body.prompt);
    afterSequence = turns[turnsPerRead - 1]?.sequence as number | undefined;
  }
  return prompts.size > 0 ? revealInvisibleText(clip(redactText([...prompts].join("\n")), longestPrompt)) : undefined;
}

/** The requirements that are not yet met, each with the number of signatures that it lacks. */
function lacking({ requirements, progress }: Approval): ApprovalDetail["awaiting"] {
  return requirements.flatMap(({ role, people, count, step }, place) => {
    const { state, signedBy = [] } = progress[place] ?? {};
    return state === "met" ? [] : { role, people, count: count - signedBy.length, step };
  });
}

/** Gathers what an approver reads. It gives nothing for a call that was never held, or is not the visitor's to see. */
export function approvalDescriber(
  kernel: Kernel,
  visitor: Visitor,
): (id: string) => Promise<ApprovalDetail | undefined> {
  const principalOf = principalsOf(kernel);
  return async (id) => {
    const view = callIdOf(id) ? await visitor.actor.inspect(id) : undefined;
    const [call] = view ? await kernel.store.calls([view.id]) : [];
    if (!view?.approval || !call?.approval) return undefined;

    const { signatures, requirements, approvedBefore = [], yourTurn } = view.approval;
    const named = [
      ...[call.principal, call.delegate ?? [], call.edit?.editors ?? [], approvedBefore, yourTurn?.for ?? []],
      ...signatures.flatMap((each) => [each.by, each.for ?? []]),
      ...requirements.flatMap(({ people = [], escalate }) => [...people, ...(escalate?.to.people ?? [])]),
    ];
    const people = await Promise.all([...new Set(named.flat())].map(principalOf));
    const { principal, caller, operates } = visitor;
    const isHeld = view.state === "held";
    const { budgets } = view.approval.preview;
    const tool = kernel.tools.get(call.tool);
    return {
      ...view.approval,
      call: await describeCall(kernel, visitor, view, principalOf),
      ...(await historyOf(kernel, visitor, call, principalOf)),
      names: Object.fromEntries(people.map((each) => [each.id, personOf(each).name])),
      displayNames: await kernel.displayNames(view.approval),
      said: await promptOf(kernel, call),
      about: tool && {
        description: tool.definition.description,
        effect: tool.definition.effect,
        inputSchema: tool.inputSchema,
        canUndo: tool.definition.undo !== undefined,
      },
      budgetsNow: isHeld && budgets ? await kernel.presentUse(budgets) : undefined,
      awaiting: isHeld ? lacking(view.approval) : [],
      can: {
        decide: yourTurn !== undefined && caller.canApprove,
        cancel: isHeld && (call.principal === principal.id || (operates && caller.canApprove)),
      },
    };
  };
}
