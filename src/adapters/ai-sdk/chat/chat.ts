import type { LanguageModel, streamText, ToolSet, UIMessage } from "ai";
import { DefinitionError, type ErrorCode, isRefusal } from "../../../core/model/errors.ts";
import { checkPeer } from "../../../core/model/peers.ts";
import { ownerOf, streamOf } from "../../../core/model/principal.ts";
import type { InputOf, Tool } from "../../../core/model/tool.ts";
import type { Wire } from "../../../providers/reading.ts";
import type { Actor } from "../../../runtime/contract.ts";
import { identityOf, kernelOf } from "../../../runtime/internals.ts";
import { checkModel } from "../response.ts";
import { AgentSpeaker, type Setting } from "./agent-speaker.ts";
import { decide, streamAnswer } from "./answer.ts";
import type { Conversation, Reader, Speaker } from "./conversation.ts";
import { ChatLog } from "./log.ts";
import { ModelSpeaker } from "./model-speaker.ts";
import { ChatRefusal, readPost } from "./request.ts";
import { snapshotOf } from "./snapshot.ts";
import { describeCall } from "./tool-parts.ts";
import type { ChatMetadata } from "./wire.ts";

type LoopSetting = "prompt" | "messages" | "toolApproval" | "stopWhen" | "prepareStep" | "abortSignal" | "onError";
type StreamSettings = Partial<Omit<Parameters<typeof streamText>[0], "model" | "tools" | keyof Setting | LoopSetting>>;

/** `actor` is the signed-in person: `runtime.as(id)`. */
export type ChatOptions = { actor: Actor } & Setting &
  (
    | { agent: string; model?: undefined }
    | (StreamSettings & {
        agent?: undefined;
        model: LanguageModel;
        /** Tools that stay outside the runtime. */
        tools?: ToolSet;
        /** How often the model is asked in one request. Default 25. */
        maxSteps?: number;
      })
  );

type ToolTypes<Each> =
  Each extends Tool<infer Input, infer _Target, infer Result> ? { input: InputOf<Input>; output: Result } : never;

/** For `useChat<ChatMessage<typeof tools>>()`, where `tools` has each tool under its name. */
export type ChatMessage<Tools extends Record<string, Tool> = Record<string, Tool>> = UIMessage<
  ChatMetadata,
  Record<never, never>,
  { [Name in keyof Tools & string]: ToolTypes<Tools[Name]> }
>;

const statusByCode: Partial<Record<ErrorCode, number>> = {
  INVALID_ARGUMENT: 400,
  FORBIDDEN: 403,
  CONFLICT: 409,
  RATE_LIMITED: 429,
};
const unkept = { "cache-control": "no-store" };

function speakerFor(options: ChatOptions): (conversation: Conversation) => Speaker {
  const { actor: _, agent, model, tools, maxSteps = 25, context, untrusted, ...settings }: Wire = options;
  if ((agent === undefined) === (model === undefined)) {
    throw new DefinitionError("chat() needs either `agent`, the name of one of the runtime's agents, or `model`.");
  }
  if (agent !== undefined) return (conversation) => new AgentSpeaker(conversation, agent, { context, untrusted });
  checkModel("chat()", model);
  for (const [name, { needsApproval, execute, type }] of Object.entries<Wire>(tools ?? {})) {
    if (!needsApproval && (execute || type === "provider")) continue;
    throw new DefinitionError(
      `chat() can pause only for the runtime's tools, and "${name}" needs approval or has no \`execute\`. Give it to the runtime, with wrapTool().`,
    );
  }
  const unused = ["toolApproval", "stopWhen", "prepareStep", "prompt", "messages"].find((name) => name in settings);
  if (unused) throw new DefinitionError(`chat() runs the loop itself, and takes no \`${unused}\`.`);
  return (conversation) => new ModelSpeaker(conversation, { model, tools, maxSteps, context, untrusted, settings });
}

async function inboxOf(reader: Reader): Promise<unknown[]> {
  const approvals = await reader.actor.approvals();
  const described = await Promise.all(approvals.map(({ callId }) => describeCall(reader, callId)));
  return described.flatMap((each) => (each?.call.can.decide ? each.call : []));
}

async function respond(request: Request, options: ChatOptions): Promise<Response> {
  checkPeer("chat()", "ai");
  const { actor } = options;
  const kernel = kernelOf(actor);
  const speakerOf = speakerFor(options);
  const person = await kernel.access.personOf(identityOf(actor));
  if (!person) throw new ChatRefusal(403, "The user is not known, or has no access.");
  const post = await readPost(request, kernel.limits.fileBytes);
  const reader = { kernel, actor, owner: ownerOf(person.principal) };
  const json = (body: unknown): Response =>
    body === undefined
      ? new Response(null, { status: 204, headers: unkept })
      : Response.json(body, { headers: unkept });
  if (post.action === "inbox") return json(await inboxOf(reader));
  if (post.action === "approve" || post.action === "reject" || post.action === "cancel") {
    return json(await decide(actor, post));
  }

  const stream = streamOf(reader.owner, post.id);
  const conversation = { ...reader, id: post.id, stream, log: new ChatLog(kernel, reader.owner, stream) };
  const speaker = speakerOf(conversation);
  if (post.action === undefined) return streamAnswer(conversation, speaker, post);
  if (post.action === "watch") return json(await snapshotOf(conversation, speaker, post.version));
  const last = (await conversation.log.read()).at(-1);
  if (last) await speaker.stop(last);
  return json(undefined);
}

/**
 * Answers the POST requests of `useChat` and of "countersign/react". The conversation is kept in the store, and each
 * call's state is read from the ledger, so only the newest message is taken from the page.
 */
export async function chat(request: Request, options: ChatOptions): Promise<Response> {
  try {
    return await respond(request, options);
  } catch (error) {
    if (!(error instanceof ChatRefusal) && !isRefusal(error)) throw error;
    const status = error instanceof ChatRefusal ? error.status : (statusByCode[error.code] ?? 503);
    return new Response(error.message, { status, headers: unkept });
  }
}
