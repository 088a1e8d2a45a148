import type { Kernel } from "../../../core/kernel.ts";
import type { Call } from "../../../core/model/call.ts";
import { nameOf } from "../../../core/model/digest.ts";
import type { CallQuery } from "../../../core/model/store.ts";
import type { Actor } from "../../../runtime/contract.ts";
import type { ChatLog, Exchange, Step, UserMessage } from "./log.ts";
import type { Reply } from "./reply.ts";

const pageSize = 1000;

export interface Reader {
  kernel: Kernel;
  actor: Actor;
  /** `ownerOf` the reader. */
  owner: string;
}

/** One reader's conversation, for the length of a request. */
export interface Conversation extends Reader {
  id: string;
  /** Where the ledger files its calls. */
  stream: string;
  log: ChatLog;
}

/** How the answer to one message stands. */
export interface Answer {
  steps: Pick<Step, "parts">[];
  error?: string;
  isAnswering?: boolean;
  resumes?: boolean;
}

/** What the page asks for: the answer to a new message, or to go on with the last answer, or to write it again. */
export type Wish = { kind: "new"; id: string; message: UserMessage } | { kind: "resume" | "again"; id: string };

/** What answers a conversation: one of the runtime's agents, or a model in the AI SDK's loop. */
export interface Speaker {
  /** One for each of these exchanges. */
  answersTo(exchanges: readonly Exchange[]): Promise<Answer[]>;
  /** Changes whenever an answer has, beyond what the log and the ledger show. */
  version(): Promise<unknown>;
  /** Writes to `reply` until the answer ends or waits for a person. */
  answer(wish: Wish, reply: Reply): Promise<void>;
  stop(exchange: Exchange): Promise<void>;
}

export async function callsIn(
  { kernel, stream }: Conversation,
  filter: Pick<CallQuery, "turnKey" | "states" | "unreported">,
): Promise<Call[]> {
  const calls: Call[] = [];
  for (;;) {
    const page = await kernel.store.findCalls({ ...filter, stream, cursor: calls.at(-1)?.id, limit: pageSize });
    calls.push(...page);
    if (page.length < pageSize) return calls;
  }
}

/** What the model proposed in one turn, oldest first. */
export async function proposalsIn(conversation: Conversation, turn: string): Promise<Call[]> {
  return (await callsIn(conversation, { turnKey: nameOf(turn) })).filter(({ edit, undoes }) => !edit && !undoes);
}

/** The message as it is stored. An edited one keeps its id in the page, but here it comes after the original. */
export function withOwnId({ id, message }: Wish & { kind: "new" }, earlier: readonly Exchange[]): UserMessage {
  return earlier.some((exchange) => exchange.message.id === message.id) ? { ...message, id } : message;
}
