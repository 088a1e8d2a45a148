import { type Message, plainText } from "./message.ts";
import { robotRefusal, robotRequest } from "./robots.ts";
import type { Channel } from "./settings.ts";
import { signedHeaders, type WebhookEvent } from "./webhook.ts";

export const deliveryMs = 10_000;

/** Its message never has the channel's address, which is often the credential. */
export class DeliveryError extends Error {
  override readonly name = "DeliveryError";
  /** What the receiver asks of the whole channel, and not only of this notice. */
  readonly wish: "stop" | "slow down" | undefined;
  readonly retryAfterMs: number;

  constructor(message: string, wish?: DeliveryError["wish"], retryAfterMs = 0) {
    super(message);
    this.wish = wish;
    this.retryAfterMs = retryAfterMs;
  }
}

/** Reads a status as Standard Webhooks says. `Retry-After` is seconds or a date. */
function failureOf({ status, headers }: Response): DeliveryError {
  const after = headers.get("retry-after") ?? "";
  const retryAfterMs = Number(after) * 1000 || Date.parse(after) - Date.now() || 0;
  const isOverloaded = retryAfterMs > 0 || [429, 502, 504].includes(status);
  const wish = status === 410 ? "stop" : isOverloaded ? "slow down" : undefined;
  return new DeliveryError(`It answered ${status}.`, wish, retryAfterMs);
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
  throw failureOf(response);
}

async function mail(channel: Extract<Channel, { type: "mail" }>, id: string, message: Message): Promise<void> {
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

/** `id` is the same for each try, so that the receiver can drop a repeat. */
export async function sendEvent(
  { url, secret }: Extract<Channel, { type: "webhook" }>,
  id: string,
  event: WebhookEvent,
  now: number,
): Promise<void> {
  const body = JSON.stringify(event);
  const response = await post(url, body, signedHeaders(secret, id, now, body));
  await response.body?.cancel();
}

export async function sendMessage(
  channel: Exclude<Channel, { type: "webhook" }>,
  id: string,
  message: Message,
  now: number,
): Promise<void> {
  if (channel.type === "mail") return mail(channel, id, message);
  const { url, body } = robotRequest(channel, message, now);
  const refusal = robotRefusal(await (await post(url, JSON.stringify(body))).text());
  // A robot refuses for its rate or for its settings, and would refuse the next notice too.
  if (refusal) throw new DeliveryError(`It refused the message: ${refusal}`, "slow down");
}
