import { isRecord } from "../../core/model/json.ts";
import type { LogBodies, LogEntry } from "../log.ts";
import type { Skipped } from "../record.ts";

type PartKind = "prompt" | "answer" | "results" | "updates";
/** One entry of the log that added messages. `turn` is its run's id. */
export type Part = {
  [Kind in PartKind]: { kind: Kind; turn?: string; sequence?: number; body: LogBodies[Kind] };
}[PartKind];
export type Compaction = LogBodies["compacted"];
export type StandIns = LogBodies["withheld"];

/** Holds the place of a part that was not read. */
const unread: Part = { kind: "updates", body: { messages: [] } };

/** A file's tokens depend on its pages or pixels, and hardly on its bytes. It counts as this much text. */
const fileBytes = 4500;

/** About how much of the window a value takes, in bytes of text. */
export function sizeOf(value: unknown): number {
  let files = 0;
  const text = JSON.stringify(value, (_key, field) => {
    if (typeof field !== "string" || !/^(data:[^,]{1,100},)?[\w+/]{1000}/.test(field) || !/[A-Z]/.test(field))
      return field;
    files += Math.min(field.length, fileBytes);
    return "";
  });
  return Buffer.byteLength(text) + files;
}

function isBoundReasoning(part: unknown): boolean {
  if (!isRecord(part)) return false;
  const options = isRecord(part.providerOptions) ? part.providerOptions : {};
  if (part.type === "reasoning") return "anthropic" in options || "bedrock" in options;
  return part.type === "thinking" ? "signature" in part : part.type === "redacted_thinking";
}

/**
 * Claude signs its thinking together with all that came before it, and refuses it after any other beginning. Other
 * models' reasoning stays, since DeepSeek and OpenAI refuse a call without it.
 */
function withoutBoundReasoning(message: unknown): unknown[] {
  if (!isRecord(message) || !Array.isArray(message.content) || !message.content.some(isBoundReasoning))
    return [message];
  const content = message.content.filter((part) => !isBoundReasoning(part));
  return content.length > 0 ? [{ ...message, content }] : [];
}

function messagesOf(part: Part): unknown[] {
  return part.kind === "answer" ? part.body.reading.messages : part.body.messages;
}

/** An agent's conversation. It only grows: a compaction says which of its parts the model is still sent. */
export class History {
  readonly stream: string;
  readonly skipped: Skipped | undefined;
  readonly #parts: Part[];
  compaction: Compaction | undefined;
  standIns: StandIns = {};

  constructor(stream: string, skipped?: Skipped) {
    this.stream = stream;
    this.skipped = skipped;
    this.#parts = Array(skipped?.parts ?? 0).fill(unread);
  }

  /** 0 if there is none. */
  get lastAnswerPlace(): number {
    return Math.max(
      0,
      this.#parts.findLastIndex(({ kind }) => kind === "answer"),
    );
  }

  /** The stored turns that the model is no longer sent. */
  get replaced(): Omit<Skipped, "toldOfOpenCalls"> | undefined {
    const parts = this.#promptPlaceAt(this.compaction?.from ?? 0);
    const sequence = this.#parts[parts]?.sequence;
    return parts > 0 && sequence !== undefined ? { lastSequence: sequence - 1, parts } : undefined;
  }

  get length(): number {
    return this.#parts.length;
  }

  add(part: Part): void {
    this.#parts.push(part);
  }

  recall(entry: LogEntry): void {
    if (entry.kind === "compacted") this.compaction = entry.body;
    else if (entry.kind === "withheld") Object.assign(this.standIns, entry.body);
    else if (entry.kind === "retracted") this.#parts.pop();
    else if (entry.kind === "answer" || entry.kind === "prompt" || entry.kind === "results" || entry.kind === "updates")
      this.add(entry);
  }

  slice(from: number, to: number): Part[] {
    return this.#parts.slice(from, to);
  }

  /** What the model is sent under this compaction. A turn that is cut in the middle keeps its prompt. */
  messages(compaction: Compaction | undefined, standIns: StandIns = {}): unknown[] {
    const between = (from: number, to: number): unknown[] =>
      this.slice(from, to).flatMap((part, at) => standIns[from + at] ?? this.standIns[from + at] ?? messagesOf(part));
    if (!compaction) return between(0, this.length);
    const { from, madeAt } = compaction;
    const prompt = this.#promptPlaceAt(from);
    const kept = [...(prompt < from ? between(prompt, prompt + 1) : []), ...between(from, madeAt)];
    return [...compaction.messages, ...kept.flatMap(withoutBoundReasoning), ...between(madeAt, this.length)];
  }

  #promptPlaceAt(place: number): number {
    return this.#parts.slice(0, place + 1).findLastIndex(({ kind }) => kind === "prompt");
  }

  /**
   * The part from which about half of what follows `from` remains, or nothing if no more can go. Whole turns go first,
   * and then the present turn's older answers with their results. Its last answer always stays.
   */
  cutAfter(from: number): number | undefined {
    const parts = this.#parts;
    const places = [...parts.keys()].slice(from + 1);
    const turns = places.filter((place) => parts[place]?.kind === "prompt");
    // An answer straight after another continues it, and a turn's first answer has nothing before it to drop.
    const answers = places.filter(
      (place) => parts[place]?.kind === "answer" && /^(results|updates)$/.test(parts[place - 1]?.kind ?? ""),
    );
    const cuts = turns.length > 0 ? turns : answers;
    const sizes = parts.slice(from).map((part) => sizeOf(messagesOf(part)));
    const half = sizes.reduce((sum, size) => sum + size, 0) / 2;
    let middle = from;
    for (let dropped = 0; dropped < half; middle++) dropped += sizes[middle - from] ?? half;
    return cuts.find((place) => place >= middle) ?? cuts.at(-1);
  }
}
