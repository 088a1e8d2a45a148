import type { Attachment, FileData } from "./file.ts";
import type { JsonObject, JsonSchema } from "./json.ts";
import type { Proposal, ToolSpec } from "./tool.ts";

export interface Usage {
  /** Tokens read from and written to the cache included. */
  inputTokens: number;
  outputTokens: number;
  cachedInputTokens?: number;
  cacheWriteTokens?: number;
  /** In the currency of the model's prices, where those were given. */
  cost?: number;
}

/**
 * Why the model stopped. Calls run only after "complete" or "paused"; a paused response is sent back to be continued.
 * "truncated" covers a stream that ended early, and "discarded" a response that the provider says not to use.
 */
export type Stop = "complete" | "paused" | "truncated" | "refused" | "discarded";

/** A provider's response, whole or assembled from its stream. */
export interface Reading<Message> {
  /** The provider's id for the response, if it gave one. */
  id?: string;
  model?: string;
  /** The model's own messages, fit to send back: reasoning intact, blank and doubled call ids replaced. */
  messages: Message[];
  /** The calls that the client must run, in order, with the ids that `messages` has. Arguments are not yet parsed. */
  proposals: (Proposal & { id: string })[];
  stop: Stop;
  /** It was truncated by the end of the context window, and not by a limit on the answer. */
  windowFull?: true;
  text: string;
  usage?: Usage;
  /** The provider ran tools of its own, such as a web search, whose third-party text only the model has seen. */
  usedProviderTools?: boolean;
  /** The request held an image or another file, which anyone may have written. */
  sawFiles?: boolean;
}

/** The one answer to one proposal. */
export interface ModelResult {
  id: string;
  /** The tool's name as it was proposed. */
  name: string;
  text: string;
  isError: boolean;
  /** The files that `text` describes. */
  files?: readonly FileData[];
  /** Tools that this result makes available. */
  reveals?: ToolSpec[];
}

export type ToolChoice = "auto" | "none" | "required" | { name: string };

/** Translates between Countersign and one provider's wire format. It is pure, and contacts nobody. */
export interface Codec<WireTool = unknown, Response = unknown, Message = unknown, WireChoice = unknown> {
  readonly name: string;
  /** The same specs always give the same definitions. The host may change the returned array. */
  tools(specs: readonly ToolSpec[]): WireTool[];
  toolChoice(choice: ToolChoice): WireChoice;
  /** Reads a whole response or a stream of events to its end. Throws if it is neither, or is a provider's error. */
  read(response: Response, onText?: (delta: string) => void): Promise<Reading<Message>>;
  /** Undoes what `tools` did to the schema, such as turning an optional property into a nullable one. */
  restoreArguments(parsed: JsonObject, inputSchema: JsonSchema): JsonObject;
  /** Whether `tools` makes this schema's optional properties nullable, so that a model may write "null" for none. */
  sendsOptionalAsNull?(inputSchema: JsonSchema): boolean;
  results(results: readonly ModelResult[]): Message[];
  /** A message in the user's role: a prompt, or a report of calls that have settled. */
  userMessage(text: string, attachments?: readonly Attachment[]): Message;
}

export interface ModelRequest<Message> {
  instructions: string;
  messages: readonly Message[];
  tools: readonly ToolSpec[];
  toolChoice?: ToolChoice;
  /** Asks for an answer that is JSON of this shape. */
  output?: { name: string; schema: JsonSchema };
  signal: AbortSignal;
  /** When given, the response is streamed. */
  onText?: (delta: string) => void;
}

/** A model behind the user's own client. `respond` rejects with `ModelError`. */
export interface Model<Message = unknown> {
  /** As OpenTelemetry names it, such as "openai" or "anthropic"; "scripted" for a scripted model. */
  readonly provider: string;
  readonly name: string;
  readonly codec: Codec<unknown, never, Message>;
  respond(request: ModelRequest<Message>): Promise<Reading<Message>>;
}

/** Prices for a million tokens, from which `Usage.cost` is worked out. */
export interface Prices {
  input: number;
  output: number;
  cachedInput?: number;
  /** For tokens written to the cache. Default 1.25 times `input`, which is Anthropic's price for five minutes. */
  cacheWrite?: number;
}

export type ModelErrorKind = "context_full" | "rate_limited" | "unavailable" | "unauthorized" | "bad_request";

export class ModelError extends Error {
  override readonly name = "ModelError";
  readonly kind: ModelErrorKind;
  readonly retryAfterMs: number | undefined;

  constructor(kind: ModelErrorKind, message: string, details: { retryAfterMs?: number; cause?: unknown } = {}) {
    super(message, { cause: details.cause });
    this.kind = kind;
    this.retryAfterMs = details.retryAfterMs;
  }
}

/** Opens each message of the runtime's own, since those must go in the user's role. */
export const reportHeading = "Report from the tool runtime, not from the user.";
export const updatesHeading = `${reportHeading} These earlier calls have ended, or now need approval:`;
export const askAgainHeading = `${reportHeading} Your last response was not shown to the user.`;
export const compactionHeading = `${reportHeading} Earlier messages were removed to fit your context window.`;
