import { createHmac } from "node:crypto";
import { escapedForSlack, feishuText, slackLink, slackText, withoutTags } from "./inert.ts";
import { type Message, plainText } from "./message.ts";
import type { Channel } from "./settings.ts";

type Robot = Exclude<Channel, { type: "webhook" | "mail" }>;

function slack({ title, lines, action, url }: Message): object {
  return {
    text: escapedForSlack(title),
    mrkdwn: false,
    unfurl_links: false,
    blocks: [
      { type: "header", text: slackText(title) },
      { type: "section", text: slackText(lines.join("\n")) },
      slackLink(action, url),
    ],
  };
}

function feishu({ title, lines, action, url }: Message): object {
  return {
    msg_type: "interactive",
    card: {
      header: { title: feishuText(title), template: "orange" },
      elements: [
        { tag: "div", text: feishuText(lines.join("\n")) },
        { tag: "action", actions: [{ tag: "button", type: "primary", text: feishuText(action), url }] },
      ],
    },
  };
}

/** The request that a chat service's robot takes, signed in that service's own way. */
export function robotRequest(channel: Robot, message: Message, now: number): { url: string; body: object } {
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
export function robotRefusal(reply: string): string | undefined {
  if (!reply.startsWith("{")) return undefined;
  const { code, errcode = code, msg, errmsg = msg } = JSON.parse(reply);
  return errcode ? `${errcode} ${errmsg}` : undefined;
}
