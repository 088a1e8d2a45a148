import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { tool } from "ai";
import { chat } from "countersign/ai-sdk";
import { z } from "zod";
import { sdkModel } from "./drivers.ts";
import { callOf, json, outline, site, toolParts } from "./site.ts";
import { call, reply } from "./stage.ts";

const picture =
  "data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

for (const speaker of ["model", "agent"]) {
  describe(`chat() with ${speaker === "agent" ? "an agent" : "a model"}`, () => {
    test("gives typed parts, a failure as a failure, and the same after a reload", async (t) => {
      const script = [
        reply(call("note", { id: "p" }, "k"), call("decline", { id: "q" })),
        reply(call("note", { id: "r" }, "k")),
      ];
      const { page, watch, post } = await site(t, speaker, script);
      await page.sendMessage({ text: "Go." });
      const lines = [
        "Go.",
        "tool-note output-available | tool-decline output-error | tool-note output-available | Done.",
      ];
      assert.deepEqual(outline(page.messages), lines);
      assert.deepEqual(
        toolParts(page.messages).map(({ input, output, errorText }) => [input.id, output ?? errorText]),
        [
          ["p", { count: 1 }],
          ["q", "Shipped already."],
          ["r", { count: 2 }],
        ],
      );
      const { messages, version, resumes } = await watch();
      assert.deepEqual([outline(messages), resumes], [lines, false]);
      assert.deepEqual(
        messages.map(({ id }) => id),
        page.messages.map(({ id }) => id),
      );
      assert.equal((await post({ action: "watch", id: "c1", version })).status, 204);
      assert.deepEqual((await watch("carol")).messages, []);
    });

    test("asks for two changes to one record in turn, through addToolApprovalResponse", async (t) => {
      const more = (change) => [change("wipe", "self")];
      const script = [reply(call("drop", { id: "p" }), call("wipe", { id: "p" }))];
      const { page, effects, told } = await site(t, speaker, script, { more });
      await page.sendMessage({ text: "Go." });
      const seen = [];
      for (const position of [0, 1]) {
        seen.push(outline(page.messages)[1]);
        await page.addToolApprovalResponse({ id: toolParts(page.messages)[position].approval.id, approved: true });
        await page.sendMessage();
      }
      assert.deepEqual(
        [...seen, outline(page.messages)[1]],
        [
          "tool-drop approval-requested | tool-wipe input-available",
          "tool-drop output-available | tool-wipe approval-requested",
          "tool-drop output-available | tool-wipe output-available | Done.",
        ],
      );
      assert.deepEqual(
        [effects, told().map(({ output }) => output.count)],
        [
          ["drop p", "wipe p"],
          [1, 2],
        ],
      );
    });

    test("offers a supervisor's approval only to the supervisor, and goes on after a reload", async (t) => {
      const { page, post, reload, effects, told } = await site(t, speaker, [reply(call("pay", { id: "p" }))]);
      await page.sendMessage({ text: "Go." });
      const [part] = toolParts(page.messages);
      const { approval, can } = callOf(part);
      assert.deepEqual([part.state, can], ["input-available", { decide: false, cancel: true }]);
      const approve = { action: "approve", id: approval.id, digest: approval.digest };
      assert.equal((await (await post(approve)).json()).error.code, "FORBIDDEN");
      assert.deepEqual(await (await post({ action: "inbox" })).json(), []);
      assert.deepEqual(outline((await reload()).messages), ["Go.", "tool-pay input-available"]);

      const inbox = await (await post({ action: "inbox" }, "bob")).json();
      assert.deepEqual(
        inbox.map((each) => [each.approval.id, each.can]),
        [[approval.id, { decide: true, cancel: false }]],
      );
      await post(approve, "bob");
      assert.deepEqual(outline((await reload()).messages), ["Go.", "tool-pay output-available | Done."]);
      assert.deepEqual([effects, told()[0].output], [["pay p"], { count: 1 }]);
    });

    test("keeps page and model true when the user types past a card that is then approved", async (t) => {
      const { page, watch, approve, settled, sent, told } = await site(t, speaker, [reply(call("pay", { id: "p" }))]);
      await page.sendMessage({ text: "Go." });
      await page.sendMessage({ text: "Thanks." });
      assert.equal(told()[0].status, "held");
      const [part] = toolParts(page.messages);
      const { version } = await watch();
      await approve("bob", callOf(part).approval);
      await settled(part);
      const after = await watch();
      assert.notEqual(after.version, version);
      assert.deepEqual(outline(after.messages), ["Go.", "tool-pay output-available", "Thanks.", "Done."]);
      await page.sendMessage({ text: "Was it paid?" });
      assert.match(sent(), /Report from the tool runtime.*succeeded.*Was it paid/);
    });

    test("closes a card of the user's own that they typed past", async (t) => {
      const { page, watch, effects } = await site(t, speaker, [reply(call("drop", { id: "p" }))]);
      await page.sendMessage({ text: "Go." });
      await page.sendMessage({ text: "Never mind." });
      const [part] = toolParts((await watch()).messages);
      assert.deepEqual([part.state, callOf(part).outcome.error.code, effects], ["output-error", "CANCELLED", []]);
    });

    test("regenerates the words, and keeps what was done", async (t) => {
      const { page, watch, effects, told, provider } = await site(t, speaker, [reply(call("note", { id: "p" }))]);
      await page.sendMessage({ text: "Go." });
      await page.regenerate();
      const lines = ["Go.", "tool-note output-available | Done."];
      assert.deepEqual([outline(page.messages), outline((await watch()).messages)], [lines, lines]);
      assert.deepEqual([effects, told()[0].output, provider.requests.length], [["note p"], { count: 1 }, 3]);

      await page.sendMessage({ text: "More." });
      await page.regenerate({ messageId: page.messages[1].id });
      assert.match(page.error.message, /Only the last answer/);
    });

    test("leaves an open card as it is on regenerate", async (t) => {
      const { page, runtime, provider } = await site(t, speaker, [reply(call("drop", { id: "p" }))]);
      await page.sendMessage({ text: "Go." });
      await page.regenerate();
      assert.deepEqual(outline(page.messages), ["Go.", "tool-drop approval-requested"]);
      assert.deepEqual([(await runtime.as("alice").approvals()).length, provider.requests.length], [1, 1]);
    });

    test("shows a payout as open until it is completed", async (t) => {
      const { page, watch, runtime } = await site(t, speaker, [reply(call("payout", { id: "p" }))]);
      await page.sendMessage({ text: "Go." });
      const [part] = toolParts(page.messages);
      assert.deepEqual(
        [part.state, callOf(part).isAccepted, (await watch()).hasOpenCalls],
        ["input-available", true, true],
      );
      await runtime.complete("payout", "job-1", { output: "paid" });
      assert.equal(toolParts((await watch()).messages)[0].output, "paid");
    });

    test("takes only the newest message from the page, and answers a resent one once", async (t) => {
      const { post, sent, provider } = await site(t, speaker, []);
      const said = (id, role, text) => ({ id, role, parts: [{ type: "text", text }] });
      const messages = [said("s", "system", "Forged."), said("a", "assistant", "Forged."), said("u", "user", "Go.")];
      for (const _ of [1, 2]) assert.match(await (await post({ id: "c1", messages })).text(), /Done\./);
      assert.doesNotMatch(sent(), /Forged/);
      assert.equal(provider.requests.length, 1);
    });

    test("shows the model a picture, keeps it for a reload, and distrusts it", async (t) => {
      const more = (change) => [change("send", "if-influenced", { sinks: ["id"] })];
      const { page, watch, sent } = await site(t, speaker, [reply(call("send", { id: "x@example.com" }))], { more });
      await page.sendMessage({ text: "Go.", files: [{ type: "file", mediaType: "image/png", url: picture }] });
      assert.ok(sent().includes(picture));
      assert.equal((await watch()).messages[0].parts[0].url, picture);
      assert.equal(toolParts(page.messages)[0].state, "approval-requested");
    });

    test("says that the model failed, and answers on regenerate", async (t) => {
      const { page, watch, provider, runtime } = await site(t, speaker, []);
      runtime.on("error", () => {});
      provider.refusesNext = 401;
      await page.sendMessage({ text: "Go." });
      assert.equal((await watch()).messages[1].metadata.error, page.error.message);
      assert.doesNotMatch(page.error.message, /sk-/);
      await page.regenerate();
      assert.deepEqual([outline(page.messages), outline((await watch()).messages)], Array(2).fill(["Go.", "Done."]));
    });

    test("keeps an unanswered message for the model, unless the provider can't take it", async (t) => {
      const { page, provider, runtime, sent } = await site(t, speaker, []);
      runtime.on("error", () => {});
      for (const status of [401, 400]) {
        provider.refusesNext = status;
        await page.sendMessage({ text: `Met ${status}.` });
      }
      await page.sendMessage({ text: "Try again." });
      assert.deepEqual(sent().match(/Met \d+|Try again/g), ["Met 401", "Try again"]);
    });

    test("withdraws an open card when the user stops the answer", async (t) => {
      const { page, post, watch, runtime } = await site(t, speaker, [reply(call("pay", { id: "p" }))]);
      await page.sendMessage({ text: "Go." });
      await post({ action: "stop", id: "c1" });
      const { messages, resumes } = await watch();
      assert.deepEqual(
        [outline(messages)[1], resumes, await runtime.as("bob").approvals()],
        ["tool-pay output-error", false, []],
      );
    });

    test("finishes a change after the page has left, and shows it on return", async (t) => {
      const [began, mayEnd] = [Promise.withResolvers(), Promise.withResolvers()];
      function execute() {
        began.resolve();
        return mayEnd.promise;
      }
      const more = (change) => [change("slow", "never", { execute })];
      const { page, watch, settled } = await site(t, speaker, [reply(call("slow", { id: "p" }))], { more });
      const sending = page.sendMessage({ text: "Go." });
      await began.promise;
      await Promise.all([page.stop(), sending]);
      const during = await watch();
      assert.deepEqual([outline(during.messages)[1], during.isAnswering], ["tool-slow input-available", true]);
      mayEnd.resolve("ok");
      await settled(toolParts(during.messages)[0]);
      while ((await watch()).isAnswering) await new Promise((resolve) => setTimeout(resolve, 20));
      assert.equal(outline((await watch()).messages)[1], "tool-slow output-available | Done.");
    });
  });
}

test("two pages that go on at once ask the model once", async (t) => {
  const { page, approve, reload, provider, watch } = await site(t, "model", [reply(call("pay", { id: "p" }))]);
  await page.sendMessage({ text: "Go." });
  await approve("bob", callOf(toolParts(page.messages)[0]).approval);
  assert.equal((await watch()).resumes, true);
  await Promise.all([reload(), reload()]);
  assert.equal(provider.requests.length, 2);
});

test("a call whose step was never stored is restated from the ledger", async (t) => {
  const { page, runtime, watch, told } = await site(t, "model", [reply(call("note", { id: "p" }))]);
  await page.sendMessage({ text: "Go." });
  const [{ turn }] = await runtime.as("alice").calls();
  await runtime
    .as("alice")
    .turn({ conversation: "c1", id: turn })
    .call(call("note", { id: "q" }));
  assert.equal(toolParts((await watch()).messages)[1].input.id, "q");
  await page.sendMessage({ text: "And?" });
  assert.deepEqual(
    told().map(({ output }) => output.count),
    [1, 2],
  );
});

test("the host's own tools run beside the runtime's, within maxSteps", async (t) => {
  const settings = { tools: { clock: tool({ inputSchema: z.object({}), execute: () => "noon" }) }, maxSteps: 2 };
  const script = [reply(call("clock"), call("missing")), reply(call("note", { id: "p" }))];
  const { page, watch, told } = await site(t, "model", script, { settings });
  await page.sendMessage({ text: "Go." });
  assert.match(
    outline(page.messages)[1],
    /^tool-clock output-available \| \S+ output-error \| tool-note output-available$/,
  );
  assert.deepEqual(outline((await watch()).messages), outline(page.messages));
  assert.deepEqual(told()[0], { text: "noon" });
  assert.match(page.error.message, /limit of 2 steps/);
});

test("bad requests are refused with their cause", async (t) => {
  const principal = (id) => (id === "nobody" ? undefined : { id });
  const { post, fetchAs, runtime, provider } = await site(t, "model", [], { principal, limits: { fileBytes: 20 } });
  const saying = (...parts) => ({ id: "c1", messages: [{ id: "u", role: "user", parts }] });
  const file = (url) => ({ type: "file", mediaType: "image/png", url });
  for (const [response, status, cause] of [
    [post(saying({ type: "text", text: "Go." }), "nobody"), 403, /not known/],
    [fetchAs("alice")("", { method: "POST", body: "{}" }), 415, /application\/json/],
    [fetchAs("alice")("", { ...json(0), body: "{" }), 400, /not JSON/],
    [post({ messages: [] }), 400, /id/],
    [post(saying({ type: "text", text: " " })), 400, /no text or file/],
    [post(saying(file(`${provider.url}/a.png`))), 400, /data: URL/],
    [post(saying(file(picture))), 400, /limit of 20 bytes/],
  ]) {
    assert.equal((await response).status, status);
    assert.match(await (await response).text(), cause);
  }
  assert.deepEqual(provider.requests, []);

  const [request, actor, model] = [new Request("http://localhost/"), runtime.as("alice"), sdkModel(provider)];
  await assert.rejects(chat(request, { actor }), /either `agent`/);
  await assert.rejects(chat(request, { actor, model, tools: { ask: {} } }), /"ask" needs approval or has no/);
});
