import { createHmac } from "node:crypto";
import { type Message, plainText } from "./message.ts";
import type { Channel } from "./settings.ts";

type ChatChannel = Exclude<Channel, { type: "webhook" | "mail" }>;

/** These services read a mention or a link from angle brackets, even in plain text, and have no escape for them. */
function withoutTags(text: string): string {
  return text.replaceAll("<", "＜").replaceAll(">", "＞");
}

function slack({ title, lines, action, url }: Message): object {
  const plain = (text: string): object => ({ type: "plain_text", text, emoji: false });
  const escaped = (text: string): string =>
    text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
  return {
    text: escaped(title),
    mrkdwn: false,
    unfurl_links: false,
    blocks: [
      { type: "header", text: plain(title) },
      { type: "section", text: plain(lines.join("\n")) },
      // A button would need the Slack app to have an address for interactions.
      { type: "section", text: { type: "mrkdwn", text: `<${escaped(url)}|${action}>`, verbatim: true } },
    ],
  };
}

function feishu({ title, lines, action, url }: Message): object {
  const plain = (text: string): object => ({ tag: "plain_text", content: withoutTags(text) });
  return {
    msg_type: "interactive",
    card: {
      header: { title: plain(title), template: "orange" },
      elements: [
        { tag: "div", text: plain(lines.join("\n")) },
        { tag: "action", actions: [{ tag: "button", type: "primary", text: plain(action), url }] },
      ],
    },
  };
}

/** The request that a chat service's robot takes, signed in that service's own way. */
export function chatRequest(channel: ChatChannel, message: Message, now: number): { url: string; body: object } {
  const { url } = channel;
  const secret = "secret" in channel ? channel.secret : undefined;
  const text = { msgtype: "text", text: { content: withoutTags(plainText(message)) } };
  switch (channel.type) {
    case "slack":
      return { url, body: slack(message) };
    case "wecom":
      return { url, body: text };
    case "feishu": {
      const timestamp = `${Math.floor(now / 1000)}`;
      const proof = secret && { timestamp, sign: createHmac("sha256", `${timestamp}\n${secret}`).digest("base64") };
      return { url, body: { ...proof, ...feishu(message) } };
    }
    case "dingtalk": {
      const address = new URL(url);
      if (secret) {
        const timestamp = `${Math.floor(now)}`;
        address.searchParams.set("timestamp", timestamp);
        address.searchParams.set(
          "sign",
          createHmac("sha256", secret).update(`${timestamp}\n${secret}`).digest("base64"),
        );
      }
      return { url: address.href, body: text };
    }
  }
}

/** Feishu, DingTalk and WeCom refuse a message with status 200 and a code in the body. */
export function chatRefusal(reply: string): string | undefined {
  if (!reply.startsWith("{")) return undefined;
  const { code, errcode = code, msg, errmsg = msg } = JSON.parse(reply);
  return errcode ? `${errcode} ${errmsg}` : undefined;
}
