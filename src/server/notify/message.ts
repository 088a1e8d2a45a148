import type { Kernel } from "../../core/kernel.ts";
import type { Call } from "../../core/model/call.ts";
import { displayNameOf } from "../../core/model/principal.ts";
import { type Language, languageFor, localize, renderPreview, renderValue } from "../../core/model/text/index.ts";
import { entryOf } from "../../core/model/text/language.ts";
import { revealInvisibleText } from "../../core/results/invisible.ts";
import { clip } from "../../core/results/text.ts";
import { principalsOf } from "../http/people.ts";
import { withoutLinks } from "./inert.ts";
import type { WebhookEvent } from "./webhook.ts";

/** A notice for people. Each line is plain text on one line, and all of it fits the smallest limit, WeCom's 2 KB. */
export interface Message {
  title: string;
  lines: string[];
  action: string;
  url: string;
}

const english = {
  requested: "Approval needed",
  step: "Your turn to approve",
  escalated: "Approval escalated",
  reminder: "Approval still needed",
  inbox: (count: number): string => `Approvals needed: ${count}`,
  attention: (count: number): string => `Calls that need an operator: ${count}`,
  more: (count: number): string => `and ${count} more`,
  atStep: "Step",
  or: " or ",
  unknown: "Outcome unknown",
  compensation_failed: "Compensation failed",
  late_result: "A result came late",
  requester: "Requested by",
  signers: "To be signed by",
  self: "the requester",
  expires: "Expires",
  arguments: "Arguments",
  details: "Details",
  action: "Review in Countersign",
  colon: ": ",
};

const chinese: typeof english = {
  requested: "待审批",
  step: "轮到你审批",
  escalated: "审批已升级",
  reminder: "审批催办",
  inbox: (count) => `${count} 项待审批`,
  attention: (count) => `${count} 项调用待处理`,
  more: (count) => `另有 ${count} 项`,
  atStep: "环节",
  or: "或",
  unknown: "结果未知",
  compensation_failed: "补偿失败",
  late_result: "结果迟到",
  requester: "申请人",
  signers: "审批人",
  self: "申请人本人",
  expires: "截止时间",
  arguments: "参数",
  details: "详情",
  action: "在 Countersign 中查看",
  colon: "：",
};

export const noticeWords: Record<Language, typeof english> = { en: english, "zh-CN": chinese };

const mostListed = 8;

export function onOneLine(text: string, length: number): string {
  return clip(withoutLinks(revealInvisibleText(text.replace(/\s+/g, " "))), length);
}

function titleOf(kernel: Kernel, { tool, approval }: Call, language: Language): string {
  return localize(approval?.preview.wording?.title ?? kernel.tools.get(tool)?.definition.title ?? tool, language);
}

function namesIn(kernel: Kernel, language: Language): (id: string) => Promise<string> {
  const principalOf = principalsOf(kernel);
  return async (id) => localize(displayNameOf(await principalOf(id)), language);
}

export async function messageFor(kernel: Kernel, call: Call, { data }: WebhookEvent, tag: string): Promise<Message> {
  const language = languageFor(tag);
  const words = noticeWords[language];
  const nameOf = namesIn(kernel, language);
  const { approval, preview } = data;
  const signers = approval?.awaiting.map(async ({ role, people, count, escalated }, index) => {
    const named = people && (await Promise.all(people.slice(0, mostListed).map(nameOf))).join("/");
    const who = role ? localize(entryOf(kernel.roleNames(), role) ?? role, language) : (named ?? words.self);
    return (index === 0 ? "" : escalated ? words.or : ", ") + (count > 1 ? `${who} × ${count}` : who);
  });
  const held = call.approval?.preview;
  // A heading quotes arguments, so only a channel with `details` gets it.
  const shown = preview && held && renderPreview(held, language);
  const heading = shown && held.wording?.heading ? shown.heading : titleOf(kernel, call, language);
  const args = preview && renderValue(preview.arguments, language, held?.wording);
  const facts: [label: string, text: string | undefined, length: number][] = [
    [words.requester, await nameOf(call.principal), 48],
    [words.signers, signers && (await Promise.all(signers)).join(""), 48],
    [words.atStep, approval?.step ? `${approval.step}/${approval.steps}` : undefined, 8],
    [words.expires, approval && `${approval.expiresAt.slice(0, 16).replace("T", " ")} UTC`, 24],
    [words.arguments, args?.text.replaceAll("\n", " · "), 180],
    [words.details, shown?.details?.text.replaceAll("\n", " · "), 180],
  ];
  return {
    title: words[data.attention ?? approval?.why ?? "requested"] + words.colon + onOneLine(heading, 64),
    lines: facts.flatMap(([label, text, length]) => (text ? label + words.colon + onOneLine(text, length) : [])),
    action: words.action,
    url: data.url,
  };
}

/** One message for many calls: how many there are of each tool and requester. */
export async function gatheredMessage(
  kernel: Kernel,
  calls: readonly Call[],
  page: "inbox" | "attention",
  url: string,
  tag: string,
): Promise<Message> {
  const language = languageFor(tag);
  const words = noticeWords[language];
  const nameOf = namesIn(kernel, language);
  const counts = new Map<string, number>();
  for (const call of calls) {
    const what = `${onOneLine(titleOf(kernel, call, language), 40)} · ${onOneLine(await nameOf(call.principal), 20)}`;
    counts.set(what, (counts.get(what) ?? 0) + 1);
  }
  const listed = [...counts].slice(0, mostListed);
  const lines = listed.map(([what, count]) => (count > 1 ? `${what} × ${count}` : what));
  const unlisted = listed.reduce((left, [, count]) => left - count, calls.length);
  if (unlisted > 0) lines.push(words.more(unlisted));
  return { title: words[page](calls.length), lines, action: words.action, url };
}

export function plainText({ title, lines, action, url }: Message): string {
  return [title, ...lines, action, url].join("\n");
}
