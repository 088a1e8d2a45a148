import type { Usage } from "./codec.ts";
import type { JsonSchema } from "./json.ts";

/** Third-party text that the host put before the model: a retrieved document, an attachment. */
export interface UntrustedText {
  source: string;
  text: string;
}

/** A tool as one conversation was told of it. A "toolset" record's body is `{ tools: OfferedTool[] }`. */
export interface OfferedTool {
  name: string;
  wireName: string;
  description: string;
  inputSchema: JsonSchema;
  variant?: string;
}

/** What a conversation's stream holds, by entry kind. Provenance and traces are read from it. */
export interface JournalBodies {
  /** A turn was opened. Opened again with other text, it has a further entry. */
  turn: {
    conversation: string;
    turn: string;
    principal: string;
    tenant: string;
    prompt?: string;
    untrusted?: UntrustedText[];
  };
  /** Tools were listed for the model: a "toolset" record's id, and the names discovered since. */
  tools: { toolset: string; discovered: string[] };
  /** Fixes one of the conversation's tool lists, as it is first listed. */
  listing: { name: string; toolset: string };
  /** A tool joined the conversation's lists, through a search or a cut result. */
  discovered: OfferedTool & { callId: string };
  /** A model's response was handled. `key` is the `response` of its calls. */
  response: {
    key: string;
    codec: string;
    model?: string;
    stop: string;
    text: string;
    calls: number;
    usage?: Usage;
    latencyMs?: number;
  };
  /** A call settled, so that the model may have read its output or error. With no such call, the host answered it. */
  result: { callId: string };
}
