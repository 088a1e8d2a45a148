/** Chat and mail clients turn addresses into links, and the only link in a message must be ours. */
export function withoutLinks(text: string): string {
  return text.replaceAll("://", "[:]//").replace(/\b(www)\./gi, "$1[.]");
}

/** Feishu, DingTalk and WeCom read a mention or a link from angle brackets, even in plain text, and have no escape. */
export function withoutTags(text: string): string {
  return text.replaceAll("<", "＜").replaceAll(">", "＞");
}

export function feishuText(text: string): object {
  return { tag: "plain_text", content: withoutTags(text) };
}

export function slackText(text: string): { type: "plain_text"; text: string; emoji: false } {
  return { type: "plain_text", text, emoji: false };
}

/** For the places where Slack reads markup: a message's own `text`, and a link. */
export function escapedForSlack(text: string): string {
  return text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}

/** A link and not a button, since Slack reports a press of any button and expects an answer. */
export function slackLink(label: string, url: string): { type: "section"; text: object } {
  return { type: "section", text: { type: "mrkdwn", text: `<${escapedForSlack(url)}|${label}>`, verbatim: true } };
}
