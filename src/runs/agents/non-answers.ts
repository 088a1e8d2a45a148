import { askAgainHeading, type Reading } from "../../core/model/codec.ts";
import { isRecord } from "../../core/model/json.ts";
import type { ToolSpec } from "../../core/model/tool.ts";
import type { LogBodies } from "../log.ts";
import { argumentsOf } from "../values.ts";

/** A finished response with no call, which is no answer for the user either. */
export type NonAnswer = NonNullable<LogBodies["answer"]["nonAnswer"]>;

/** In a row. The model is asked again after each but the last. */
export const mostNonAnswers = 3;

/** How model families open a call. It reaches the text when the server's parser is missing or fails. */
const callMarkup = new RegExp(
  [
    /<(\w+:)?(tool_calls?|function_calls?)>\s*([{[<]|[\w.-]+\s*[<{(]|$)/,
    /<\s*[｜|]+\s*DSML\s*[｜|]/,
    /<[｜|](tool[▁_]calls?[▁_](section_)?begin|FunctionCallBegin|python_tag|tool_call)[｜|]?>/,
    /<function=[\w.-]+>|<invoke name="|\[TOOL_CALLS\]/,
  ]
    .map(({ source }) => source)
    .join("|"),
);

function holdsCall(text: string, tools: readonly ToolSpec[]): boolean {
  // Markup that prose quotes as code is an explanation. A code block with nothing round it is not.
  const prose = text.replace(/```.*?```|`[^`\n]*`/gs, "").trim();
  const words = prose || text.trim().replace(/^```\w*|```$/g, "");
  if (callMarkup.test(words)) return true;
  if (!/^\s*[{[]/.test(words)) return false;
  const [call] = [argumentsOf(words)].flat();
  return (
    isRecord(call) && ("arguments" in call || "parameters" in call) && tools.some(({ name }) => name === call.name)
  );
}

export function nonAnswerOf(reading: Reading<unknown>, tools: readonly ToolSpec[]): NonAnswer | undefined {
  if (reading.stop !== "complete" || reading.proposals.length > 0) return undefined;
  if (reading.text.trim() === "") return "model_empty";
  return holdsCall(reading.text, tools) ? "model_call_in_text" : undefined;
}

export function askAgainText(kind: NonAnswer): string {
  const fault =
    kind === "model_empty"
      ? "It was empty. Answer the user in words, or call a tool."
      : "It wrote a tool call as text, so that call did not run. Make it as a real tool call, or answer the user in words.";
  return `${askAgainHeading} ${fault}`;
}
