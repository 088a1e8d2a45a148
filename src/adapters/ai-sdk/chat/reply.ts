import type { Wire } from "../../../providers/reading.ts";

const isStepStart = (part: Wire | undefined): boolean => part?.type === "step-start";

function toolChunks(part: Wire, withInput: boolean): Wire[] {
  const { type, toolCallId, input, output, errorText, approval, providerExecuted, toolMetadata, state } = part;
  const dynamic = type === "dynamic-tool" || undefined;
  const call = { toolCallId, providerExecuted, toolMetadata, dynamic };
  const toolName = dynamic ? part.toolName : type.slice("tool-".length);
  const chunks: Wire[] = withInput ? [{ type: "tool-input-available", ...call, toolName, input: input ?? {} }] : [];
  if (state === "output-available") chunks.push({ type: "tool-output-available", ...call, output: output ?? null });
  if (state === "output-error") chunks.push({ type: "tool-output-error", ...call, errorText });
  if (state === "approval-requested")
    chunks.push({ type: "tool-approval-request", toolCallId, approvalId: approval.id });
  return chunks;
}

/** The chunks that add a part to a message. */
export function chunksOf(part: Wire): Wire[] {
  const { type, text } = part;
  if (isStepStart(part)) return [{ type: "start-step" }];
  if ("toolCallId" in part) return toolChunks(part, true);
  if (type !== "text" && type !== "reasoning") return [part];
  const id = "whole";
  return [
    { type: `${type}-start`, id },
    { type: `${type}-delta`, id, delta: text },
    { type: `${type}-end`, id },
  ];
}

/** Writes one assistant message in the AI SDK's UI message stream. It knows what the page has, and sends the rest. */
export class Reply {
  readonly #send: (chunk: Wire) => void;
  readonly #messageId: string;
  #shown: Wire[];
  /** The text that is being written, which is not in `#shown` yet. */
  #draft: string | undefined;
  #hasBegun = false;

  constructor(messageId: string, shown: readonly Wire[], send: (chunk: Wire) => void) {
    this.#messageId = messageId;
    this.#shown = [...shown];
    this.#send = send;
  }

  /** Until the first chunk, the request can still be refused with a status. */
  begin(): void {
    if (!this.#hasBegun) this.#send({ type: "start", messageId: this.#messageId });
    this.#hasBegun = true;
  }

  write(...chunks: Wire[]): void {
    this.begin();
    for (const chunk of chunks) this.#send(chunk);
  }

  beginStep(): void {
    if (!isStepStart(this.#shown.at(-1))) this.#add({ type: "step-start" });
  }

  /** Notes the parts that chunks given to `write` have made. */
  wrote(parts: readonly Wire[]): void {
    this.#shown.push(...parts);
  }

  draft(delta: string): void {
    if (this.#draft === undefined) {
      this.beginStep();
      this.write({ type: "text-start", id: "draft" });
    }
    this.#draft = (this.#draft ?? "") + delta;
    this.write({ type: "text-delta", id: "draft", delta });
  }

  /** Takes back what has been written since `beginStep`, if that step is not among the shown parts. */
  retract(): void {
    if (isStepStart(this.#shown.at(-1))) this.write({ type: "reset-step" });
    this.#draft = undefined;
  }

  /** Brings the page's message up to these parts. */
  show(parts: readonly Wire[]): void {
    const stepStart = this.#shown.findLastIndex(isStepStart);
    for (const [position, shown] of this.#shown.entries()) {
      const part = shown.toolCallId && parts.find(({ toolCallId }) => toolCallId === shown.toolCallId);
      if (!part || JSON.stringify(part) === JSON.stringify(shown)) continue;
      // The page looks for a call's input only in the current step, and would add a second part for an earlier one.
      this.write(...toolChunks(part, position > stepStart));
      this.#shown[position] = part;
    }
    const next = parts[this.#shown.length];
    if (next && this.#draft !== undefined) {
      if (next.type === "text" && next.text === this.#draft) {
        this.write({ type: "text-end", id: "draft" });
        this.#shown.push(next);
        this.#draft = undefined;
      } else this.retract();
    }
    for (const part of parts.slice(this.#shown.length)) this.#add(part);
  }

  end(error: string | undefined): void {
    if (this.#draft !== undefined) this.retract();
    if (error === undefined) this.write({ type: "finish" });
    else this.write({ type: "message-metadata", messageMetadata: { error } }, { type: "error", errorText: error });
  }

  #add(part: Wire): void {
    this.write(...chunksOf(part));
    this.#shown.push(part);
  }
}
