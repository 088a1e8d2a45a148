import { z } from "zod";
import type { Card } from "./card.ts";

const pressSchema = z.object({
  action: z.enum(["approve", "reject"]),
  callId: z.string(),
  digest: z.string(),
  /** The chat user whom the card was sent to. */
  user: z.string(),
});

/** What a button carries, and the service hands back. */
export type Press = z.output<typeof pressSchema>;

export function pressIn(value: unknown): Press | undefined {
  return pressSchema.safeParse(value).data;
}

/** A press of a button, as the service reports it on its authenticated connection. */
export interface Click {
  /** The same if the service delivers the event again. */
  eventId: string;
  /** Who pressed it, under each id that the service has for them. */
  users: string[];
  /** The message that the button was in, named as `send` names one. */
  message: string;
  press: Press;
  reason?: string;
}

/** What the person who clicked is told. */
export interface Answer {
  accepted: boolean;
  text: string;
}

export interface Listener {
  /** Never rejects. */
  onClick(click: Click): Promise<Answer>;
  /** What to say if `onClick` takes too long. */
  holdOn(): string;
  onOpen(): void;
  onTrouble(cause: string): void;
}

/** All that differs between chat services. Another service needs one of these, and its settings. */
export interface ChatService {
  /** Sends a direct message, and resolves to a name for it. `key` is the same when a send is tried again. */
  send(user: string, card: Card, key: string): Promise<string>;
  update(message: string, card: Card): Promise<void>;
  /** Keeps a long connection, and answers each click within three seconds. It settles when the connection is lost. */
  listen(listener: Listener, signal: AbortSignal): Promise<void>;
}

/** A service's refusal. It holds no part of the request, which has the app's credentials. */
export class ChatError extends Error {
  override readonly name = "ChatError";
  /** The service objects to what the card says or to its size. */
  readonly isAboutContent: boolean;
  /** Present if the app is over the service's rate. */
  readonly retryAfterMs: number | undefined;

  constructor(message: string, about: { isAboutContent?: boolean; retryAfterMs?: number } = {}) {
    super(message);
    this.isAboutContent = about.isAboutContent ?? false;
    this.retryAfterMs = about.retryAfterMs;
  }
}

/** The longest reason that a rejection keeps. */
export const longestReason = 1000;
