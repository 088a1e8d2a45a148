import type { Decision } from "../../../core/model/api.ts";
import { nameOf } from "../../../core/model/digest.ts";
import type { Wire } from "../../../providers/reading.ts";
import type { Actor } from "../../../runtime/contract.ts";
import type { Conversation, Speaker, Wish } from "./conversation.ts";
import { Reply } from "./reply.ts";
import { type ChatPost, ChatRefusal, userMessageOf } from "./request.ts";
import { replyIdOf } from "./snapshot.ts";
import { decisionIn, partsOf } from "./tool-parts.ts";
import type { ChatDecision } from "./wire.ts";

const keepAliveMs = 15_000;

export function decide(actor: Actor, decision: ChatDecision): Promise<Decision> {
  if (decision.action === "approve") return actor.approve(decision.id, { digest: decision.digest });
  const { action, id, ...why } = decision;
  return actor[action](id, why);
}

/** What a post asks for, and the parts that the page has of the message which answers it. */
function wishOf({ kernel, log }: Conversation, post: ChatPost): { wish: Wish; shown: Wire[] } {
  const { messages, messageId, trigger } = post;
  const isAgain = trigger === "regenerate-message";
  const named = isAgain ? undefined : messages.find(({ id, role }) => id === messageId && role === "assistant");
  const last = named ?? (messages.at(-1) as ChatPost["messages"][number]);
  if (last.role === "assistant") {
    const exchange = log.exchanges.find(({ id }) => replyIdOf(id) === last.id);
    if (!exchange) throw new ChatRefusal(404, "This conversation has no such answer to go on with.");
    return { wish: { kind: "resume", id: exchange.id }, shown: isAgain ? [] : last.parts };
  }
  if (last.role !== "user") throw new ChatRefusal(400, "The last message must be the user's or the assistant's.");

  const message = userMessageOf(last, kernel.limits.fileBytes);
  const id = nameOf(message.id, message.text, ...message.files.map(({ data }) => data));
  const known = log.exchanges.find((each) => each.id === id || each.id === message.id);
  if (!known) return { wish: { kind: "new", id, message }, shown: [] };
  if (isAgain && known !== log.exchanges.at(-1)) {
    throw new ChatRefusal(409, "Only the last answer can be written again, since what came after this one stands.");
  }
  return { wish: { kind: isAgain ? "again" : "resume", id: known.id }, shown: [] };
}

async function write(conversation: Conversation, speaker: Speaker, post: ChatPost, send: (chunk: Wire) => void) {
  const { actor, log } = conversation;
  await log.read();
  const { wish, shown } = wishOf(conversation, post);
  const reply = new Reply(replyIdOf(wish.id), shown, send);
  let refusal: string | undefined;
  for (const decision of shown.flatMap((part) => decisionIn(part) ?? [])) {
    const decided = await decide(actor, decision);
    if (!decided.accepted) refusal ??= decided.error.message;
  }
  await speaker.answer(wish, reply);
  const exchanges = (await log.read()).filter(({ id }) => id === wish.id);
  const [answer = { steps: [] }] = await speaker.answersTo(exchanges);
  reply.show(await partsOf(conversation, answer));
  if (refusal === undefined) reply.end(answer.error);
  else reply.write({ type: "error", errorText: refusal });
}

/**
 * Answers a post of `useChat` with a stream. It rejects if the post is refused before the stream has begun. The work
 * goes on if the page leaves, since a change that was broken off would be in doubt.
 */
export async function streamAnswer(conversation: Conversation, speaker: Speaker, post: ChatPost): Promise<Response> {
  const { kernel } = conversation;
  const { createUIMessageStreamResponse } = await import("ai");
  return new Promise((resolve, reject) => {
    let hasBegun = false;
    let page: ReadableStreamDefaultController<never> | undefined;
    const stream = new ReadableStream<never>({
      start(controller) {
        page = controller;
      },
      cancel() {
        page = undefined;
      },
    });
    function send(chunk: Wire): void {
      if (!hasBegun) resolve(createUIMessageStreamResponse({ stream, keepAliveMs }));
      hasBegun = true;
      page?.enqueue(chunk as never);
    }
    function fail(error: unknown): void {
      if (hasBegun) {
        kernel.report(error);
        send({
          type: "error",
          errorText: "The answer broke off. What its calls did is recorded, and can be reloaded.",
        });
      } else reject(error);
    }
    void kernel.track(write(conversation, speaker, post, send).catch(fail)).then(() => page?.close());
  });
}
