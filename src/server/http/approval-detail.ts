import { maySign } from "../../core/access/person.ts";
import type { Kernel } from "../../core/kernel.ts";
import type { Call, Requirement, StoredApproval } from "../../core/model/call.ts";
import { callIdOf } from "../../core/model/ids.ts";
import type { JournalBodies } from "../../core/model/journal.ts";
import type { Principal } from "../../core/model/principal.ts";
import { revealInvisibleText } from "../../core/results/invisible.ts";
import { redactText } from "../../core/results/redact.ts";
import { clip } from "../../core/results/text.ts";
import type { Visitor } from "../auth/visitors.ts";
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
function lacking(call: Call, { requirements }: StoredApproval, signers: readonly Principal[]): Requirement[] {
  return requirements
    .map((each) => ({ ...each, count: each.count - signers.filter((signer) => maySign(call, each, signer)).length }))
    .filter(({ count }) => count > 0);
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

    const { signedBy } = view.approval;
    const signers = await Promise.all([...new Set(signedBy)].map(principalOf));
    const involved = await Promise.all(
      [call.principal, call.delegate ?? [], call.edit?.editors ?? []].flat().map(principalOf),
    );
    const { principal, caller, operates } = visitor;
    const isHeld = view.state === "held";
    const awaiting = isHeld ? lacking(call, call.approval, signers) : [];
    const isAwaited = !signedBy.includes(principal.id) && awaiting.some((each) => maySign(call, each, principal));
    const tool = kernel.tools.get(call.tool);
    return {
      ...view.approval,
      call: view,
      names: Object.fromEntries([...involved, ...signers].map((each) => [each.id, personOf(each).name])),
      said: await promptOf(kernel, call),
      about: tool && {
        description: tool.definition.description,
        effect: tool.definition.effect,
        inputSchema: tool.inputSchema,
        canUndo: tool.definition.undo !== undefined,
      },
      awaiting: awaiting.map(({ role, count }) => ({ role, count })),
      can: {
        decide: isAwaited && caller.canApprove && caller.onBehalfOf === undefined,
        cancel: isHeld && (call.principal === principal.id || (operates && caller.canApprove)),
      },
    };
  };
}
