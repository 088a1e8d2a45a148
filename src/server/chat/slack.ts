import { SocketModeClient } from "@slack/socket-mode";
import {
  type Block,
  type Logger,
  LogLevel,
  WebAPIPlatformError,
  WebAPIRateLimitedError,
  WebClient,
} from "@slack/web-api";
import { deliveryMs } from "../notify/deliver.ts";
import { escapedForSlack, slackLink, slackText } from "../notify/inert.ts";
import type { Button, Card } from "./card.ts";
import { ChatError, type ChatService, type Click, type Listener, longestReason, pressIn } from "./service.ts";
import type { AppSettings } from "./settings.ts";

/** A `block_actions` payload. */
interface Interaction {
  type?: string;
  user?: { id?: string };
  container?: { channel_id?: string; message_ts?: string };
  actions?: { action_id?: string; value?: string; action_ts?: string }[];
  state?: { values?: { rejection?: { reason?: { value?: string | null } } } };
}

const contentErrors = ["invalid_blocks", "msg_blocks_too_long", "msg_too_long"];
const asText = { mrkdwn: false, unfurl_links: false, unfurl_media: false };

/** The SDK would write to standard output, which may be carrying MCP. Its failures reach us as errors. */
const ignore = (): void => {};
const logger: Logger = {
  ...{ debug: ignore, info: ignore, warn: ignore, error: ignore, setLevel: ignore, setName: ignore },
  getLevel: () => LogLevel.ERROR,
};

function actions({ label, press }: Button, style: string): Block {
  const button = {
    type: "button",
    style,
    text: slackText(label),
    action_id: press.action,
    value: JSON.stringify(press),
  };
  return { type: "actions", elements: [button] } as Block;
}

function contentOf({ title, sections, approve, reject, link }: Card): { text: string; blocks: Block[] } {
  // Without `expand`, Slack hides the end of a long block behind "see more".
  const paragraph = (text: string): object => ({ type: "section", text: slackText(text), expand: true });
  const element = { type: "plain_text_input", action_id: "reason", max_length: longestReason };
  const blocks = [
    { type: "header", text: slackText(title) },
    ...sections.flatMap((each) => [...each.map(paragraph), { type: "divider" }]),
    approve && actions(approve, "primary"),
    reject && { type: "input", block_id: "rejection", label: slackText(reject.reasonLabel), element },
    reject && actions(reject, "danger"),
    slackLink(link.label, link.url),
  ];
  return { text: escapedForSlack(title), blocks: blocks.filter(Boolean) as Block[] };
}

function clickIn({ type, user, container, actions: [action] = [], state }: Interaction): Click | undefined {
  const isOurs = type === "block_actions" && ["approve", "reject"].includes(action?.action_id ?? "");
  const press = isOurs ? pressIn(JSON.parse(action?.value ?? "null")) : undefined;
  if (!press || !user?.id) return undefined;
  const message = `${container?.channel_id} ${container?.message_ts}`;
  const reason = state?.values?.rejection?.reason?.value ?? undefined;
  return { eventId: `${user.id} ${message} ${action?.action_ts}`, users: [user.id], message, press, reason };
}

function refusal(error: Error): never {
  if (error instanceof WebAPIRateLimitedError)
    throw new ChatError("The app is over Slack's rate.", { retryAfterMs: error.retryAfter * 1000 });
  const isAboutContent = error instanceof WebAPIPlatformError && contentErrors.includes(error.data.error);
  throw new ChatError(`Slack did not take the request: ${error.message}`, { isAboutContent });
}

export function slack({ botToken, appToken, url }: Extract<AppSettings, { type: "slack" }>): ChatService {
  // Tries are counted in the store, where they outlive the process.
  const options = { slackApiUrl: url, timeout: deliveryMs, retryConfig: { retries: 0 }, rejectRateLimitedCalls: true };
  const { chat } = new WebClient(botToken, { ...options, logger });

  /** A decision shows on its card, so only a refusal is answered in words. */
  async function answer(listener: Listener, interaction: Interaction): Promise<void> {
    const click = clickIn(interaction);
    if (!click) return;
    const { accepted, text } = await listener.onClick(click);
    if (!accepted) await chat.postMessage({ channel: click.users[0] ?? "", text: escapedForSlack(text), ...asText });
  }

  return {
    async send(user, card) {
      const { channel, ts } = await chat.postMessage({ channel: user, ...contentOf(card), ...asText }).catch(refusal);
      return `${channel} ${ts}`;
    },
    async update(message, card) {
      const [channel = "", ts = ""] = message.split(" ");
      await chat.update({ channel, ts, ...contentOf(card), parse: "none" }).catch(refusal);
    },
    async listen(listener, signal) {
      // When the SDK's own reconnection fails, it rejects a promise that nobody holds, which ends the process.
      const connection = new SocketModeClient({
        appToken,
        logger,
        autoReconnectEnabled: false,
        clientOptions: { ...options },
      });
      const trouble = (error: unknown): void => listener.onTrouble(`${error}`);
      connection.on("interactive", ({ ack, body }: { ack(): Promise<void>; body: Interaction }) => {
        ack().catch(trouble);
        answer(listener, body).catch(trouble);
      });
      const ended = new Promise((resolve) => connection.once("disconnected", resolve));
      const disconnect = (): void => void connection.disconnect();
      signal.addEventListener("abort", disconnect);
      try {
        await connection.start();
        listener.onOpen();
        await ended;
      } catch (error) {
        throw error ?? new ChatError("Slack closed the connection before it was ready.");
      } finally {
        signal.removeEventListener("abort", disconnect);
      }
    },
  };
}
