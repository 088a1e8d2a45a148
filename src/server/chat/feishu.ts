import { setTimeout as delay } from "node:timers/promises";
import * as lark from "@larksuiteoapi/node-sdk";
import { deliveryMs } from "../notify/deliver.ts";
import { feishuText, withoutTags } from "../notify/inert.ts";
import type { Button, Card } from "./card.ts";
import {
  type Answer,
  ChatError,
  type ChatService,
  type Click,
  type Listener,
  longestReason,
  pressIn,
} from "./service.ts";
import type { AppSettings } from "./settings.ts";

type IdType = "open_id" | "union_id" | "user_id";

/** A `card.action.trigger` callback, as the SDK passes it on. */
interface Callback {
  event_id?: string;
  operator?: Partial<Record<IdType, string>>;
  action?: { value?: unknown; form_value?: { reason?: string } };
  context?: { open_message_id?: string };
}

interface Reply {
  code?: number;
  msg?: string;
}

const colours = { waiting: "orange", good: "green", bad: "red", over: "grey" };
/** Sensitive words, too long, refused by the company's audit, and a card that can't be built. */
const contentCodes = [230022, 230025, 230028, 230099];
const rateCodes = [230020, 99991400];
/** Feishu shows an error if a callback is not answered in three seconds. */
const answerMs = 2000;

function idTypeOf(user: string): IdType {
  return user.startsWith("ou_") ? "open_id" : user.startsWith("on_") ? "union_id" : "user_id";
}

function button({ label, press }: Button, type: string): object {
  return { tag: "button", type, text: feishuText(label), behaviors: [{ type: "callback", value: press }] };
}

function contentOf({ title, tone, sections, approve, reject, link }: Card): string {
  const paragraphs = sections.flatMap((each) => [
    ...each.map((text) => ({ tag: "div", text: feishuText(text) })),
    { tag: "hr" },
  ]);
  const reason = { tag: "input", name: "reason", required: true, max_length: longestReason };
  const form = reject && [
    { ...reason, placeholder: feishuText(reject.reasonLabel) },
    { ...button(reject, "danger"), name: "reject", form_action_type: "submit" },
  ];
  const elements = [
    ...paragraphs,
    approve && button(approve, "primary"),
    form && { tag: "form", name: "rejection", elements: form },
    {
      tag: "button",
      type: "default",
      text: feishuText(link.label),
      behaviors: [{ type: "open_url", default_url: link.url }],
    },
  ];
  return JSON.stringify({
    schema: "2.0",
    // Only a card with `update_multi` can be updated later.
    config: { update_multi: true, enable_forward: false },
    header: { title: feishuText(title), template: colours[tone] },
    body: { elements: elements.filter(Boolean) },
  });
}

function clickIn({ event_id: eventId, operator = {}, action, context }: Callback): Click | undefined {
  const [press, message] = [pressIn(action?.value), context?.open_message_id];
  // An administrator chooses a user_id, which must not pass for someone else's open_id.
  const users = (["open_id", "union_id", "user_id"] as const).flatMap((type) => {
    const id = operator[type];
    return id && idTypeOf(id) === type ? id : [];
  });
  return eventId && press && message
    ? { eventId, users, message, press, reason: action?.form_value?.reason }
    : undefined;
}

/** Feishu refuses with a code in the body, under status 200 or an error. The SDK's errors hold the whole request. */
async function accepted<Accepted extends Reply>(request: Promise<Accepted>): Promise<Accepted> {
  const reply: Accepted = await request.catch((error) => {
    if (error.response?.data?.code) return error.response.data;
    throw new ChatError(`Feishu did not take the request: ${error.message}`);
  });
  const { code = -1, msg } = reply;
  if (code === 0) return reply;
  const about = {
    isAboutContent: contentCodes.includes(code),
    retryAfterMs: rateCodes.includes(code) ? 1000 : undefined,
  };
  throw new ChatError(`Feishu refused: ${code} ${msg}`, about);
}

/** The SDK would write to standard output, which may be carrying MCP. Only its text is passed on, for the same reason. */
function loggerFor(onError: (text: string) => void): lark.Logger {
  const ignore = (): void => {};
  const error = (...parts: unknown[]): void =>
    onError(
      parts
        .flat()
        .filter((part) => typeof part === "string")
        .join(" "),
    );
  return { error, warn: ignore, info: ignore, debug: ignore, trace: ignore };
}

export function feishu({ appId, appSecret, url }: Extract<AppSettings, { type: "feishu" }>): ChatService {
  const http = lark.defaultHttpInstance;
  // The SDK sets no time limit of its own.
  const httpInstance = {
    request: (options: object) => http.request({ ...options, timeout: deliveryMs }),
    post: (address: string, data: unknown) => http.post(address, data, { timeout: deliveryMs }),
  } as lark.HttpInstance;
  const app = { appId, appSecret, domain: url.replace(/\/+$/, ""), httpInstance };
  const { message: messages } = new lark.Client({ ...app, cache: new lark.DefaultCache(), logger: loggerFor(() => {}) })
    .im.v1;

  async function create(user: string, type: string, content: string, uuid?: string): Promise<string> {
    const data = { receive_id: user, msg_type: type, content, uuid };
    const reply = await accepted(messages.create({ params: { receive_id_type: idTypeOf(user) }, data }));
    return reply.data?.message_id ?? "";
  }

  async function tellIfRefused({ users: [user = ""] }: Click, answering: Promise<Answer>): Promise<void> {
    const answer = await answering;
    if (!answer.accepted) await create(user, "text", JSON.stringify({ text: withoutTags(answer.text) }));
  }

  async function toastFor(listener: Listener, click: Click): Promise<object> {
    const answering = listener.onClick(click);
    const answer = await Promise.race([answering, delay(answerMs, undefined, { ref: false })]);
    if (answer) return { type: answer.accepted ? "success" : "error", content: withoutTags(answer.text) };
    tellIfRefused(click, answering).catch((error) => listener.onTrouble(`${error}`));
    return { type: "info", content: listener.holdOn() };
  }

  return {
    send: (user, card, key) => create(user, "interactive", contentOf(card), key.slice(0, 50)),
    async update(message, card) {
      await accepted(messages.patch({ path: { message_id: message }, data: { content: contentOf(card) } }));
    },
    async listen(listener, signal) {
      const logger = loggerFor(listener.onTrouble);
      const eventDispatcher = new lark.EventDispatcher({ logger }).register({
        async "card.action.trigger"(callback: Callback) {
          const click = clickIn(callback);
          return click && { toast: await toastFor(listener, click) };
        },
      });
      let end = (): void => {};
      const ended = new Promise<void>((resolve) => {
        end = resolve;
      });
      // The SDK reconnects by itself, and calls `onError` when it gives up.
      const connection = new lark.WSClient({
        ...{ ...app, logger, handshakeTimeoutMs: deliveryMs, wsConfig: { pingTimeout: 30 } },
        ...{ onReady: listener.onOpen, onReconnected: listener.onOpen, onError: () => end() },
      });
      signal.addEventListener("abort", end);
      await connection.start({ eventDispatcher });
      await ended;
      signal.removeEventListener("abort", end);
      connection.close({ force: true });
    },
  };
}
