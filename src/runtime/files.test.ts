import { describe, expect, test } from "vitest";
import { z } from "zod";
import { erasePrincipal } from "../core/audit/erasure.ts";
import { defineAgent, defineWorkflow, file } from "../index.ts";
import { anthropicMessages } from "../providers/anthropic/index.ts";
import { formats, loopback } from "../providers/loopback.fixture.ts";
import { openaiChat, openaiResponses } from "../providers/openai/index.ts";
import { scriptedModel } from "../quality/testing/index.ts";
import { sqlite } from "../stores/sqlite/index.ts";
import { chatResponse, Finance, gist, readTool, started } from "./harness.fixture.ts";

const png = Buffer.concat([Buffer.from("89504e470d0a1a0a", "hex"), Buffer.alloc(100_000, "picture")]);
const pdf = Buffer.from("%PDF-1.7 a receipt");
const zip = Buffer.from("PK an archive that no model reads");
const [png64, pdf64, zip64] = [png, pdf, zip].map((bytes) => bytes.toString("base64"));
const photo = () => file(png, { mediaType: "image/png", name: "receipt.png" });
const scan = readTool(
  "scan",
  () => ({
    total: 12,
    photo: photo(),
    more: [file(pdf, { mediaType: "application/pdf" }), file(zip, { mediaType: "application/zip" })],
  }),
  { trusted: true },
);

/** Every object in the messages that has this field, so that a block is found wherever its format nests it. */
function blocksWith(value, field) {
  if (typeof value !== "object" || value === null) return [];
  return field in value ? [value] : Object.values(value).flatMap((child) => blocksWith(child, field));
}

const blocks = {
  openaiChat: (messages) => [blocksWith(messages, "url")[0]?.url, blocksWith(messages, "file_data")[0]?.file_data],
  openaiResponses: (messages) => [
    blocksWith(messages, "image_url")[0]?.image_url,
    blocksWith(messages, "file_data")[0]?.file_data,
  ],
  anthropicMessages: (messages) =>
    blocksWith(messages, "media_type").map(({ media_type, data }) => `data:${media_type};base64,${data}`),
};
const dataUrls = [`data:image/png;base64,${png64}`, `data:application/pdf;base64,${pdf64}`];

describe.each(Object.values(formats).map((format) => [format.codec.name, format]))("an agent on %s", (name, format) => {
  async function agentOn(...replies) {
    const provider = await loopback(
      ...replies.map((reply) => (typeof reply === "function" ? reply : format.reply(reply, false))),
    );
    const model = format.codec.model(name === "anthropicMessages" ? provider.anthropic : provider.openai, {
      model: "m",
    });
    const { runtime } = await started({
      tools: [scan],
      agents: [defineAgent({ name: "a", instructions: "Help.", model })],
    });
    return { requests: provider.requests, alice: runtime.as("alice") };
  }

  test("is sent a result's picture and PDF as blocks, and only told of other files", async () => {
    const { requests, alice } = await agentOn({ calls: [["c1", "scan", "{}"]] }, { text: "Seen." });
    expect((await alice.run("a", { prompt: "Look." })).text).toBe("Seen.");
    const sent = JSON.stringify(requests[1]);
    expect(blocks[name](requests[1].messages ?? requests[1].input)).toEqual(dataUrls);
    expect([sent.split(png64.slice(0, 40)).length - 1, sent.includes(zip64), sent.includes("application/zip")]).toEqual(
      [1, false, true],
    );
  });

  test("is sent attachments, also in the next turn", async () => {
    const { requests, alice } = await agentOn({ text: "One." }, { text: "Two." });
    const attachments = [
      photo(),
      { data: pdf64, mediaType: "application/pdf" },
      { data: zip, mediaType: "application/zip" },
    ];
    await alice.run("a", { conversation: "c", prompt: "Look.", attachments });
    await alice.run("a", { conversation: "c", prompt: "Again." });
    for (const request of requests) expect(blocks[name](request.messages ?? request.input)).toEqual(dataUrls);
    expect(JSON.stringify(requests)).not.toContain(zip64);
  });

  test("goes on with a note when the provider refuses a file", async () => {
    const refusal = (response) =>
      response.writeHead(400, { "content-type": "application/json" }).end('{"error":{"message":"No images."}}');
    const { requests, alice } = await agentOn(refusal, { text: "I cannot see it." });
    expect((await alice.run("a", { prompt: "Look.", attachments: [photo()] })).status).toBe("completed");
    expect(JSON.stringify(requests[1])).toContain("You have not seen it");
    expect(JSON.stringify(requests[1])).not.toContain(png64);
  });
});

test("a codec can be told what its model reads", () => {
  const files = [photo(), file(pdf, { mediaType: "application/pdf" })];
  for (const codec of [openaiChat, openaiResponses, anthropicMessages]) {
    const sent = (support) =>
      [png64, pdf64].map((content) =>
        JSON.stringify(codec.with({ files: support }).userMessage("Hi", files)).includes(content),
      );
    expect([sent("images"), sent("none")]).toEqual([
      [true, false],
      [false, false],
    ]);
  }
});

test("a result describes its files, and only those who may see it get their content", async () => {
  const { runtime, call } = await started({ tools: [scan] });
  const outcome = await call("scan", {});
  expect(outcome.output.photo).toEqual({
    type: "file",
    id: outcome.files[0].id,
    mediaType: "image/png",
    name: "receipt.png",
    bytes: png.length,
  });
  expect(outcome.truncated).toBeUndefined();
  const contents = async (who) =>
    (await runtime.as(who).files(outcome.callId)).map(({ data }) => Buffer.from(data).toString("base64"));
  expect([await contents("alice"), await contents("dave"), await contents("eve")]).toEqual([
    [png64, pdf64, zip64],
    [],
    [],
  ]);
});

test("erasing a person erases their files", async () => {
  const [store, secret] = [sqlite(":memory:"), "a secret that is long enough for a test"];
  const { runtime, call } = await started({ store, secret, tools: [scan] });
  const { callId } = await call("scan", {});
  expect(await store.record("files", callId)).toBeDefined();
  await erasePrincipal(store, [secret], Date.now(), { id: "alice", tenant: "acme" }, "ops");
  expect([await store.record("files", callId), (await runtime.as("alice").inspect(callId))?.files]).toEqual([
    undefined,
    undefined,
  ]);
});

test("a file that the output schema drops is not kept, and a description alone fetches nothing", async () => {
  const { runtime, call } = await started({
    tools: [
      scan,
      readTool("narrow", scan.execute, { output: z.object({ total: z.number() }) }),
      readTool("forged", () => photo().toJSON()),
    ],
  });
  await call("scan", {});
  for (const name of ["narrow", "forged"]) {
    const outcome = await call(name, {});
    expect([outcome.status, outcome.files, await runtime.as("alice").files(outcome.callId)]).toEqual([
      "succeeded",
      undefined,
      [],
    ]);
  }
});

test("a change that waited for approval delivers its file with the update, and again with a replay", async () => {
  const print = new Finance().payTool({ approval: "self", key: () => "once", execute: photo });
  const { turn, approve, wait } = await started({ tools: [print] });
  const proposal = [["pay", { to: "a", cents: 1 }]];
  const [held] = (await turn().handle(openaiChat, chatResponse("r1", proposal))).outcomes;
  await approve("alice", held);
  await wait(held);
  expect(blocks.openaiChat(await turn().updates(openaiChat))[0]).toBe(dataUrls[0]);
  const again = await turn().handle(openaiChat, chatResponse("r2", proposal));
  expect([again.outcomes[0].replayed, blocks.openaiChat(again.messages)[0]]).toEqual([true, dataUrls[0]]);
});

test("files never come between the results that the host has still to add", async () => {
  const { turn } = await started({ tools: [scan] });
  const handled = await turn().handle(
    openaiChat,
    chatResponse("r", [
      ["scan", {}],
      ["hosts_own", {}],
    ]),
    { unregistered: "return" },
  );
  expect(handled.messages.map(({ role }) => role)).toEqual(["assistant", "tool"]);
  expect(blocks.openaiChat(handled.fileMessages)).toEqual(dataUrls);
});

test("any file taints: from a trusted tool, on a turn or on a run", async () => {
  const finance = new Finance();
  const pay = finance.payTool({ approval: "if-influenced", sinks: ["to"] });
  const proposal = (cents) => ({ name: "pay", arguments: { to: "someone@elsewhere.example", cents } });
  const model = scriptedModel([{ calls: [proposal(4)] }, "Done."]);
  const { runtime, turn } = await started({
    tools: [pay, readTool("photo", photo, { trusted: true })],
    agents: [defineAgent({ name: "a", instructions: "", tools: ["pay"], model })],
  });
  expect(gist(await turn("alice", { conversation: "clean" }).call(proposal(1)))).toBe("succeeded");
  expect(gist(await turn("alice", { conversation: "attached", attachments: [photo()] }).call(proposal(2)))).toBe(
    "held",
  );
  await turn().call({ name: "photo" });
  expect(gist(await turn().call(proposal(3)))).toBe("held");
  expect((await runtime.as("alice").run("a", { prompt: "Pay it.", attachments: [photo()] })).status).toBe("waiting");
  expect(finance.effects).toHaveLength(1);
});

test("files past the limit, and attachments that are no files, are refused by name", async () => {
  const agents = [defineAgent({ name: "a", instructions: "", model: scriptedModel(["Hi."]) })];
  const { runtime, turn, call } = await started({ tools: [scan], agents, limits: { fileBytes: 1000 } });
  expect(await call("scan", {})).toMatchObject({
    status: "succeeded",
    output: null,
    withheld: expect.stringContaining("limit of 1000 bytes"),
  });
  for (const [attachment, message] of [
    [photo(), "limit of 1000 bytes"],
    [{ data: png64, mediaType: "image/png" }, "limit of 1000 bytes"],
    [{ data: "https://files.example/a.png", mediaType: "image/png" }, "bytes or base64"],
    [{ data: pdf }, "needs a mediaType"],
  ]) {
    expect(() => turn("alice", { attachments: [attachment] })).toThrow(message);
    await expect(runtime.as("alice").run("a", { prompt: "Hi", attachments: [attachment] })).rejects.toThrow(message);
  }
});

test("a workflow gets its attachments and its steps' files, before and after a wait", async () => {
  const seen = [];
  const model = scriptedModel(({ messages }) => ({ json: { pictures: blocksWith(messages, "url").length } }));
  const workflow = defineWorkflow({
    name: "w",
    async run({ step, attachments }) {
      const { photo } = await step.call("scan", scan, {});
      seen.push([attachments[0].data, photo.data].map((data) => Buffer.from(data).toString("base64")));
      await step.event("go");
      return step.extract("read", {
        model,
        schema: z.object({ pictures: z.number() }),
        text: "",
        attachments: [photo],
      });
    },
  });
  const { runtime } = await started({ tools: [scan], workflows: [workflow] });
  const alice = runtime.as("alice");
  const { runId } = await alice.run("w", { attachments: [{ data: pdf, mediaType: "application/pdf" }] });
  await alice.sendEvent(runId, { name: "go" });
  expect((await alice.waitForRun(runId)).output).toEqual({ pictures: 1 });
  expect(seen).toEqual([
    [pdf64, png64],
    [pdf64, png64],
  ]);
});

test("a workflow that is offered as a tool hands its files on", async () => {
  const tool = { authorize: () => true, approval: "never" };
  const workflow = defineWorkflow({
    name: "w",
    description: "Scans.",
    tool,
    run: async ({ step }) => (await step.call("scan", scan, {})).photo,
  });
  const { runtime, call, wait } = await started({ tools: [scan], workflows: [workflow] });
  const { callId } = await wait(await call("w", {}));
  expect((await runtime.as("alice").files(callId)).map(({ data }) => data.length)).toEqual([png.length]);
});
