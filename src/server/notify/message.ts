import { revealInvisibleText } from "../../core/results/invisible.ts";
import { clip } from "../../core/results/text.ts";
import type { Channel } from "./settings.ts";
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

/** Chat and mail clients turn addresses into links, and the only link in a notice must be ours. */
function inert(text: string, length: number): string {
  const oneLine = revealInvisibleText(text.replace(/\s+/g, " "));
  return clip(oneLine.replaceAll("://", "[:]//").replace(/\bwww\./gi, "www[.]"), length);
}

export function messageFor({ data }: WebhookEvent, requesterName: string, language: Channel["language"]): Message {
  const words = language === "zh" ? chinese : english;
  const { approval, preview } = data;
  const signers = approval?.awaiting.map(({ role, people, count, escalated }, index) => {
    const who = role ?? people?.join("/") ?? words.self;
    return (index === 0 ? "" : escalated ? words.or : ", ") + (count > 1 ? `${who} × ${count}` : who);
  });
  const facts: [label: string, text: string | undefined, length: number][] = [
    [words.requester, requesterName, 48],
    [words.signers, signers?.join(""), 48],
    [words.atStep, approval?.step ? `${approval.step}/${approval.steps}` : undefined, 8],
    [words.expires, approval && `${approval.expiresAt.slice(0, 16).replace("T", " ")} UTC`, 24],
    [words.arguments, preview && JSON.stringify(preview.arguments), 180],
    [words.details, preview?.details ? JSON.stringify(preview.details) : undefined, 180],
  ];
  return {
    title: words[data.attention ?? approval?.why ?? "requested"] + words.colon + inert(data.tool, 64),
    lines: facts.flatMap(([label, text, length]) => (text ? label + words.colon + inert(text, length) : [])),
    action: words.action,
    url: data.url,
  };
}

export function plainText({ title, lines, action, url }: Message): string {
  return [title, ...lines, action, url].join("\n");
}
