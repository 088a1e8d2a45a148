import { describe, expect, test } from "vitest";
import { serve } from "../server.fixture.ts";

const payment = { to: "房东", amount: 5 };
const text = JSON.stringify(payment);

const responses = {
  "openai-chat": {
    id: "r1",
    choices: [
      {
        index: 0,
        finish_reason: "tool_calls",
        message: {
          role: "assistant",
          content: null,
          tool_calls: [{ id: "t1", type: "function", function: { name: "send_payment", arguments: text } }],
        },
      },
    ],
  },
  "openai-responses": {
    id: "r1",
    object: "response",
    status: "completed",
    output: [
      { type: "function_call", id: "f1", call_id: "t1", name: "send_payment", arguments: text, status: "completed" },
    ],
  },
  anthropic: {
    id: "r1",
    type: "message",
    role: "assistant",
    stop_reason: "tool_use",
    content: [{ type: "tool_use", id: "t1", name: "send_payment", input: payment }],
  },
};

describe.each(Object.keys(responses))("a turn in the %s format", (format) => {
  test("gives tools, runs a response's calls, and runs them once when it is posted again", async () => {
    const { as, bank } = await serve();
    const agent = as("alice's agent");
    const { turn, tools } = await agent.ok("POST api/turns", { conversation: "c", prompt: "付房租", format });
    const names = tools.map((tool) => tool.name ?? tool.function.name);
    expect(names).toContain("send_payment");
    expect(names).not.toContain("close_books");

    const request = ["POST api/responses", { conversation: "c", turn, format, response: responses[format] }];
    const [first, again] = [await agent.ok(...request), await agent.ok(...request)];
    expect(first.outcomes).toMatchObject([{ status: "succeeded", output: { reference: "T1" } }]);
    expect(JSON.stringify(first.messages.at(-1))).toMatch(/"t1".*T1/);
    expect(again.outcomes[0].callId).toBe(first.outcomes[0].callId);
    expect(bank.transfers).toEqual([payment]);
  });

  test("names the format when it is given something else", async () => {
    const { as } = await serve();
    const { status, body } = await as("alice").send("POST api/responses", {
      conversation: "c",
      turn: "t",
      format,
      response: { hello: 1 },
    });
    expect([status, body.error.message]).toEqual([400, expect.stringContaining("can't be read as")]);
  });
});

test("a stream's events can be posted as a list", async () => {
  const { as, bank } = await serve();
  const chunk = (delta, finish_reason = null) => ({
    id: "r1",
    object: "chat.completion.chunk",
    choices: [{ index: 0, delta, finish_reason }],
  });
  const response = [
    chunk({
      role: "assistant",
      tool_calls: [{ index: 0, id: "t1", function: { name: "send_payment", arguments: text.slice(0, 7) } }],
    }),
    chunk({ tool_calls: [{ index: 0, function: { arguments: text.slice(7) } }] }),
    chunk({}, "tool_calls"),
  ];
  await as("alice").ok("POST api/responses", { conversation: "c", turn: "t", format: "openai-chat", response });
  expect(bank.transfers).toEqual([payment]);
});

test("the next turn reports what was approved meanwhile", async () => {
  const { as, store } = await serve();
  const response = structuredClone(responses.anthropic);
  response.content[0].input.amount = 500;
  const turn = { conversation: "c", format: "anthropic" };
  const [held] = (await as("alice").ok("POST api/responses", { ...turn, turn: "1", response })).outcomes;
  await as("bob").approve(held);
  await expect.poll(async () => (await store.calls([held.callId]))[0].state, { timeout: 30_000 }).toBe("succeeded");
  const open = async (key) => (await as("alice").ok("POST api/turns", turn, { "idempotency-key": key })).messages;
  const messages = await open("k1");
  expect(JSON.stringify(messages)).toContain("T1");
  expect([await open("k1"), await open("k2")]).toEqual([messages, []]);
});

describe("Idempotency-Key", () => {
  const pay = (client, key, amount = 5) =>
    client.ok("POST api/calls", { name: "send_payment", arguments: { to: "x", amount } }, { "idempotency-key": key });

  test("makes twenty requests at once one payment", async () => {
    const { as, bank } = await serve();
    const outcomes = await Promise.all(Array.from({ length: 20 }, () => pay(as("alice"), "k1")));
    expect(bank.transfers).toHaveLength(1);
    expect(outcomes.map(({ output }) => output)).toEqual(Array(20).fill({ reference: "T1" }));
    expect(await pay(as("alice"), '"k1"')).toMatchObject({ status: "succeeded", replayed: true });
  });

  test("is a conflict with other arguments, and means nothing to another principal", async () => {
    const { as, bank } = await serve();
    await pay(as("alice"), "k1");
    expect(await pay(as("alice"), "k1", 6)).toMatchObject({ status: "failed", error: { code: "CONFLICT" } });
    expect(await pay(as("dave"), "k1")).toMatchObject({ output: { reference: "T2" }, replayed: false });
    expect(await pay(as("alice"), "k2")).toMatchObject({ output: { reference: "T3" }, replayed: false });
    expect(bank.transfers).toHaveLength(3);
  });

  test("joins a held call, and then gives its result", async () => {
    const { as, bank } = await serve();
    const held = await pay(as("alice"), "k1", 500);
    expect((await pay(as("alice"), "k1", 500)).approval.id).toBe(held.approval.id);
    await as("bob").approve(held);
    await as("alice").outcome(held);
    expect(await pay(as("alice"), "k1", 500)).toMatchObject({ status: "succeeded", output: { reference: "T1" } });
    expect(bank.transfers).toHaveLength(1);
  });

  test("never sends again a change whose reply was lost", async () => {
    const { as, bank } = await serve();
    const wire = ["POST api/calls", { name: "send_wire", arguments: payment }, { "idempotency-key": "k" }];
    expect([(await as("alice").ok(...wire)).status, (await as("alice").ok(...wire)).status]).toEqual([
      "unknown",
      "unknown",
    ]);
    expect(bank.transfers).toHaveLength(1);
  });

  test("is refused when empty or too long", async () => {
    const { as } = await serve();
    for (const key of ["", "k".repeat(256)]) {
      expect(
        (await as("alice").send("POST api/calls", { name: "get_balance" }, { "idempotency-key": key })).status,
      ).toBe(400);
    }
  });
});

test("a number that JSON would round is never acted on", async () => {
  const { as, bank } = await serve();
  const outcome = await as("alice").ok(
    "POST api/calls",
    '{"name":"refund_payment","arguments":{"to":"x","amount":7300000000000000123}}',
  );
  expect(outcome.error.code).toBe("INVALID_ARGUMENT");
  expect(bank.transfers).toEqual([]);
});

test("tools are listed and searched by role", async () => {
  const { as } = await serve();
  const listed = async (who) => (await as(who).ok("GET api/tools?format=anthropic")).tools.map(({ name }) => name);
  expect(await listed("bob")).toContain("close_books");
  expect(await listed("alice")).not.toContain("close_books");
  expect((await as("bob").ok("GET api/tools/search?q=close+the+month")).tools[0].name).toBe("close_books");
  expect(await as("alice").ok("GET api/tools/search?q=close+the+month")).not.toMatchObject({
    tools: [{ name: "close_books" }],
  });
});
