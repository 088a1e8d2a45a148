import { describe, expect, test, vi } from "vitest";
import { StoreError } from "../../core/model/errors.ts";
import { kernelOf } from "../../runtime/internals.ts";
import { data, mcpServer, text, tool } from "../../sources/mcp/http-server.fixture.ts";
import { eras, outcomeOf, patiently, serveConfig } from "../serve.fixture.ts";

const outputSchema = { type: "object", properties: { paid: { type: "number" } }, required: ["paid"] };
const accept = () => ({ action: "accept", content: { approve: true } });

async function bank(rules = {}, mcp = {}) {
  const upstream = await mcpServer([
    tool("pay", { cents: "number" }, ({ cents }) => data({ paid: cents }), { outputSchema }),
  ]);
  const gateway = await serveConfig({
    sources: { bank: { url: upstream.url, tools: { pay: rules } } },
    mcp: { elicitFrom: ["alice-agent", "eve-agent"], ...mcp },
  });
  return { upstream, gateway };
}

describe.each(eras)("a %s client", (era) => {
  test("that can't be asked is told where the call waits, and its repeats get the one execution", async () => {
    const { upstream, gateway } = await bank();
    const client = await gateway.connect("alice", { era });
    await client.listTools();
    const held = await client.call("pay", { cents: 5 });
    expect(held.isError).toBe(true);
    expect(held.content[0].text).toContain(`${gateway.url}/#/inbox/${outcomeOf(held).approvalId}`);
    expect(outcomeOf(await client.call("pay", { cents: 5 })).approvalId).toBe(outcomeOf(held).approvalId);
    expect(upstream.calls).toEqual([]);

    await gateway.approveAs("alice");
    for (const _repeat of [1, 2])
      expect((await client.call("pay", { cents: 5 })).structuredContent).toEqual({ paid: 5 });
    expect(upstream.count("pay")).toBe(1);
  });

  test("that repeats a call is told once that it was rejected, and why", async () => {
    const { upstream, gateway } = await bank();
    const client = await gateway.connect("alice", { era });
    const { approvalId } = outcomeOf(await client.call("pay", { cents: 5 }));
    await gateway.runtime.as("alice").reject(approvalId, { reason: "付过了" });
    const told = await client.call("pay", { cents: 5 });
    expect([outcomeOf(told).code, told.content[0].text]).toEqual(["REJECTED", expect.stringContaining("付过了")]);
    expect(outcomeOf(await client.call("pay", { cents: 5 })).status).toBe("held");
    expect(upstream.calls).toEqual([]);
  });

  test("that is opted in is asked in place", async () => {
    const { upstream, gateway } = await bank();
    const client = await gateway.connect("alice", { era, answer: accept });
    expect(await client.call("pay", { cents: 5 })).toMatchObject({ ...data({ paid: 5 }), _meta: {} });
    expect(client.questions).toMatchObject([{ message: expect.stringContaining('"cents": 5') }]);
    expect(upstream.count("pay")).toBe(1);
  });

  test.each([
    [{ action: "decline" }, { status: "failed", code: "REJECTED" }],
    [
      { action: "accept", content: { approve: false } },
      { status: "failed", code: "REJECTED" },
    ],
    [{ action: "cancel" }, { status: "held" }],
    [{ action: "accept" }, { status: "held" }],
    [{ action: "accept", content: {} }, { status: "held" }],
  ])("that answers %j runs nothing", async (answer, outcome) => {
    const { upstream, gateway } = await bank();
    const client = await gateway.connect("alice", { era, answer: () => answer });
    expect(outcomeOf(await client.call("pay", { cents: 5 }))).toMatchObject(outcome);
    expect(upstream.calls).toEqual([]);
  });

  test("that gives up while its user thinks joins the same approval when it calls again", async () => {
    const { upstream, gateway } = await bank();
    const patience = new AbortController();
    const impatient = await gateway.connect("alice", { era, answer: () => new Promise(() => patience.abort()) });
    impatient.call("pay", { cents: 5 }, { signal: patience.signal }).catch(() => {});
    await vi.waitFor(() => expect(impatient.questions).toHaveLength(1), patiently);
    await gateway.approveAs("alice");
    expect((await impatient.call("pay", { cents: 5 })).structuredContent).toEqual({ paid: 5 });
    expect([upstream.count("pay"), impatient.questions.length]).toEqual([1, 1]);
  });
});

test("a client that declined in place is asked again when it calls again", async () => {
  const { gateway } = await bank();
  const answers = [{ action: "decline" }, accept()];
  const client = await gateway.connect("alice", { answer: () => answers.shift() });
  expect(outcomeOf(await client.call("pay", { cents: 5 })).code).toBe("REJECTED");
  expect(outcomeOf(await client.call("pay", { cents: 5 })).status).toBe("succeeded");
});

test("a hold on a repeat does not say that nothing has run", async () => {
  const { gateway } = await bank();
  const client = await gateway.connect("alice");
  const approved = async (cents) => {
    const { callId } = outcomeOf(await client.call("pay", { cents }));
    await gateway.approveAs("alice");
    await kernelOf(gateway.runtime).outcome(callId, { until: ({ status }) => status === "succeeded", timeoutMs: 9000 });
  };
  await approved(5);
  await approved(6);
  const held = await client.call("pay", { cents: 5 });
  const notice = held.content[0].text;
  expect(notice).toContain("An identical call has already succeeded");
  expect(notice).not.toContain("Nothing has run");
  await gateway.runtime.as("alice").reject(outcomeOf(held).approvalId);
  expect((await client.call("pay", { cents: 5 })).content[0].text).toContain("made before may have taken effect");
});

test("a repeat is told once that its approved call failed, and when", async () => {
  const { upstream, gateway } = await bank();
  const client = await gateway.connect("alice");
  const { callId } = outcomeOf(await client.call("pay", { cents: 5 }));
  upstream.intercept = async () => new Response("No.", { status: 403 });
  await gateway.approveAs("alice");
  await kernelOf(gateway.runtime).outcome(callId, { until: ({ status }) => status === "failed", timeoutMs: 9000 });
  const told = await client.call("pay", { cents: 5 });
  expect(outcomeOf(told)).toMatchObject({ callId, status: "failed", code: "FORBIDDEN" });
  expect(told.content[1].text).toMatch(/your earlier request ended, at 20\d\d-/);
  expect(outcomeOf(await client.call("pay", { cents: 5 })).status).toBe("held");
});

test("an approved call runs once its server is back", async () => {
  const { upstream, gateway } = await bank();
  const client = await gateway.connect("alice");
  const { callId } = outcomeOf(await client.call("pay", { cents: 5 }));
  await upstream.stop();
  await gateway.approveAs("alice");
  const alice = gateway.runtime.as("alice");
  await expect.poll(async () => (await alice.inspect(callId)).attempts.length, { timeout: 20_000 }).toBeGreaterThan(3);
  await upstream.restart();
  expect((await alice.wait(callId)).status).toBe("succeeded");
  expect(upstream.calls).toHaveLength(1);
});

test("a rejection is told under the client's own key, and under no other", async () => {
  const { gateway } = await bank();
  const client = await gateway.connect("alice");
  const pay = async (key) =>
    outcomeOf(await client.call("pay", { cents: 5 }, {}, { _meta: { "countersign/idempotencyKey": key } }));
  await gateway.runtime.as("alice").reject((await pay("a")).approvalId);
  expect([await pay("b"), await pay("a"), await pay("a")].map(({ status }) => status)).toEqual([
    "held",
    "failed",
    "held",
  ]);
});

test.each([
  ["a client that is not opted in", "bob", {}],
  ["a call that needs a manager", "alice", { approval: { role: "manager" } }],
])("%s is never asked in place", async (_case, id, rules) => {
  const { upstream, gateway } = await bank(rules);
  const client = await gateway.connect(id, { answer: accept });
  expect(outcomeOf(await client.call("pay", { cents: 5 })).status).toBe("held");
  expect([client.questions, upstream.calls]).toEqual([[], []]);
});

test("an answer counts only with our state, for that user and those arguments, and once", async () => {
  const { upstream, gateway } = await bank();
  const [alice, eve] = await Promise.all(["alice", "eve"].map((id) => gateway.connect(id, { manual: true })));
  const pay = (client, cents, more) => client.call("pay", { cents }, { allowInputRequired: true }, more);
  const { requestState } = await pay(alice, 5);
  const inputResponses = { countersign_approval: accept() };

  expect(await pay(alice, 5, { inputResponses })).toMatchObject({ resultType: "input_required" });
  await expect(pay(alice, 900, { inputResponses, requestState })).rejects.toMatchObject({ code: -32602 });
  await expect(pay(eve, 5, { inputResponses, requestState })).rejects.toMatchObject({ code: -32602 });
  await expect(pay(alice, 5, { inputResponses, requestState: `${requestState}AA` })).rejects.toMatchObject({
    code: -32602,
  });
  expect(upstream.calls).toEqual([]);

  for (const _again of [1, 2])
    expect((await pay(alice, 5, { inputResponses, requestState })).structuredContent).toEqual({ paid: 5 });
  expect(upstream.count("pay")).toBe(1);
});

describe("answers that are meant for the server", () => {
  const inputResponses = { payee: { action: "accept", content: { name: "Zed" } } };

  async function relaying(rules, { reply = () => text("paid"), find = () => data({}) } = {}) {
    const received = [];
    const upstream = await mcpServer([
      tool("pay", { cents: "number" }, ({ cents }, request) => reply(received.push([cents, request.inputResponses]))),
      tool("find", {}, find),
    ]);
    const tools = { pay: rules, find: { effect: "read" } };
    const gateway = await serveConfig({
      sources: { bank: { url: upstream.url, relay: ["elicitation"], tools } },
      mcp: { elicitFrom: ["alice-agent"] },
    });
    const client = await gateway.connect("alice", { manual: true });
    const pay = (cents, more) => client.call("pay", { cents }, { allowInputRequired: true }, more);
    return { received, gateway, pay };
  }

  test("are shown in the question that lets them through", async () => {
    const { received, pay } = await relaying({});
    const { inputRequests, requestState } = await pay(5, { inputResponses });
    expect(inputRequests.countersign_approval.params.message).toContain('"name": "Zed"');
    await pay(5, { requestState, inputResponses: { countersign_approval: accept() } });
    expect(received).toEqual([[5, inputResponses]]);
  });

  test("can't be added to a call that was approved without them", async () => {
    const search = {};
    const reconcile = { tool: "find", arguments: {}, applied: "false", absent: "true" };
    const { received, gateway, pay } = await relaying(
      { approval: { role: "manager" }, reconcile },
      {
        reply: (attempt) => ({ ...text("done"), isError: attempt === 1 }),
        find: () => new Promise((finish) => Object.assign(search, { finish })),
      },
    );
    const { callId } = outcomeOf(await pay(500));
    await gateway.approveAs("bob");
    await vi.waitFor(() => expect(search.finish).toBeDefined(), patiently);
    const watched = vi.spyOn(kernelOf(gateway.runtime), "outcome");
    const repeat = pay(500, { inputResponses });
    await vi.waitFor(() => expect(watched).toHaveBeenCalledWith(callId, expect.anything()), patiently);
    search.finish(data({}));
    await repeat;
    await vi.waitFor(() => expect(received).toHaveLength(2), patiently);
    expect(received[1]).toEqual([500, undefined]);
  });
});

test("past the replay window an identical change is new, and a client's key decides for itself", async () => {
  const { upstream, gateway } = await bank({ approval: "never" }, { replayWindowMs: 0 });
  const client = await gateway.connect("alice");
  const keyed = (key) => client.call("pay", { cents: 7 }, {}, { _meta: { "countersign/idempotencyKey": key } });
  for (const _twice of [1, 2]) await client.call("pay", { cents: 5 });
  const replays = [await keyed("a"), await keyed("a"), await keyed("b")].map((result) => outcomeOf(result).replayed);
  expect(replays).toEqual([false, true, false]);
  expect(upstream.calls.map((call) => call.arguments.cents)).toEqual([5, 5, 7, 7]);
});

test("within the replay window, a change runs again once another has touched its resource", async () => {
  const { upstream, gateway } = await bank({ approval: "never", resource: "'account'" });
  const client = await gateway.connect("alice");
  for (const cents of [1, 1, 2, 1]) await client.call("pay", { cents });
  expect(upstream.calls.map((call) => call.arguments.cents)).toEqual([1, 2, 1]);
});

test("writing A, B and A again leaves A, once the user has said that it is meant", async () => {
  const { upstream, gateway } = await bank({ approval: "never" });
  const client = await gateway.connect("alice", { answer: accept });
  for (const cents of [1, 2, 1, 1]) expect(outcomeOf(await client.call("pay", { cents })).replayed).toBe(false);
  expect(upstream.calls.map((call) => call.arguments.cents)).toEqual([1, 2, 1, 1]);
  expect(client.questions.map(({ message }) => message.includes("already ran once"))).toEqual([true, true]);

  const unasked = await gateway.connect("bob");
  const statuses = [];
  for (const cents of [1, 2, 1]) statuses.push(outcomeOf(await unasked.call("pay", { cents })).status);
  expect(statuses).toEqual(["succeeded", "succeeded", "held"]);
});

test("a client collects the error of a call that was approved elsewhere, and only then is its repeat asked", async () => {
  const upstream = await mcpServer([tool("edit", {}, () => ({ ...text("No match"), isError: true }))]);
  const gateway = await serveConfig({ sources: { files: { url: upstream.url } } });
  const client = await gateway.connect("alice");
  const { callId } = outcomeOf(await client.call("edit"));
  await gateway.approveAs("alice");
  await kernelOf(gateway.runtime).outcome(callId, { until: ({ status }) => status === "unknown", timeoutMs: 20_000 });
  expect((await client.call("edit")).content[0].text).toBe("No match");
  expect([outcomeOf(await client.call("edit")).status, upstream.count("edit")]).toEqual(["held", 1]);
});

test("an approved call that outlasts the wait is pending, and runs once", async () => {
  const work = {};
  const upstream = await mcpServer([tool("build", {}, () => new Promise((finish) => Object.assign(work, { finish })))]);
  const gateway = await serveConfig({
    sources: { ci: { url: upstream.url } },
    mcp: { elicitFrom: ["alice-agent"], waitMs: 50 },
  });
  const client = await gateway.connect("alice", { answer: accept });
  expect(await client.call("build")).toMatchObject({
    isError: true,
    _meta: { "countersign/outcome": { status: "pending" } },
  });
  await vi.waitFor(() => work.finish(text("built")), patiently);
  await vi.waitFor(async () => expect((await client.call("build")).content[0].text).toBe("built"), patiently);
  expect(upstream.count("build")).toBe(1);
});

test("a call that fails because the store is down is still told as a failure", async () => {
  const { upstream, gateway } = await bank();
  const client = await gateway.connect("alice");
  const { store } = kernelOf(gateway.runtime);
  const spies = ["claims", "calls"].map((read) =>
    vi.spyOn(store, read).mockRejectedValue(new StoreError("It is down.")),
  );
  const result = await client.call("pay", { cents: 5 });
  for (const spy of spies) spy.mockRestore();
  expect(outcomeOf(result)).toMatchObject({ status: "failed", code: "UNAVAILABLE" });
  expect(upstream.calls).toEqual([]);
});
