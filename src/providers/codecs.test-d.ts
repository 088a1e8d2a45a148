import type Anthropic from "@anthropic-ai/sdk";
import type OpenAI from "openai";
import { expectTypeOf } from "vitest";
import type { Turn } from "../core/model/api.ts";
import type { Model } from "../core/model/codec.ts";
import { anthropicMessages } from "./anthropic/index.ts";
import { type ChatMessage, openaiChat, openaiResponses } from "./openai/index.ts";

declare const turn: Turn;
declare const openai: OpenAI;
declare const anthropic: Anthropic;

{
  const messages: OpenAI.ChatCompletionMessageParam[] = [];
  const request = {
    model: "m",
    messages,
    tools: await turn.tools(openaiChat),
    tool_choice: turn.toolChoice(openaiChat, { name: "t" }),
  };
  const handled = await turn.handle(openaiChat, await openai.chat.completions.create(request));
  expectTypeOf(handled.messages).toEqualTypeOf<ChatMessage[]>();
  messages.push(...handled.messages, ...(await turn.updates(openaiChat)));
  await turn.handle(openaiChat, await openai.chat.completions.create({ ...request, stream: true }));
  await turn.handle(openaiChat, openai.chat.completions.stream(request));
  // @ts-expect-error: a response of another format
  await turn.handle(openaiResponses, await openai.chat.completions.create(request));
  // @ts-expect-error: a request that was not awaited
  await turn.handle(openaiChat, openai.chat.completions.create(request));
}

{
  const input: OpenAI.Responses.ResponseInputItem[] = [];
  const request = {
    model: "m",
    input,
    tools: await turn.tools(openaiResponses),
    tool_choice: turn.toolChoice(openaiResponses, "required"),
  };
  input.push(...(await turn.handle(openaiResponses, await openai.responses.create(request))).messages);
  await turn.handle(openaiResponses, await openai.responses.create({ ...request, stream: true }));
  await turn.handle(openaiResponses, openai.responses.stream(request));
}

{
  const messages: Anthropic.MessageParam[] = [];
  const request = {
    model: "m",
    max_tokens: 1,
    messages,
    tools: await turn.tools(anthropicMessages),
    tool_choice: turn.toolChoice(anthropicMessages, "auto"),
  };
  messages.push(...(await turn.handle(anthropicMessages, await anthropic.messages.create(request))).messages);
  await turn.handle(anthropicMessages, await anthropic.messages.create({ ...request, stream: true }));
  await turn.handle(anthropicMessages, anthropic.messages.stream(request));
  await turn.handle(anthropicMessages, await anthropic.beta.messages.create(request));
}

expectTypeOf(openaiChat.model(openai, { model: "m", temperature: 0 })).toExtend<Model>();
expectTypeOf(openaiResponses.model(openai, { model: "m", prices: { input: 1, output: 2 } })).toExtend<Model>();
expectTypeOf(anthropicMessages.model(anthropic, { model: "m" })).toExtend<Model>();
expectTypeOf(anthropicMessages.model(anthropic.beta, { model: "m" })).toExtend<Model>();
// @ts-expect-error: another provider's client
openaiChat.model(anthropic, { model: "m" });
