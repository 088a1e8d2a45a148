import type { Kernel } from "../../core/kernel.ts";
import { type AwaitingReason, isRequesters } from "../../core/model/approval-rule.ts";
import { type Call, noticeIn } from "../../core/model/call.ts";
import { revealInvisible } from "../../core/results/invisible.ts";
import type { Channel } from "./settings.ts";
import type { Signers, WebhookEvent } from "./webhook.ts";

/** It holds no payload: the message is written from the call when it is sent. */
export interface Notice {
  callId: string;
  about: "approval" | NonNullable<Call["attention"]>;
  /** For an approval: why its signers are told, and the step that was waiting. */
  why?: AwaitingReason;
  step?: number;
  at: number;
  tries: number;
}

export const noticeLifeMs = 72 * 3_600_000;

/** The console's address. A function is asked at each use. */
export type ConsoleUrl = string | (() => string);

export function consolePage(url: ConsoleUrl, page: string): string {
  return `${(typeof url === "string" ? url : url()).replace(/\/+$/, "")}/#/${page}`;
}

function awaited(call: Call | undefined): Notice["about"] | undefined {
  return call?.state === "held" ? "approval" : call?.attention;
}

/** What a commit gives someone to be told of. */
export function newsIn(call: Call, before: Call | undefined): Pick<Notice, "about" | "why" | "step"> | undefined {
  const why = noticeIn(call, before);
  if (why) return { about: "approval", why, step: call.approval?.progress?.step };
  const about = awaited(call);
  return about && about !== awaited(before) ? { about } : undefined;
}

/** Nobody needs to hear of what has been dealt with meanwhile. */
export function isStillNews({ about, step }: Notice, call: Call): boolean {
  return awaited(call) === about && (step === undefined || step === call.approval?.progress?.step);
}

/** Who may sign now: those of the requirements that wait, and those whom they have been escalated to. */
function signersNow({ approval }: Call): Signers {
  return (approval?.requirements ?? []).flatMap(({ role, people, count, escalate }, place) => {
    const { state = "waiting", signedBy = [], escalated } = approval?.progress?.requirements[place] ?? {};
    if (state !== "waiting") return [];
    const lacking = { role, people: people?.filter((id) => !signedBy.includes(id)), count: count - signedBy.length };
    return escalate && escalated ? [lacking, { ...escalate.to, count: lacking.count, escalated }] : [lacking];
  });
}

export function wants(channel: Channel, call: Call, about: Notice["about"]): boolean {
  const { type, events, tenant, tools, roles, people } = channel;
  if ((tenant !== undefined && tenant !== call.tenant) || (tools && !tools.includes(call.tool))) return false;
  if (about !== "approval") return events.includes("attention");
  const isForThem = (signers: Signers[number]): boolean => {
    const isOwn = isRequesters(signers);
    // A requester's own confirmation is no business of a group's, unless the channel asks for it.
    if (!roles && !people) return !isOwn || type === "webhook";
    const ids = isOwn ? [call.principal] : (signers.people ?? []);
    return Boolean(roles?.includes(isOwn ? "self" : (signers.role ?? "")) || people?.some((id) => ids.includes(id)));
  };
  return events.includes("approval") && signersNow(call).some(isForThem);
}

export function eventFor(
  kernel: Kernel,
  call: Call,
  { about, why = "requested", at }: Notice,
  url: ConsoleUrl,
  details: boolean,
): WebhookEvent {
  const view = kernel.view(call, "owner");
  const approval = about === "approval" ? view.approval : undefined;
  return {
    type: about === "approval" ? "approval.requested" : "attention.needed",
    timestamp: new Date(at).toISOString(),
    data: {
      callId: call.id,
      tool: call.tool,
      requester: call.principal,
      tenant: view.tenant,
      url: consolePage(url, approval ? `inbox/${approval.id}` : "attention"),
      approval: approval && {
        ...{ id: approval.id, expiresAt: approval.expiresAt, requirements: approval.requirements },
        ...{ why, step: approval.step, steps: approval.steps, awaiting: signersNow(call) },
      },
      attention: about === "approval" ? undefined : about,
      preview: details
        ? { arguments: revealInvisible(view.arguments), details: view.approval?.preview.details ?? null }
        : undefined,
    },
  };
}
