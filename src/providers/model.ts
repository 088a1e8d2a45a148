import {
  type Codec,
  type Model,
  ModelError,
  type ModelRequest,
  type Prices,
  type Reading,
  type Usage,
} from "../core/model/codec.ts";
import { DefinitionError } from "../core/model/errors.ts";
import type { JsonSchema } from "../core/model/json.ts";
import { isRefusedAnswer, modelError } from "./errors.ts";
import { withFewerFiles } from "./files.ts";
import type { Wire } from "./reading.ts";

export interface ModelOptions {
  model: string;
  /** For a million tokens. With them, usage has a `cost`. */
  prices?: Prices;
  /** The name in traces, for a compatible server: "deepseek", say. */
  provider?: string;
  /** Anything else is sent with each request. `tools` adds the provider's own, such as web search. */
  [parameter: string]: unknown;
}

/** The part of an official client that sends one kind of request. */
export interface Endpoint {
  create(body: never, options: { signal: AbortSignal; maxRetries: number }): PromiseLike<unknown>;
}

export function priced(usage: Usage | undefined, prices: Prices | undefined): Usage | undefined {
  if (!usage || !prices) return usage;
  const { cachedInputTokens: read = 0, cacheWriteTokens: written = 0 } = usage;
  const { cachedInput = prices.input, cacheWrite = prices.input * 1.25 } = prices;
  const input = (usage.inputTokens - read - written) * prices.input + read * cachedInput + written * cacheWrite;
  return { ...usage, cost: (input + usage.outputTokens * prices.output) / 1_000_000 };
}

/** Asks in words for structured output, where the provider cannot be given the schema. */
export function askingForJson(instructions: string, schema: JsonSchema): string {
  const request = `Give your final answer as JSON alone, with no code fence, matching this JSON Schema:\n${JSON.stringify(schema)}`;
  return instructions ? `${instructions}\n\n${request}` : request;
}

/** `tools` and what goes with it. Providers refuse an empty list, and a choice with no list. */
export function toolParameters(tools: readonly unknown[], choice: unknown, parameters: Wire): Wire {
  const { tools: own = [], tool_choice = undefined, parallel_tool_calls, ...rest } = parameters;
  if (tools.length + own.length === 0) return rest;
  return { ...rest, tools: [...own, ...tools], tool_choice: choice ?? tool_choice, parallel_tool_calls };
}

/** What an error for which `isRefusedAnswer` holds is read as. The request was in order, so nothing in it is to give way. */
export function refusedAnswer(): Reading<never> {
  return { messages: [], proposals: [], stop: "refused", text: "" };
}

/**
 * Asks again with fewer files when the provider refuses a request that holds some. Files stay in the
 * history, so a damaged image or a model without vision would otherwise fail every later request of the conversation.
 */
export function survivingRefusedFiles<Message>(respond: Model<Message>["respond"]): Model<Message>["respond"] {
  return async (request) => {
    let others: Message[][] | undefined;
    for (let { messages } = request; ; ) {
      try {
        return await respond({ ...request, messages });
      } catch (error) {
        if (!(error instanceof ModelError && error.kind === "bad_request")) throw error;
        others ??= withFewerFiles(request.messages);
        const next = others.shift();
        if (!next) throw error;
        messages = next;
      }
    }
  };
}

interface Wiring<Message> {
  provider: string;
  codec: Codec<unknown, never, Message>;
  client: unknown;
  endpoint: Endpoint | undefined;
  body(request: ModelRequest<Message>, parameters: Wire): Wire;
  /** Undoes in a structured answer what `body` did to its schema. */
  restoreAnswer?(text: string, schema: JsonSchema): string;
}

export function clientModel<Message>(options: ModelOptions, wiring: Wiring<Message>): Model<Message> {
  const { codec, endpoint } = wiring;
  if (typeof endpoint?.create !== "function") {
    throw new DefinitionError(`${codec.name}.model() needs the provider's official client as its first argument.`);
  }
  if (typeof options?.model !== "string" || options.model === "") {
    throw new DefinitionError(`${codec.name}.model() needs the model's name: { model: "..." }.`);
  }
  const { prices, provider = wiring.provider, stream: alwaysStreams, ...parameters } = options;

  async function respond(request: ModelRequest<Message>): Promise<Reading<Message>> {
    const { signal, output } = request;
    const onText = request.onText ?? (alwaysStreams ? (): void => {} : undefined);
    const body = wiring.body({ ...request, onText }, onText ? { ...parameters, stream: true } : parameters);
    // The `openai` client leaves a listener on its signal, and Node.js warns of a leak at a run's eleventh request.
    const own = new AbortController();
    const abort = (): void => own.abort(signal.reason);
    signal.addEventListener("abort", abort);
    try {
      signal.throwIfAborted();
      // The run does the retrying. A client that did it too would sleep unseen through a `Retry-After` of an hour.
      const response = await endpoint?.create(body as never, { signal: own.signal, maxRetries: 0 });
      const reading = await codec.read(response as never, onText);
      // A client ends an aborted stream quietly.
      signal.throwIfAborted();
      const text = output && wiring.restoreAnswer ? wiring.restoreAnswer(reading.text, output.schema) : reading.text;
      return { ...reading, text, usage: priced(reading.usage, prices) };
    } catch (error) {
      signal.throwIfAborted();
      const { apiKey, authToken, baseURL } = wiring.client as Wire;
      const failure = modelError(error, [apiKey, authToken], `${baseURL} ${provider} ${options.model}`);
      if (isRefusedAnswer(failure)) return refusedAnswer();
      throw failure;
    } finally {
      signal.removeEventListener("abort", abort);
    }
  }
  return { provider, name: options.model, codec, respond: survivingRefusedFiles(respond) };
}
