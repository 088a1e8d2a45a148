import { chatRefusal, chatRequest } from "./chat.ts";
import { type Message, plainText } from "./message.ts";
import type { Channel } from "./settings.ts";
import { signedHeaders, type WebhookEvent } from "./webhook.ts";

export const deliveryMs = 10_000;

export interface Delivery {
  /** The same for each try, so that the receiver can drop a repeat. */
  id: string;
  event: WebhookEvent;
  message: Message;
  now: number;
}

/** Its message never has the channel's address, which is often the credential. */
export class DeliveryError extends Error {
  override readonly name = "DeliveryError";
  readonly retryAfterMs: number;

  constructor(message: string, retryAfterMs = 0) {
    super(message);
    this.retryAfterMs = retryAfterMs;
  }
}

async function post(address: string, body: string, signature: Record<string, string> = {}): Promise<Response> {
  const url = new URL(address);
  const headers = new Headers({ "content-type": "application/json", "user-agent": "countersign", ...signature });
  // `fetch` refuses an address with a password in it, and quotes it in the error.
  if (url.username || url.password) {
    headers.set(
      "authorization",
      `Basic ${Buffer.from(decodeURIComponent(`${url.username}:${url.password}`)).toString("base64")}`,
    );
    url.username = url.password = "";
  }
  const response = await fetch(url, {
    method: "POST",
    headers,
    body,
    redirect: "manual",
    signal: AbortSignal.timeout(deliveryMs),
  });
  if (response.ok) return response;
  await response.body?.cancel();
  throw new DeliveryError(`It answered ${response.status}.`, Number(response.headers.get("retry-after")) * 1000 || 0);
}

async function mail(channel: Extract<Channel, { type: "mail" }>, { id, message }: Delivery): Promise<void> {
  const { createTransport } = await import("nodemailer");
  const transport = createTransport({
    url: channel.url,
    connectionTimeout: deliveryMs,
    greetingTimeout: deliveryMs,
    socketTimeout: deliveryMs,
  });
  await transport.sendMail({
    from: channel.from,
    to: channel.to,
    subject: message.title,
    text: plainText(message),
    messageId: `<${id}@countersign.invalid>`,
    headers: { "auto-submitted": "auto-generated" },
  });
}

/** Resolves once the receiver has taken it. */
export async function deliver(channel: Channel, delivery: Delivery): Promise<void> {
  if (channel.type === "mail") return mail(channel, delivery);
  if (channel.type === "webhook") {
    const body = JSON.stringify(delivery.event);
    const response = await post(channel.url, body, signedHeaders(channel.secret, delivery.id, delivery.now, body));
    return response.body?.cancel();
  }
  const { url, body } = chatRequest(channel, delivery.message, delivery.now);
  const refusal = chatRefusal(await (await post(url, JSON.stringify(body))).text());
  if (refusal) throw new DeliveryError(`It refused the message: ${refusal}`);
}
