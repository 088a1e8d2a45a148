import { describe, expect, test } from "vitest";
import { z } from "zod";
import { formats, loopback } from "./loopback.fixture.ts";
import { notingTool, startRuntime } from "./runtime.fixture.ts";

const ways = Object.keys(formats).flatMap((name) => [
  [name, "whole"],
  [name, "streamed"],
]);

describe.each(ways)("%s, %s", (name, delivery) => {
  const format = formats[name];
  const stream = delivery === "streamed";

  /** The loop of the manual. What the model is told is read from the next request, as the provider receives it. */
  async function conversation(moreTools = () => []) {
    const effects = [];
    const runtime = await startRuntime([
      notingTool(
        effects,
        "credit",
        z.object({ acct: z.string(), cents: z.number().positive(), memo: z.string().optional() }),
      ),
      notingTool(effects, "keep", z.object({ tags: z.array(z.string()), note: z.string().optional() })),
      notingTool(effects, "ping", z.object({})),
      ...moreTools(effects),
    ]);
    const provider = await loopback();
    const turn = runtime.as("alice").turn({ conversation: "c1", id: "m1", prompt: "Go." });
    const history = [format.codec.userMessage("Go.")];
    async function ask(reply) {
      provider.replies.push(format.reply(reply, stream));
      return format.ask(provider, history, { tools: await turn.tools(format.codec), stream });
    }
    async function step(reply) {
      const handled = await turn.handle(format.codec, await ask(reply));
      history.push(...handled.messages);
      return handled;
    }
    async function told() {
      expect((await step({ text: "Done, 完成了." })).text).toBe("Done, 完成了.");
      const request = provider.requests.at(-1);
      const [calls, results] = [format.callsIn(request), format.resultsIn(request)];
      expect(results.map(({ id }) => id)).toEqual(calls.map(({ id }) => id));
      return results.map(({ id, text }) => ({ id, ...JSON.parse(text) }));
    }
    return { effects, runtime, turn, provider, ask, step, told };
  }
  const credit = (id, cents) => [id, "credit", `{"acct":"A7","cents":${cents}}`];

  test("runs parallel calls in order, and pairs each result with its id", async () => {
    const { effects, step, told } = await conversation();
    const handled = await step({ text: "On it.", calls: [credit("a", 1), ["b", "keep", '{"tags":["杭州🚕"]}']] });
    expect(handled.text).toBe("On it.");
    expect(effects.map((effect) => effect.arguments)).toEqual([{ acct: "A7", cents: 1 }, { tags: ["杭州🚕"] }]);
    expect(await told()).toMatchObject([
      { id: "a", output: { count: 1 } },
      { id: "b", output: { count: 2 } },
    ]);
  });

  test("replays a change that is proposed again under a new id, with its keys reordered", async () => {
    const { effects, step, told } = await conversation();
    await step({ calls: [credit("a", 500)] });
    await step({ calls: [["b", "credit", '{"cents":500,"acct":"A7"}']] });
    expect(effects).toHaveLength(1);
    expect((await told())[1]).toMatchObject({ id: "b", replayed: true, output: { count: 1 } });
  });

  test("runs every distinct call when ids are reused, doubled or blank", async () => {
    const { effects, step, told } = await conversation();
    await step({ calls: [credit("t0", 1)] });
    await step({ calls: [credit("t0", 2)] });
    await step({ calls: [credit("k", 3), credit("k", 4), credit("", 5)] });
    expect(effects.map((effect) => effect.arguments.cents)).toEqual([1, 2, 3, 4, 5]);
    const results = await told();
    const replaced = expect.stringMatching(/^[a-z0-9]{9}$/);
    expect(results.map(({ id }) => id)).toEqual(["t0", "t0", "k", replaced, replaced]);
    expect(results[3].id).not.toBe(results[4].id);
    expect(results.map(({ output }) => output.count)).toEqual([1, 2, 3, 4, 5]);
  });

  test("gives the same ids and outcomes when a held response is handled again", async () => {
    const close = (effects) => [notingTool(effects, "close", z.object({}), { approval: "self" })];
    const { effects, runtime, turn, ask } = await conversation(close);
    const response = await ask({ calls: [credit("", 1), ["", "close", "{}"]] });
    const kept = [];
    if (stream) for await (const event of response) kept.push(event);
    const first = await turn.handle(format.codec, stream ? kept : response);
    expect(first.outcomes.map(({ status }) => status)).toEqual(["succeeded", "held"]);

    const { approval, callId } = first.outcomes[1];
    await runtime.as("alice").approve(approval.id, { digest: approval.digest });
    await runtime.as("alice").wait(callId);
    const second = await turn.handle(format.codec, stream ? kept : response);
    expect(second.outcomes.map(({ status }) => status)).toEqual(["succeeded", "succeeded"]);
    expect(second.messages[0]).toEqual(first.messages[0]);
    expect(effects.map((effect) => effect.name)).toEqual(["credit", "close"]);
  });

  test("reads empty arguments as an empty object, and then validates them", async () => {
    const { effects, step, told } = await conversation();
    await step({
      calls: [
        ["a", "ping", ""],
        ["b", "credit", ""],
      ],
    });
    expect(effects).toEqual([{ name: "ping", arguments: {} }]);
    expect(await told()).toMatchObject([{ status: "succeeded" }, { code: "INVALID_ARGUMENT" }]);
  });

  test("decodes a container that was sent as a string, and nothing else", async () => {
    const { effects, step } = await conversation();
    await step({ calls: [["a", "keep", JSON.stringify({ tags: '["red"]', note: "[1]" })]] });
    expect(effects[0].arguments).toEqual({ tags: ["red"], note: "[1]" });
  });

  test.each([true, false])("never completes cut-off arguments (the provider admits it: %s)", async (cut) => {
    const { effects, step, told } = await conversation();
    await step({ cut, calls: [["a", "keep", '{"tags":["a","b"']] });
    expect(effects).toEqual([]);
    expect(await told()).toMatchObject([{ status: "failed", message: expect.stringMatching(/cut|truncat/i) }]);
  });

  test("runs nothing from a truncated response, not even its complete calls", async () => {
    const { effects, step, told } = await conversation();
    await step({ cut: true, calls: [credit("a", 1), credit("b", 2)] });
    expect(effects).toEqual([]);
    expect(await told()).toMatchObject([{ status: "failed" }, { status: "failed" }]);
  });

  test("runs nothing when the connection ends before the response does", async () => {
    const { effects, provider, turn } = await conversation();
    const events = format.reply({ calls: [credit("a", 1)] }, true).slice(0, name === "anthropic-messages" ? -2 : -1);
    const halfBody = (response) => response.writeHead(200, { "content-type": "application/json" }).end('{"id":');
    provider.replies.push(stream ? events : halfBody);
    const handled = format.ask(provider, [], { stream }).then((response) => turn.handle(format.codec, response));
    if (stream) expect((await handled).outcomes).toMatchObject([{ status: "failed" }]);
    else await expect(handled).rejects.toThrow();
    expect(effects).toEqual([]);
  });

  test.each([
    ["a number that would be rounded", '{"acct":"A7","cents":7300000000000000123}'],
    ["a __proto__ field", '{"acct":"A7","cents":1,"__proto__":{"admin":true}}'],
    ["an undeclared argument", '{"acct":"A7","cents":1,"user_id":"bob"}'],
    ["deep nesting", `{"acct":${"[".repeat(6000)}${"]".repeat(6000)},"cents":1}`],
  ])("refuses %s, and the conversation goes on", async (_, given) => {
    const { effects, step, told } = await conversation();
    await step({ calls: [["a", "credit", given], credit("b", 2)] });
    expect(effects.map((effect) => effect.arguments.cents)).toEqual([2]);
    expect(await told()).toMatchObject([{ code: "INVALID_ARGUMENT" }, { status: "succeeded" }]);
  });

  test("answers a call to an unknown tool with the nearest name, in a history that providers take", async () => {
    const { provider, step, told } = await conversation();
    await step({ calls: [["a", "credit.", "{}"]] });
    expect(await told()).toMatchObject([{ code: "UNKNOWN_TOOL", message: expect.stringContaining('"credit"') }]);
    expect(format.callsIn(provider.requests.at(-1))[0].name).toMatch(/^[\w-]+$/);
  });

  test("keeps names that collide on the wire apart", async () => {
    const names = ["shop.cart.add", "shop_cart_add"];
    const { effects, turn, step } = await conversation((noted) =>
      names.map((one) => notingTool(noted, one, z.object({}))),
    );
    const tools = format.toolsIn(await turn.tools(format.codec));
    const wireNames = names.map((one) => tools.find(({ description }) => description === `Does ${one}.`).name);
    expect(wireNames).toEqual([expect.stringMatching(/^[\w-]{1,64}$/), "shop_cart_add"]);
    expect(JSON.stringify(turn.toolChoice(format.codec, { name: names[0] }))).toContain(wireNames[0]);
    const { outcomes } = await step({ calls: wireNames.map((wireName, id) => [`c${id}`, wireName, "{}"]) });
    expect(outcomes.map(({ tool }) => tool)).toEqual(names);
    expect(effects.map((effect) => effect.name)).toEqual(names);
  });

  test("sends only the awkward schema without strict, and validates against the original", async () => {
    const { effects, turn, step } = await conversation((noted) => [
      notingTool(noted, "open", { type: "object", properties: { rows: { type: "array", items: { type: "object" } } } }),
      notingTool(noted, "link", { type: "object", properties: { url: { type: "string", format: "uri" } } }),
    ]);
    const loose = format.toolsIn(await turn.tools(format.codec)).filter(({ strict }) => !strict);
    expect(loose.map((tool) => tool.name)).toEqual(["open"]);
    const absent = name === "anthropic-messages" ? "{}" : '{"url":null}';
    const { outcomes } = await step({
      calls: [
        ["a", "link", '{"url":"no link"}'],
        ["b", "link", absent],
      ],
    });
    expect(outcomes.map(({ status }) => status)).toEqual(["failed", "succeeded"]);
    expect(effects).toEqual([{ name: "link", arguments: {} }]);
  });

  test("gives the provider well-formed text, cut to size", async () => {
    const execute = () => `\ud800a\u0000b${"🚕".repeat(100_000)}`;
    const { step, told } = await conversation((noted) => [notingTool(noted, "dump", z.object({}), { execute })]);
    await step({ calls: [["a", "dump", "{}"]] });
    const [result] = await told();
    expect(result).toMatchObject({ status: "succeeded", truncated: { callId: expect.any(String) } });
    expect(result.output.isWellFormed()).toBe(true);
    expect(Buffer.byteLength(result.output)).toBeLessThan(33 * 1024);
  });
});
