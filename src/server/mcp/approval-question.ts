import { type InputRequiredResult, inputRequired, inputResponse } from "@modelcontextprotocol/server";
import type { Approval } from "../../core/model/api.ts";
import { isRequesters } from "../../core/model/approval-rule.ts";
import type { Remember } from "../../core/model/grant.ts";
import type { Json } from "../../core/model/json.ts";
import type { Outcome, Preview } from "../../core/model/outcome.ts";
import { revealInvisible } from "../../core/results/invisible.ts";
import { redactFields } from "../../core/results/redact.ts";
import type { Exchange } from "./gateway.ts";
import { grantChoices } from "./grant-choices.ts";
import { type RoundState, sealState } from "./request-state.ts";

type Held = Extract<Outcome, { status: "held" }>;

const questionKey = "countersign_approval";
/** A person must see all that they approve, and a longer question would not be read in a dialog. */
const longestQuestion = 64 * 1024;
const noGrant = "Ask me again";

function choicesFor({ gateway }: Exchange, approval: Approval | undefined): Map<string, Remember> {
  if (!approval) return new Map();
  const { remember, preview } = approval;
  return grantChoices(remember, preview, gateway.kernel.tools.get(preview.tool)?.definition.sinks);
}

/** `given` is the client's answers for the upstream, which go with the call if this question is accepted. */
function questionAbout(preview: Preview, given: Record<string, unknown> | undefined): string {
  const { tool, arguments: args, details, resource, irreversible, notes, origins } = preview;
  const answers = given && revealInvisible(redactFields(given as Json));
  const warnings = [
    ...(irreversible ? ["This cannot be undone."] : []),
    ...notes.map(({ message }) => message),
    ...origins.filter(({ suspicious }) => suspicious).map(({ explanation }) => explanation),
  ];
  // As JSON, nothing that a model or a third party wrote can pass for a line of ours.
  const facts = { arguments: args, ...(details !== null && { details }), resource, answers };
  const lines = [...new Set(warnings)].map((warning) => warning.replace(/\s+/g, " "));
  return [`Countersign: run ${JSON.stringify(tool)}?`, ...lines, JSON.stringify(facts, null, 2)].join("\n");
}

/** Whether the client can show its user a form, and their answer counts. */
export function canAsk({ speaksForUser, capabilities: { elicitation } }: Exchange): boolean {
  return speaksForUser && elicitation !== undefined && !(elicitation.url && !elicitation.form);
}

/** The question to put to the client, if its user alone decides and it can ask them. */
export async function askInPlace(
  exchange: Exchange,
  subject: unknown,
  { approval, callId }: Held,
  upstream: RoundState["upstream"],
): Promise<InputRequiredResult | undefined> {
  if (!canAsk(exchange)) return undefined;
  const stored = await exchange.gateway.kernel.actor(exchange.identity).inspect(approval.id);
  const isOwn = stored?.approval?.requirements.every((each) => isRequesters(each) && !each.signedInWithinMs);
  const message = questionAbout(approval.preview, upstream?.inputResponses);
  if (!isOwn || message.length > longestQuestion) return undefined;
  const choices = [...choicesFor(exchange, stored?.approval).keys()];
  const remember = { type: "string" as const, title: "Next time", enum: [noGrant, ...choices], default: noGrant };
  const approve = { type: "boolean" as const, title: "Approve" };
  const question = inputRequired.elicit({
    message,
    // Some clients accept a form unasked, and fill in its defaults. So `approve` has no default.
    requestedSchema: { type: "object", properties: { approve, ...(choices.length > 0 && { remember }) } },
  });
  const state = { approval: { id: approval.id, digest: approval.digest, callId }, upstream };
  return inputRequired({
    inputRequests: { [questionKey]: question },
    requestState: await sealState(exchange, subject, state),
  });
}

/** An approval can be decided once, so an answer that is sent again changes nothing. One that says neither yes nor no leaves it open. */
export async function applyAnswer(
  exchange: Exchange,
  { id, digest }: NonNullable<RoundState["approval"]>,
): Promise<void> {
  const answer = inputResponse(exchange.request.inputResponses, questionKey);
  if (!exchange.speaksForUser || answer.kind !== "elicit" || answer.action === "cancel") return;
  const actor = exchange.gateway.kernel.actor(exchange.identity);
  const approves = answer.action === "accept" ? answer.content?.approve : false;
  if (approves === true) {
    const choice = answer.content?.remember ?? noGrant;
    const choices = choice === noGrant ? undefined : choicesFor(exchange, (await actor.inspect(id))?.approval);
    await actor.approve(id, { digest, remember: choices?.get(String(choice)) });
  }
  if (approves === false) await actor.reject(id, { reason: "Declined in the MCP client." });
}
