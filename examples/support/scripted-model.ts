// A scripted stand-in for a model, so that the example needs no key. It follows a few fixed phrases, and can tell that
// a picture is attached but cannot read it.
import { randomUUID } from "node:crypto";
import { simulateReadableStream } from "ai";
import { MockLanguageModelV4 } from "ai/test";

type Prompt = Parameters<MockLanguageModelV4["doStream"]>[0]["prompt"];
type Reply = string | { toolName: string; input: object }[];

const help = "I am a script, and know only phrases like the suggested ones.";

/** What the runtime said of one call, as a sentence. */
function sentenceOf(result: string): string {
  const { status, source, output, message } = JSON.parse(result);
  if (status === "failed") return `That was not done: ${message}`;
  if (status === "held") return "One request is still waiting for approval.";
  if (status === "pending") return "It is under way, and not confirmed yet.";
  if (status !== "succeeded") return "I can't tell whether that went through. It is being checked.";
  if (source === "repay_postage") return `The bank has paid ¥${output.paidYuan}.`;
  return `Order ${output.id} (${output.item}): ¥${output.refundedYuan} of ¥${output.paidYuan} refunded.`;
}

function textIn(message: Prompt[number] | undefined): string {
  return message?.role === "user"
    ? message.content.map((part) => (part.type === "text" ? part.text : "")).join("")
    : "";
}

function replyTo(prompt: Prompt): Reply {
  const last = prompt.at(-1);
  if (last?.role === "tool") {
    const results = last.content.flatMap((part) => ("output" in part && "value" in part.output ? part.output : []));
    return results.map(({ value }) => sentenceOf(String(value))).join(" ");
  }
  const text = textIn(last);
  const order = /order (\d+)/i.exec(text)?.[1];
  const amounts = [...text.matchAll(/¥(\d+(?:\.\d+)?)(?: for ([a-z ]+?)(?= and |$|\.| on ))?/gi)];
  if (!order) {
    const reports = [...textIn(prompt.at(-2)).matchAll(/^\S+: (\{.*\})$/gm)].map(([, result]) =>
      sentenceOf(`${result}`),
    );
    return reports.length > 0 ? `Since we last spoke: ${reports.join(" ")}` : /thank/i.test(text) ? "Any time." : help;
  }
  if (/postage/i.test(text) && amounts[0]) {
    const hasPhoto = last?.role === "user" && last.content.some(({ type }) => type === "file");
    const input = { order, amountYuan: Number(amounts[0][1]) };
    return hasPhoto ? [{ toolName: "repay_postage", input }] : "Please attach a photograph of the postage receipt.";
  }
  if (!/refund/i.test(text) || amounts.length === 0) return [{ toolName: "get_order", input: { order } }];
  return amounts.map(([, amount, reason = "the customer's request"]) => ({
    toolName: "refund",
    input: { order, amountYuan: Number(amount), reason },
  }));
}

function chunksOf(reply: Reply): object[] {
  const content =
    typeof reply === "string"
      ? [
          { type: "text-start", id: "text" },
          ...reply.split(/(?= )/).map((delta) => ({ type: "text-delta", id: "text", delta })),
          { type: "text-end", id: "text" },
        ]
      : reply.map(({ toolName, input }) => ({
          type: "tool-call",
          toolCallId: randomUUID(),
          toolName,
          input: JSON.stringify(input),
        }));
  const finishReason = { unified: typeof reply === "string" ? "stop" : "tool-calls" };
  return [...content, { type: "finish", finishReason, usage: { inputTokens: {}, outputTokens: {} } }];
}

export const scriptedModel = new MockLanguageModelV4({
  modelId: "scripted",
  doStream: async ({ prompt }) => ({
    stream: simulateReadableStream({ chunks: chunksOf(replyTo(prompt)) as never[], chunkDelayInMs: 15 }),
  }),
});
