import { describe, expect, test } from "vitest";
import { openaiChat } from "../providers/openai/index.ts";
import { chatResponse, Finance, gist, readTool, started, tempFile } from "./harness.fixture.ts";

const listed = async (turn) => (await turn.tools(openaiChat)).map((tool) => tool.function.name);
const one = () => 1;

describe("exposure", () => {
  const tools = [
    readTool("look", one),
    readTool("audit", one, { roles: ["manager"] }),
    readTool("checkout", one, { contexts: ["cart"] }),
    new Finance().payTool({ name: "sketch", effect: "draft" }),
    new Finance().payTool(),
  ];

  test.each([
    ["alice", {}, {}, ["look", "sketch", "pay"]],
    ["bob", { context: "cart" }, { stage: "read" }, ["look", "audit", "checkout"]],
    ["alice", {}, { stage: () => "draft" }, ["look", "sketch"]],
    ["alice", { tools: ["pay", "audit"] }, {}, ["pay"]],
    ["alice", {}, { expose: ({ tool }) => tool === "look" }, ["look"]],
    ["nobody", {}, {}, []],
  ])("for %s with %j and %j is what may be called", async (who, turnOptions, options, names) => {
    const turn = (await started({ tools, ...options })).turn(who, turnOptions);
    expect(await listed(turn)).toEqual(names);
    const outcomes = await Promise.all(tools.map(({ name }) => turn.call({ name, arguments: { to: "x", cents: 1 } })));
    expect(outcomes.filter(({ status }) => status === "succeeded").map(({ tool }) => tool)).toEqual(names);
  });

  test("is fixed for a conversation, across a deploy, and enforced again at each call", async () => {
    const path = tempFile();
    const before = await started({ path, tools });
    const first = await before.turn("bob").tools(openaiChat);
    const after = await started({ path, tools: [readTool("added", one), ...tools] });
    after.people.set("bob", { id: "bob", tenant: "acme" });
    expect(await after.turn("bob").tools(openaiChat)).toEqual(first);
    expect([gist(await after.call("audit", {}, "bob")), gist(await after.call("audit", {}, "alice"))]).toEqual([
      "FORBIDDEN",
      "UNKNOWN_TOOL",
    ]);
  });
});

test("a name that a provider refuses gets a stable alias, and the audit keeps the real one", async () => {
  const { turn } = await started({
    tools: [readTool("shop.cart.add", () => "dotted"), readTool("shop_cart_add", () => "plain")],
  });
  const names = await listed(turn());
  expect(names).toEqual([expect.stringMatching(/^shop_cart_add_\w+$/), "shop_cart_add"]);
  const { outcomes } = await turn().handle(
    openaiChat,
    chatResponse(
      "r",
      names.map((name) => [name, ""]),
    ),
  );
  expect(outcomes).toMatchObject([{ tool: "shop.cart.add", output: "dotted" }, { output: "plain" }]);
  expect(turn().toolChoice(openaiChat, { name: "shop.cart.add" }).function.name).toBe(names[0]);
});

describe("every proposal gets one result", () => {
  async function handled(response, options) {
    const finance = new Finance();
    const { turn } = await started({
      tools: [finance.payTool(), readTool("look", one), readTool("fail", () => Promise.reject(new Error("x")))],
    });
    const result = await turn().handle(openaiChat, response, options);
    const [{ tool_calls }, ...results] = result.messages;
    const answered = [...results.map((message) => message.tool_call_id), ...result.unhandled.map(({ id }) => id)];
    expect(answered).toEqual(tool_calls.map(({ id }) => id));
    expect(new Set(answered).size).toBe(answered.length);
    return { finance, ...result };
  }

  test("with doubled and blank ids, bad arguments and a tool that throws", async () => {
    const { outcomes } = await handled(
      chatResponse("r", [
        ["look", {}, "k"],
        ["look", {}, "k"],
        ["fail", {}, ""],
        ["pay", "{"],
        ["nope", {}],
      ]),
    );
    expect(outcomes.map(gist)).toEqual(["succeeded", "succeeded", "INTERNAL", "INVALID_ARGUMENT", "UNKNOWN_TOOL"]);
  });

  test.each([
    ["was cut off", 2, "length"],
    ["was filtered", 2, "content_filter"],
    ["has too many calls", 129, "tool_calls"],
  ])("and nothing runs, when the response %s", async (_name, length, reason) => {
    const calls = Array.from({ length }, (_, index) => ["pay", { to: "x", cents: index + 1 }]);
    const { finance, outcomes } = await handled(chatResponse("r", calls, reason));
    expect([finance.effects, outcomes.map(({ status }) => status)]).toEqual([[], Array(length).fill("failed")]);
  });

  test("or is handed back to the host, if it asks", async () => {
    const { outcomes, unhandled } = await handled(
      chatResponse("r", [
        ["look", {}],
        ["theirs", { a: 1 }],
      ]),
      { unregistered: "return" },
    );
    expect([outcomes.map(gist), unhandled]).toMatchObject([["succeeded"], [{ name: "theirs" }]]);
  });
});

test("a huge result is cut, and its owner alone can page through the rest", async () => {
  const whole = { text: '汉字"😀'.repeat(20_000) };
  const { turn, call } = await started({ tools: [readTool("dump", () => whole)] });
  const first = turn();
  expect(await listed(first)).toEqual(["dump"]);
  const { outcomes, messages } = await first.handle(openaiChat, chatResponse("r", [["dump", {}]]));
  expect(Buffer.byteLength(messages[1].content)).toBeLessThanOrEqual(32 * 1024);
  expect(await listed(turn())).toEqual(["dump", "read_result"]);
  const [{ callId, output, truncated }] = outcomes;
  let text = output;
  for (let offset = truncated.nextOffset; offset !== undefined; ) {
    const page = (await call("read_result", { callId, offset })).output;
    [text, offset] = [text + page.text, page.nextOffset];
  }
  expect(JSON.parse(text)).toEqual(whole);
  expect(gist(await call("read_result", { callId, offset: 0 }, "dave"))).toBe("FORBIDDEN");
});

test("past the threshold the model gets the pinned tools and a search, which adds only what it may use", async () => {
  const tools = [
    ...Array.from({ length: 15 }, (_, index) => readTool(`filler_${index}`, one)),
    readTool("help", one, { pinned: true }),
    readTool("refund_taxi", one, { description: "Refund a taxi fare." }),
    readTool("audit_taxi", one, { description: "Audit a taxi fare.", roles: ["manager"] }),
  ];
  const { runtime, turn, call } = await started({ tools });
  const first = turn();
  expect(await listed(first)).toEqual(["help", "search_tools"]);
  await first.handle(openaiChat, chatResponse("r", [["search_tools", { query: "taxi fare" }]]));
  for (const each of [first, turn()]) expect(await listed(each)).toEqual(["help", "search_tools", "refund_taxi"]);
  expect(gist(await call("filler_3", {}))).toBe("succeeded");
  expect(await runtime.as("alice").searchTools("taxi")).toEqual([
    { name: "refund_taxi", description: "Refund a taxi fare." },
  ]);
});

test("a held call reads NEEDS_CONFIRMATION, and its result is reported once it has run", async () => {
  const { turn, approve, wait } = await started({ tools: [new Finance().payTool({ approval: "self" })] });
  const { messages, outcomes } = await turn().handle(openaiChat, chatResponse("r", [["pay", { to: "x", cents: 1 }]]));
  expect(messages[1].content).toContain("NEEDS_CONFIRMATION");
  expect(messages[1].content).not.toContain(outcomes[0].approval.digest);
  expect(await turn().updates(openaiChat)).toEqual([]);
  await approve("alice", outcomes[0]);
  await wait(outcomes[0]);
  const reports = (
    await Promise.all([turn().updates(openaiChat), turn().updates(openaiChat), turn("dave").updates(openaiChat)])
  ).flat();
  expect(reports).toEqual([{ role: "user", content: expect.stringContaining('"output":{"number":1}') }]);
});
