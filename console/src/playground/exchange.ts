import type { FileInfo, Json, Outcome, Run, RunEvent, RunSummary } from "../api/wire.ts";

export interface ChatCall {
  kind: "call";
  id: string;
  tool: string;
  arguments: Json;
  outcome?: Outcome;
}

/** One run as a chat shows it: a message, and all that followed. */
export interface Exchange {
  runId: string;
  /** Where to go on reading from. */
  cursor?: string;
  prompt?: string;
  attachments?: FileInfo[];
  workflow?: boolean;
  parts: ({ kind: "text"; text: string } | ChatCall)[];
  /** An answer that is still arriving. */
  draft: string;
  waiting: boolean;
  finished?: Run;
}

/** Providers reuse call ids from one response to the next, so an outcome belongs to the latest call with its id. */
function withOutcome(parts: Exchange["parts"], id: string, outcome: Outcome): Exchange["parts"] {
  const position = parts.findLastIndex((part) => part.kind === "call" && part.id === id);
  return parts.map((part, index) => (index === position ? { ...part, outcome } : part));
}

function changeFor({ parts, draft }: Exchange, event: RunEvent): Partial<Exchange> {
  switch (event.type) {
    case "started":
      return { prompt: event.prompt, attachments: event.attachments, workflow: event.kind === "workflow" };
    case "delta":
      return { draft: draft + event.text };
    case "retry":
      return { draft: "" };
    case "text":
      return { draft: "", parts: [...parts, { kind: "text", text: event.text }] };
    case "call":
      return {
        parts: [...parts, { kind: "call", id: event.id, tool: event.tool, arguments: event.arguments as Json }],
      };
    case "approval":
    case "result":
      return { parts: withOutcome(parts, event.id, event.outcome) };
    case "step":
      return {};
    case "waiting":
      return { waiting: true };
    case "finished":
      return { draft: "", finished: event.run };
  }
}

export function advance(known: Exchange | undefined, event: RunEvent): Exchange {
  const { runId, cursor } = event;
  const exchange = known ?? { runId, parts: [], draft: "", waiting: false };
  return { ...exchange, cursor, waiting: false, ...changeFor(exchange, event) };
}

/** Stands for a run until its events have been read. */
export function unreadExchange({ runId, title, status }: RunSummary): Exchange {
  return { runId, prompt: title, parts: [], draft: "", waiting: status !== "running" };
}

export function isWorking({ finished, waiting }: Exchange): boolean {
  return !finished && !waiting;
}
