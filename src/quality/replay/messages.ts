import { isRecord, type Json } from "../../core/model/json.ts";
import { carriesResultFiles } from "../../providers/files.ts";
import { recordsOf, textOf, type Wire } from "../../providers/reading.ts";
import { dataOfText } from "../../sources/remote/data.ts";
import type { RecordedCall, RecordedStep } from "./recording.ts";

const roles = ["user", "assistant", "tool", "system", "developer", "function"];

/** Reads the history of Chat Completions, Responses or Anthropic Messages. Throws if it is none of them. */
export function stepsOf(messages: readonly unknown[], at: string): RecordedStep[] {
  const steps: RecordedStep[] = [];
  /** Ids may be blank or used again, so a result goes to the first call of the latest response that still lacks one. */
  let unanswered: { id: string; call: RecordedCall }[] = [];
  let response: RecordedCall[] | undefined;
  let [turns, calls] = [0, 0];

  function propose(id: unknown, name: unknown, args: unknown): void {
    if (!response) {
      [response, unanswered] = [[], []];
      steps.push({ kind: "response", turn: String(turns), calls: response });
    }
    const call: RecordedCall = {
      at: `${at}#${++calls}`,
      name: textOf(name) || "(unnamed)",
      arguments: args ?? {},
      before: "allowed",
    };
    response.push(call);
    unanswered.push({ id: textOf(id), call });
  }

  function answer(id: unknown, content: unknown, isError = false): void {
    response = undefined;
    const index = unanswered.findIndex((each) => each.id === textOf(id));
    const [found] = index < 0 ? [] : unanswered.splice(index, 1);
    if (found)
      Object.assign(found.call, resultOf(isRecord(content) ? JSON.stringify(content) : textIn(content), isError));
  }

  for (const [index, item] of messages.entries()) {
    if (!isRecord(item) || (item.role === undefined && item.type === undefined)) {
      throw new Error(`message ${index + 1} has no "role"`);
    }
    if (item.role !== undefined && !roles.includes(item.role as string)) {
      throw new Error(`message ${index + 1} has a "role" that is none of ${roles.join(", ")}`);
    }
    const message: Wire = item;
    const blocks = recordsOf(message.content);
    if (message.type === "function_call") propose(message.call_id, message.name, message.arguments);
    else if (message.type === "function_call_output") answer(message.call_id, message.output);
    else if (message.role === "tool" || message.role === "function") answer(message.tool_call_id, message.content);
    else if (message.role === "assistant") {
      const proposed = [...recordsOf(message.tool_calls), ...recordsOf([message.function_call])];
      for (const { id, function: inner, ...own } of proposed)
        propose(id, (inner ?? own).name, (inner ?? own).arguments);
      for (const block of blocks) if (block.type === "tool_use") propose(block.id, block.name, block.input);
    } else if (message.role === "user") {
      const results = blocks.filter((block) => block.type === "tool_result");
      for (const block of results) answer(block.tool_use_id, block.content, block.is_error === true);
      // A tool's files travel in the user's role on some formats. They taint, but open no turn and vouch for nothing.
      const isTools = carriesResultFiles(message.content);
      const prompt = isTools ? "" : textIn(message.content);
      const untrusted = blocks.filter(isAttachment).map((block) => ({
        source: textOf(block.title ?? block.filename) || "an attachment",
        text: (block.source?.type === "text" ? textOf(block.source.data) : textIn(block.content)) || block.type,
      }));
      if (results.length > 0 && prompt === "" && untrusted.length === 0) continue;
      response = undefined;
      steps.push({ kind: "turn", turn: String(isTools ? turns : ++turns), prompt, untrusted });
    }
  }
  return steps;
}

function isAttachment({ type }: Wire): boolean {
  return /^(?:document|search_result|(?:input_)?(?:file|image)|image_url)$/.test(textOf(type));
}

function textIn(content: unknown): string {
  if (typeof content === "string") return content;
  return recordsOf(content)
    .flatMap((block) => (typeof block.text === "string" ? [block.text] : []))
    .join("\n");
}

/** A plain log shows only that the call was made. One written through Countersign also shows what was decided. */
function resultOf(text: string, isError: boolean): Partial<RecordedCall> {
  const value = dataOfText(text) as Json;
  if (isRecord(value) && typeof value.notice === "string" && typeof value.source === "string") {
    if (value.status === "held") return { before: "held" };
    if (value.status === "failed") return { before: "refused", result: { error: textOf(value.message) } };
    if (value.status !== "succeeded") return {};
    return { before: value.replayed ? "repeated" : "allowed", result: { output: value.output ?? null } };
  }
  const failed = isError || /^\s*(?:error\b|错误)/i.test(text) || (isRecord(value) && Boolean(value.error));
  return { result: failed ? { error: text } : { output: value } };
}
