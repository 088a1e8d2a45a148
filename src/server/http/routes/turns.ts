import { z } from "zod";
import type { KernelTurn } from "../../../core/kernel.ts";
import type { TurnOptions } from "../../../core/model/api.ts";
import type { Codec } from "../../../core/model/codec.ts";
import type { Attachment } from "../../../core/model/file.ts";
import type { Outcome } from "../../../core/model/outcome.ts";
import { readAttachments } from "../../../core/results/attachments.ts";
import { anthropicMessages } from "../../../providers/anthropic/index.ts";
import { openaiChat, openaiResponses } from "../../../providers/openai/index.ts";
import { identityOf } from "../../../runtime/internals.ts";
import { HttpProblem } from "../problem.ts";
import * as replies from "../replies.ts";
import { label, type Route, type RouteInput, route } from "../route.ts";

const codecs = {
  "openai-chat": openaiChat,
  "openai-responses": openaiResponses,
  anthropic: anthropicMessages,
} as Record<string, Codec<unknown, never>>;

const format = z.enum(Object.keys(codecs)).transform((name) => codecs[name] as Codec);

/** What the host knows of the user's message, here and when a run starts. */
export const userMessage = {
  prompt: z.string().optional().describe("What the user wrote, and only that: provenance trusts it."),
  untrusted: z
    .array(z.union([z.string(), z.strictObject({ source: label, text: z.string() })]))
    .optional()
    .describe("Third-party text that the model will also see."),
  attachments: z
    .array(z.strictObject({ data: z.string().describe("Base64."), mediaType: label, name: label.optional() }))
    .optional()
    .describe("Files that the model will also see. They are untrusted."),
  context: z
    .union([label, z.array(label)])
    .optional()
    .describe("Selects the tools that have contexts. Give it with each request."),
};

export const turnFields = z.strictObject({
  conversation: label,
  turn: label.optional().describe("Your id for the user's message. Default: a new turn."),
  ...userMessage,
  tools: z.array(label).optional().describe("An allow-list of tool names. Give it with each request."),
});

function checkedFiles(attachments: readonly Attachment[], mostBytes: number): Attachment[] {
  try {
    return readAttachments(attachments, mostBytes);
  } catch (error) {
    throw new HttpProblem("INVALID_ARGUMENT", (error as Error).message);
  }
}

type TurnInput = RouteInput<unknown, z.output<typeof turnFields>>;

export function turnOptionsOf({ service, body }: TurnInput): TurnOptions {
  const { conversation, turn: id, prompt, untrusted, context, tools } = body;
  const attachments = body.attachments && checkedFiles(body.attachments, service.kernel.limits.fileBytes);
  return { conversation, id, prompt, untrusted, attachments, context, tools };
}

function turnOf(input: TurnInput, singleCall = false): KernelTurn {
  const options = { ...turnOptionsOf(input), singleCall, detached: singleCall };
  return input.service.kernel.turn(identityOf(input.visitor.actor), options);
}

export const idempotencyHeader = { "Idempotency-Key": "Send the same key when you repeat the request." };

export function idempotencyKeyOf(request: Request): string | undefined {
  const header = request.headers.get("idempotency-key");
  if (header === null) return undefined;
  // The IETF draft quotes the key, and most clients don't.
  const key = header.replace(/^"(.*)"$/, "$1");
  if (key === "" || key.length > 255)
    throw new HttpProblem("INVALID_ARGUMENT", "Idempotency-Key must have 1 to 255 characters.");
  return key;
}

export const turnRoutes: Route[] = [
  route(
    {
      name: "listTools",
      method: "GET",
      path: "/api/tools",
      summary: "Every tool that you may call, in a provider's format.",
      query: z.strictObject({ format: format.prefault("openai-chat"), context: label.optional() }),
      reply: replies.tools,
    },
    async ({ service, visitor, query }) => {
      const tools = await service.kernel.exposed(visitor.principal, query.context ? [query.context] : []);
      const specs = tools.map(({ wireName, definition, inputSchema }) => ({
        name: wireName,
        description: definition.description,
        inputSchema,
      }));
      return { tools: query.format.tools(specs) };
    },
  ),
  route(
    {
      name: "searchTools",
      method: "GET",
      path: "/api/tools/search",
      summary: "The tools that best match a task.",
      query: z.strictObject({
        q: label,
        limit: z.coerce.number().int().min(1).max(50).default(5),
        context: label.optional(),
      }),
      reply: replies.tools,
    },
    async ({ visitor, query: { q, ...options } }) => ({ tools: await visitor.actor.searchTools(q, options) }),
  ),
  route(
    {
      name: "openTurn",
      method: "POST",
      path: "/api/turns",
      summary: "Begin a turn. Gives the conversation's tools, and messages about calls that have settled meanwhile.",
      headers: idempotencyHeader,
      body: turnFields.extend({ format }),
      reply: replies.turn,
    },
    async (input) => {
      const turn = turnOf(input);
      const tools = await turn.tools(input.body.format);
      const messages = await turn.updates(input.body.format, idempotencyKeyOf(input.request));
      return { conversation: turn.conversation, turn: turn.id, tools, messages };
    },
  ),
  route(
    {
      name: "handleResponse",
      method: "POST",
      path: "/api/responses",
      summary: "Take a provider's response through the pipeline. Gives the messages to append. Safe to repeat.",
      body: turnFields.extend({
        turn: label,
        format,
        response: z
          .union([z.looseObject({}), z.array(z.looseObject({}))])
          .describe("The whole response, or its stream's events."),
        unregistered: z
          .enum(["refuse", "return"])
          .optional()
          .describe('With "return", calls to other tools come back in unhandled.'),
      }),
      reply: replies.handled,
    },
    async (input) => {
      const { format: codec, response, unregistered } = input.body;
      const reading = await codec.read(response).catch((error: Error) => {
        throw new HttpProblem("INVALID_ARGUMENT", `The response can't be read as ${codec.name}: ${error.message}`);
      });
      const turn = turnOf(input);
      const handled = await turn.handleReading(codec, reading, { unregistered });
      // A search may have added to the list that the next request must carry.
      return { ...handled, tools: handled.outcomes.length > 0 ? await turn.tools(codec) : undefined };
    },
  ),
  route(
    {
      name: "endTurn",
      method: "POST",
      path: "/api/turns/end",
      summary: "End a turn that had no final response. Withdraws what earlier turns left waiting for the requester.",
      body: z.strictObject({ conversation: label, turn: label }),
      reply: replies.acceptance,
    },
    async (input) => {
      await turnOf(input).end();
      return { accepted: true };
    },
  ),
  route(
    {
      name: "createCall",
      method: "POST",
      path: "/api/calls",
      summary: "Propose one call. The status is 200 whatever the outcome: read its own status.",
      headers: idempotencyHeader,
      body: turnFields.extend({
        name: label,
        arguments: z
          .union([z.looseObject({}), z.string()])
          .optional()
          .describe("An object, or the model's JSON text."),
        // One shared conversation, so that leaving it out can't hide from provenance what the caller has read.
        conversation: label.default("http"),
      }),
      reply: replies.outcome,
    },
    async (input) => {
      const { request, body } = input;
      const { name, arguments: given = {}, turn } = body;
      // A dropped connection must not abort a running change. It only keeps the result for the sender's repeat.
      const options = { key: idempotencyKeyOf(request), listening: () => !request.signal.aborted };
      const [outcome] = await turnOf(input, turn === undefined).propose([{ name, arguments: given }], options);
      return outcome as Outcome;
    },
  ),
];
