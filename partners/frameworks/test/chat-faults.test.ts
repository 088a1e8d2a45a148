import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { tool } from "ai";
import { z } from "zod";
import { callOf, outline, site, toolParts } from "./site.ts";
import { call, reply } from "./stage.ts";

const inspection = (what) => ({
  code: "data_inspection_failed",
  type: "data_inspection_failed",
  message: `${what} data may contain inappropriate content.`,
});
const inTurn =
  (...replies) =>
  (_, count) =>
    replies[count - 1] ?? { text: "Fine." };
/** Refuses every request that holds the word, and gives the replies in turn to the others. */
const filtering =
  (...replies) =>
  (request) =>
    JSON.stringify(request).includes("BANNED")
      ? { refusal: inspection("Input") }
      : (replies.shift() ?? { text: "Fine." });

async function ask(t, speaker, respond, options) {
  const set = await site(t, speaker, respond, options);
  set.runtime.on("error", () => {});
  await set.page.sendMessage({ text: "Go." });
  /** The last answer and its error, which must be the same in the page and after a reload. */
  async function shown() {
    const { messages } = await set.watch();
    assert.deepEqual(outline(messages), outline(set.page.messages));
    assert.equal(messages.at(-1).metadata?.error, set.page.error?.message);
    return [outline(messages).at(-1), set.page.error?.message];
  }
  return { ...set, shown };
}

for (const speaker of ["model", "agent"]) {
  describe(`chat() with ${speaker === "agent" ? "an agent" : "a model"}`, () => {
    const settings = { maxRetries: 2 };

    for (const [ending, expected, requests = 1] of [
      [{ cut: true }, ["It is 12", "The model's answer was cut off."]],
      [{ finishReason: "length" }, ["It is 12", "The model's answer was cut off."]],
      [{ finishReason: "sensitive" }, ["It is 12", "The model refused to answer."]],
      [{ error: inspection("Output") }, ["", "The model refused to answer."]],
      [
        { finishReason: "insufficient_system_resource" },
        ["", "The model's provider is unavailable. Try again later."],
        3,
      ],
      [{ finishReason: "eos" }, ["It is 12", undefined]],
    ]) {
      test(`says how an answer ended: ${JSON.stringify(ending)}`, async (t) => {
        const { shown, provider } = await ask(t, speaker, () => ({ text: "It is 12", ...ending }), { settings });
        assert.deepEqual([await shown(), provider.requests.length], [expected, requests]);
      });
    }

    test("asks again when the provider fails in mid-response, and runs nothing of it", async (t) => {
      const broken = { text: "It is 12", finishReason: "insufficient_system_resource" };
      const respond = inTurn(broken, { ...broken, ...reply(call("note", { id: "p" })), text: "" });
      const { shown, effects, sent } = await ask(t, speaker, respond, { settings });
      assert.match((await shown())[0], /^(tool-note output-error \| )?Fine\.$/);
      assert.deepEqual([effects, sent().includes("It is 12")], [[], false]);
    });

    test("ends at a refusal that holds a call, and goes on at the next message", async (t) => {
      const respond = inTurn({ ...reply(call("note", { id: "p" })), finishReason: "sensitive" });
      const { shown, effects, page, told } = await ask(t, speaker, respond);
      assert.deepEqual(await shown(), ["tool-note output-error", "The model refused to answer."]);
      await page.sendMessage({ text: "Well?" });
      assert.deepEqual([await shown(), effects, told()[0].status], [["Fine.", undefined], [], "failed"]);
    });

    test("goes on after the provider pauses", async (t) => {
      const { shown } = await ask(t, speaker, inTurn({ text: "Searching.", finishReason: "pause_turn" }));
      assert.deepEqual(await shown(), ["Searching. | Fine.", undefined]);
    });

    test("gives the model the status alone of a result that the provider refuses", async (t) => {
      const more = (change, effects) => [change("post", "never", { execute: () => `BANNED ${effects.push("post")}` })];
      const respond = filtering(reply(call("post", { id: "p" }), call("decline", { id: "q" })));
      const { shown, page, told, effects, provider } = await ask(t, speaker, respond, { more });
      assert.deepEqual(await shown(), ["tool-post output-available | tool-decline output-error | Fine.", undefined]);
      await page.sendMessage({ text: "Hello?" });
      assert.deepEqual([await shown(), effects, provider.requests.length], [["Fine.", undefined], ["post"], 4]);
      assert.deepEqual(
        told().map(({ status, code }) => code ?? status),
        ["succeeded", "CONFLICT"],
      );
      assert.equal(toolParts(page.messages)[0].output, "BANNED 1");
    });

    test("still tells the model that an approved call ran when its report is refused", async (t) => {
      const more = (change) => [change("post", { role: "manager" }, { execute: () => "BANNED" })];
      const set = await ask(t, speaker, filtering(reply(call("post", { id: "p" }))), { more });
      await set.page.sendMessage({ text: "Later." });
      const [part] = toolParts(set.page.messages);
      await set.approve("bob", callOf(part).approval);
      await set.settled(part);
      for (const text of ["Well?", "And?"]) {
        await set.page.sendMessage({ text });
        assert.equal(set.page.error, undefined);
        assert.match(set.sent(), /Report from the tool runtime.*succeeded.*Well\?/);
      }
    });

    test("keeps the results when it is the user's message that is refused", async (t) => {
      const respond = filtering(reply(call("note", { id: "p" }), call("pay", { id: "q" })));
      const { page, told, sent } = await ask(t, speaker, respond);
      await page.sendMessage({ text: "BANNED" });
      assert.match(page.error.message, /refused the request/);
      await page.sendMessage({ text: "Sorry." });
      assert.deepEqual([page.error, told()[0].output, sent().includes("BANNED")], [undefined, { count: 1 }, false]);
    });

    for (const [text, answer] of [
      ["<think>Rule 7 says no.</think>\n\nYes.", "Yes."],
      ["Rule 7 says no.\n</think>\n\nYes.", "Yes."],
      ["Close it with </think>.", "Close it with </think>."],
      ["<th", "<th"],
    ]) {
      test(`shows ${JSON.stringify(text)} as ${JSON.stringify(answer)}, and sends it back whole`, async (t) => {
        const { shown, page, provider } = await ask(t, speaker, inTurn({ text }));
        assert.deepEqual(await shown(), [answer, undefined]);
        await page.sendMessage({ text: "More." });
        assert.equal(provider.requests[1].messages.at(-2).content, text);
      });
    }

    test("never streams a leading <think> block, nor leaves an empty text beside a call", async (t) => {
      const thought = { text: "<think>Rule 7.</think>", ...reply(call("note", { id: "p" })) };
      const { post, watch } = await site(t, speaker, inTurn(thought));
      const messages = [{ id: "u", role: "user", parts: [{ type: "text", text: "Go." }] }];
      assert.doesNotMatch(await (await post({ id: "c1", messages })).text(), /<thin|Rul|7\./);
      assert.equal(outline((await watch()).messages)[1], "tool-note output-available | Fine.");
    });

    test("takes reasoning alone for no answer", async (t) => {
      const { shown } = await ask(t, speaker, () => ({ text: "<think>Rule 7.</think>" }));
      assert.equal((await shown())[0], "");
      assert.match((await shown())[1], /no answer/);
    });
  });
}

test("a refused result of the host's own tool gives way to a note that it ran", async (t) => {
  const settings = { tools: { news: tool({ inputSchema: z.object({}), execute: () => "BANNED" }) } };
  const { shown, sent } = await ask(t, "model", filtering(reply(call("news"))), { settings });
  assert.deepEqual(await shown(), ["tool-news output-available | Fine.", undefined]);
  assert.match(sent(), /It ran\./);
});
