/** What an adapter in another language needs for a framework that can pause. The Python package's uses these. */
import { z } from "zod";
import { answersTo, holdOf } from "../../../adapters/answers.ts";
import { Relay } from "../../../adapters/relay.ts";
import type { Stop } from "../../../core/model/codec.ts";
import { nameOf } from "../../../core/model/digest.ts";
import { openaiChat, stopOf } from "../../../providers/openai/chat.ts";
import { HttpProblem } from "../problem.ts";
import * as replies from "../replies.ts";
import { label, type Route, route, storedId } from "../route.ts";
import { turnFields, turnOptionsOf } from "./turns.ts";

const stepFields = turnFields.extend({ turn: label });
const tokens = z.int().min(0);

/** Frameworks take tools in OpenAI's form whatever the provider, but only some providers know `strict`. */
const chatTools = openaiChat.with({ strict: false });

function stopFor(finishReason: string | undefined): Stop {
  if (finishReason === "pause_turn") return "paused";
  return stopOf(finishReason, finishReason === "refusal" ? finishReason : "");
}

const largestResultsInReply = 4;

/** Message parts by call id, newest first, so that a short request cannot ask for more than memory holds. */
async function fileParts(
  relay: Relay,
  results: { callId: string; tool: string }[],
  mostBytes: number,
): Promise<Map<string, unknown>> {
  const parts = new Map<string, unknown>();
  let bytes = 0;
  for (const [callId, tool] of new Map(results.toReversed().map(({ callId, tool }) => [callId, tool]))) {
    const files = await relay.files(callId);
    for (const { data } of files) bytes += data.byteLength;
    if (bytes > mostBytes) break;
    const [, message] = chatTools.results([{ id: callId, name: tool, text: "", isError: false, files }]);
    if (message) parts.set(callId, message.content);
  }
  return parts;
}

export const stepRoutes: Route[] = [
  route(
    {
      name: "prepareStep",
      method: "POST",
      path: "/api/steps/prepare",
      summary: "For a framework's next request to its model: the tools, and the files of earlier results.",
      body: stepFields.extend({
        hostTools: z.array(label).default([]).describe("The framework's own tools. None may share a name with ours."),
        filesOf: z
          .array(z.strictObject({ callId: storedId, tool: label }))
          .max(1000)
          .default([])
          .describe("The history's results that have filesOf. Past four times fileBytes, the oldest are left out."),
      }),
      reply: replies.prepared,
    },
    async (input) => {
      const relay = new Relay(input.visitor.actor.turn(turnOptionsOf(input)));
      try {
        relay.checkHostTools(input.body.hostTools);
      } catch (error) {
        throw new HttpProblem("CONFLICT", (error as Error).message);
      }
      const mostBytes = input.service.kernel.limits.fileBytes * largestResultsInReply;
      const files = await fileParts(relay, input.body.filesOf, mostBytes);
      return { tools: chatTools.tools(await relay.specs()), files: Object.fromEntries(files) };
    },
  ),
  route(
    {
      name: "answerStep",
      method: "POST",
      path: "/api/steps",
      summary: "Answer the calls of a framework's response. Repeat it after a pause: it waits for what was approved.",
      body: stepFields.extend({
        response: label.describe("Your id for the model's response."),
        calls: z
          .array(
            z.strictObject({ id: z.string().min(1), name: z.string(), arguments: z.string().describe("JSON text.") }),
          )
          .describe("Each has its own id."),
        finishReason: z.string().optional().describe("The provider's word. If it is not a finish, nothing runs."),
        text: z.string().default(""),
        model: label.optional(),
        usage: z.strictObject({ inputTokens: tokens, outputTokens: tokens, cachedInputTokens: tokens }).optional(),
        sawFiles: z.boolean().optional().describe("The model's request held an image or a document."),
        usedProviderTools: z.boolean().optional().describe("The provider ran a tool of its own, such as a search."),
        unregistered: z
          .enum(["refuse", "return"])
          .optional()
          .describe('With "return", other tools\' calls get no answer.'),
      }),
      reply: replies.step,
    },
    async (input) => {
      const { response: id, calls, finishReason, text, model, usage, sawFiles, usedProviderTools } = input.body;
      if (new Set(calls.map((call) => call.id)).size < calls.length) {
        throw new HttpProblem("INVALID_ARGUMENT", "Two calls have the same id.");
      }
      const answers = await answersTo(
        new Relay(input.visitor.actor.turn(turnOptionsOf(input))),
        { id, proposals: calls, stop: stopFor(finishReason), text, model, usage, sawFiles, usedProviderTools },
        // With the arguments in the key, a call that was edited in a checkpoint is a new proposal.
        {
          key: nameOf(id, JSON.stringify(calls)),
          unregistered: input.body.unregistered === "return" ? "return" : undefined,
        },
      );
      return {
        answers: [...answers.values()].map((answer) => {
          const { id, text, isError } = answer.result;
          return { id, text, isError, outcome: answer.outcome, hold: holdOf(answer, answers) };
        }),
      };
    },
  ),
];
