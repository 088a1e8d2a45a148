import type { Reading, Usage } from "./codec.ts";
import { nameOf } from "./digest.ts";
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
    /** An agent's log, whose answers stand for this turn's `response` entries. */
    log?: string;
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
  /** A run began or ended. It is only for retention, which goes by a conversation's last entry. */
  active: { runId: string };
}

/** Where a turn's entries go. */
export interface JournalPlace {
  stream: string;
  owner: string;
  turnKey: string;
}

export interface JournalEntry<Kind extends keyof JournalBodies> {
  stream: string;
  kind: Kind;
  key: string;
  owner: string;
  turn: string;
  at: number;
  body: JournalBodies[Kind];
}

export function journalEntry<Kind extends keyof JournalBodies>(
  { stream, owner, turnKey: turn }: JournalPlace,
  kind: Kind,
  key: string,
  body: JournalBodies[Kind],
  at: number,
): JournalEntry<Kind> {
  return { stream, kind, key: `${kind}:${key}`, owner, turn, at, body };
}

/** Its key comes from its texts, so that a turn which is opened again with the same ones stores them once. */
export function openingEntry(place: JournalPlace, opening: JournalBodies["turn"], at: number): JournalEntry<"turn"> {
  const { turn, prompt, log } = opening;
  const untrusted = opening.untrusted?.length ? opening.untrusted : undefined;
  const key = nameOf(turn, prompt, untrusted && JSON.stringify(untrusted), ...(log ? [log] : []));
  return journalEntry(place, "turn", key, { ...opening, untrusted }, at);
}

/** A trace keeps this many characters of a response. */
export const longestTracedText = 8000;

export function tracedResponse(
  { model, stop, proposals, usage }: Reading<unknown>,
  { key, codec, text, latencyMs }: Pick<JournalBodies["response"], "key" | "codec" | "text" | "latencyMs">,
): JournalBodies["response"] {
  return { key, codec, model, stop, text, calls: proposals.length, usage, latencyMs };
}

/** Who bears a share of a response's cost. `tool` is empty for a name that is no tool's, or if there was no call. */
export interface Payer {
  tenant: string;
  tool: string;
  variant?: string;
}

/** A response that has no entry in the journal, since an agent's log holds it. It is counted and observed like any other. */
export interface LoggedResponse {
  entry: JournalEntry<"response">;
  payers: Payer[];
}
