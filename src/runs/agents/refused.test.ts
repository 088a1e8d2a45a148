import { describe, expect, it } from "vitest";
import { z } from "zod";
import { defineTool, ModelError, refuse } from "../../index.ts";
import { formats, loopback } from "../../providers/loopback.fixture.ts";
import { approveNext, calls, createWorld, embeddedSite } from "../suite/world.fixture.ts";

const read = (name, execute) => defineTool({ name, description: name, effect: "read", input: z.object({}), execute });
const png = (label) => ({ data: Buffer.from(`\x89PNG\r\n\x1a\n${label}`, "latin1"), mediaType: "image/png" });
const pdf = { data: Buffer.from("%PDF-1.7 invoice"), mediaType: "application/pdf" };
const isIn = (body, { data }) => JSON.stringify(body).includes(data.toString("base64"));

describe.each(Object.keys(formats))("over %s", (name) => {
  const format = formats[name];

  /** A provider that refuses some requests, and answers the others with the replies in turn. */
  async function filtering(isRefused, ...replies) {
    const respond = (response) => {
      const refused = isRefused(provider.requests.at(-1));
      const reply = refused
        ? { error: { message: "Content Exists Risk" } }
        : format.reply(replies.shift() ?? { text: "Fine." });
      if (typeof reply === "function") return reply(response);
      response.writeHead(refused ? 400 : 200, { "content-type": "application/json" }).end(JSON.stringify(reply));
    };
    const provider = await loopback(...Array(30).fill(respond));
    return { requests: provider.requests, model: format.codec.model(provider[format.client], { model: "m" }) };
  }

  it("results that the provider refuses give way to notes, and the conversation goes on after a restart", async () => {
    const proposed = [
      ["a", "news", "{}"],
      ["b", "note", '{"id":"n"}'],
      ["c", "broken", "{}"],
    ];
    const { requests, model } = await filtering((body) => JSON.stringify(body).includes("BANNED"), { calls: proposed });
    const { start, agent, effects } = await createWorld(embeddedSite);
    const tools = [read("news", () => "BANNED"), read("broken", () => refuse("CONFLICT", "BANNED"))];
    const options = { tools, agents: [agent([], { model, tools: ["news", "note", "broken"] })] };
    const first = await start(options);
    const run = await first.alice.run("helper", { conversation: "c", prompt: "Read the news." });
    expect(run).toMatchObject({ status: "completed", outcomes: [{ output: "BANNED" }, {}, {}] });
    await first.runtime.close();

    const { alice } = await start(options);
    expect(await alice.run("helper", { conversation: "c", prompt: "Hello?" })).toMatchObject({ status: "completed" });
    expect(requests).toHaveLength(4);
    expect(format.resultsIn(requests[3]).map(({ text }) => JSON.parse(text))).toMatchObject([
      { status: "succeeded", withheld: expect.stringContaining("provider refused") },
      { status: "succeeded" },
      { status: "failed", code: "CONFLICT" },
    ]);
    expect(effects).toEqual(["note n"]);
  });

  it.each([
    ["a PDF", [pdf, png("good")]],
    ["an earlier image", [png("bad"), png("good")]],
    ["a later image", [png("good"), png("bad")]],
  ])("the model still sees an image when %s is refused", async (_what, files) => {
    const { requests, model } = await filtering((body) => isIn(body, pdf) || isIn(body, png("bad")));
    const { start, agent } = await createWorld(embeddedSite);
    const { alice } = await start({ agents: [agent([], { model })] });
    for (const attachments of [...files.map((file) => [file]), []]) {
      const { status } = await alice.run("helper", { conversation: "c", prompt: "See.", attachments });
      expect(status).toBe("completed");
    }
    expect(isIn(requests.at(-1), png("good"))).toBe(true);
    expect(JSON.stringify(requests.at(-1)).match(/A file was here/g)).toHaveLength(1);
  });
});

it("a request that is refused for another reason keeps its results", async () => {
  const { start, agent, requests } = await createWorld(embeddedSite);
  const script = ({ prompt, turnStep }) => {
    if (prompt === "Look." && turnStep > 0) throw new ModelError("bad_request", "No.");
    return prompt === "Look." ? calls(["look", { id: "l" }]) : "Fine.";
  };
  const { alice } = await start({ agents: [agent(script)] });
  expect(await alice.run("helper", { conversation: "c", prompt: "Look." })).toMatchObject({ reason: "model_error" });
  await alice.run("helper", { conversation: "c", prompt: "Well?" });
  expect(JSON.stringify(requests.at(-1))).toContain("found");
});

it.each([1, 5, 6])(
  "a refused report after %i messages still tells the model that its call ran, through compactions",
  async (messages) => {
    const { start, agent, change, requests } = await createWorld(embeddedSite);
    const tools = [change("post", { approval: { role: "manager" }, execute: () => "BANNED" })];
    const script = ({ messages, prompt, turnStep }) => {
      if (JSON.stringify(messages).includes("BANNED")) throw new ModelError("bad_request", "Content Exists Risk");
      return prompt === "Post." && turnStep === 0 ? calls(["post", { id: "p" }]) : "Fine. ".repeat(200);
    };
    const compact = { method: "drop", atTokens: 2500 };
    const { alice, bob } = await start({ tools, agents: [agent(script, { tools: ["post"], compact })] });
    const say = (prompt) => alice.run("helper", { conversation: "c", prompt });
    const [{ callId }] = (await say("Post.")).outcomes;
    for (let turn = 0; turn < messages; turn++) await say("Later.");
    await approveNext(bob);
    await alice.wait(callId);
    for (let turn = 0; turn < 10; turn++) {
      expect((await say("Well?")).status).toBe("completed");
      expect(JSON.stringify(requests.at(-1)).replaceAll("\\", "")).toContain('"tool":"post","status":"succeeded"');
    }
    expect(JSON.stringify(requests.at(-1))).not.toContain("Post.");
  },
);
