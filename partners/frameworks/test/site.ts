import assert from "node:assert/strict";
import { Chat } from "@ai-sdk/react";
import { DefaultChatTransport } from "ai";
import { accepted, defineAgent, refuse } from "countersign";
import { aiSdkModel, chat } from "countersign/ai-sdk";
import { sdkModel } from "./drivers.ts";
import { stage } from "./stage.ts";

export const json = (body) => ({
  method: "POST",
  headers: { "content-type": "application/json" },
  body: JSON.stringify(body),
});
export const callOf = (part) => part.toolMetadata.countersign;
export const toolParts = (messages) => messages.flatMap(({ parts }) => parts.filter(({ toolCallId }) => toolCallId));
/** Each message on a line, with its texts and the states of its calls. */
export const outline = (messages) =>
  messages.map(({ parts }) =>
    parts.flatMap(({ type, text, state }) => text ?? (type === "step-start" ? [] : `${type} ${state}`)).join(" | "),
  );

const tools = (change) => [
  change("decline", "never", { execute: () => refuse("CONFLICT", "Shipped already.") }),
  change("payout", "never", { execute: () => accepted({ reference: "job-1" }) }),
];

/** A runtime behind `chat()`, and pages that use the AI SDK's own client. */
export async function site(t, speaker, script, { more = () => [], settings = {}, ...options } = {}) {
  const lazy = { specificationVersion: "v4", provider: "scripted", modelId: "scripted", supportedUrls: {} };
  for (const method of ["doGenerate", "doStream"]) lazy[method] = (request) => sdkModel(set.provider)[method](request);
  const allowed = ["note", "drop", "pay", "decline", "payout", ...more((name) => name)];
  const agents = [defineAgent({ name: "clerk", instructions: "Help.", tools: allowed, model: aiSdkModel(lazy) })];
  const set = await stage(t, script, {
    tools: (...given) => [...tools(...given), ...more(...given)],
    agents,
    ...options,
  });
  const how = speaker === "agent" ? { agent: "clerk" } : { model: lazy, maxRetries: 0, ...settings };
  const fetchAs = (user) => (_, init) =>
    chat(new Request("http://localhost/", init), { actor: set.runtime.as(user), ...how });
  const post = (body, user = "alice") => fetchAs(user)("", json(body));
  const watch = async (user) => (await post({ action: "watch", id: "c1" }, user)).json();
  const open = (messages = []) =>
    new Chat({ id: "c1", messages, transport: new DefaultChatTransport({ fetch: fetchAs("alice") }) });
  /** What a page does when it loads: it takes the snapshot, and goes on with the answer if there is more to come. */
  async function reload() {
    const page = open((await watch()).messages);
    await page.sendMessage();
    assert.equal(page.error, undefined);
    return page;
  }
  const settled = (part) => set.runtime.as("alice").wait(callOf(part).outcome.callId);
  const sent = () => JSON.stringify(set.provider.requests.at(-1).messages);
  return { ...set, page: open(), open, post, fetchAs, watch, reload, settled, sent };
}
