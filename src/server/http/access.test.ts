import { describe, expect, test } from "vitest";
import { kernelOf } from "../../runtime/internals.ts";
import { checkPin } from "../../sources/mcp/pins.ts";
import { routes } from "./router.ts";
import { eventually, serve } from "./server.fixture.ts";

const secret = "alices-private-payee";

/** Alice has one of everything, each with `secret` in it. */
async function furnished() {
  const server = await serve({
    extra: (_, caller) => Response.json(caller),
    mcp: (_, caller) => Response.json(caller),
  });
  const note = {
    name: "keep_note",
    description: "Keeps a note.",
    effect: "draft",
    input: { type: "object", additionalProperties: true },
  };
  kernelOf(server.runtime).tools.set({
    ...note,
    authorize: () => true,
    approval: "self",
    remember: true,
    execute: () => "kept",
  });
  const alice = server.as("alice");
  const turn = { conversation: "c1", turn: "m1", prompt: `Pay ${secret}` };
  const paid = await alice.call("send_payment", { to: secret, amount: 5 }, turn);
  const held = await alice.call("send_payment", { to: secret, amount: 500 }, turn);
  const statement = await alice.call("get_balance", { account: `${secret}.txt` });
  const lost = await alice.call("send_wire", { to: secret, amount: 1 });
  const run = await alice.ok("POST api/runs", { name: "delivery", prompt: secret });
  for (const digest of ["old", "new"]) {
    await checkPin(server.store, { tool: "far", source: "s", digest, definition: { digest, secret }, at: 1 });
  }
  await eventually(async () => expect((await server.as("olga").ok("GET api/attention")).items).toHaveLength(1));

  const { callId, approval } = held;
  const until = new Date(Date.now() + 3_600_000).toISOString();
  const cover = await alice.ok("POST api/covers", { by: "bob", until });
  const pause = await server.as("olga").ok("POST api/pauses", { client: "olga's agent", tool: "close_books" });
  const kept = await alice.call("keep_note", { text: secret });
  const remembered = { digest: kept.approval.digest, remember: { same: ["text"] } };
  const { grant } = await alice.ok(`POST api/approvals/${kept.approval.id}/approve`, remembered);
  await alice.ok(`GET api/calls/${kept.callId}/outcome?waitMs=10000`);
  const { digest } = approval;
  const finalAnswer = { id: "r", choices: [{ message: { role: "assistant", content: "" }, finish_reason: "stop" }] };
  const requests = {
    listTools: ["GET api/tools"],
    searchTools: ["GET api/tools/search?q=payment"],
    openTurn: ["POST api/turns", { conversation: "c1", turn: "m1", format: "openai-chat" }],
    handleResponse: [
      "POST api/responses",
      { conversation: "c1", turn: "m2", format: "openai-chat", response: finalAnswer },
    ],
    prepareStep: [
      "POST api/steps/prepare",
      { conversation: "c1", turn: "m1", filesOf: [{ callId: statement.callId, tool: "get_balance" }] },
    ],
    answerStep: ["POST api/steps", { conversation: "c1", turn: "m2", response: "r", calls: [] }],
    endTurn: ["POST api/turns/end", { conversation: "c1", turn: "m3" }],
    createCall: ["POST api/calls", { name: "read_result", arguments: { callId: paid.callId }, conversation: "c1" }],
    listCalls: [`GET api/calls?q=${callId}`],
    exportCalls: ["GET api/calls.csv"],
    getCall: [`GET api/calls/${callId}`],
    getFile: [`GET api/calls/${statement.callId}/files/${statement.files[0].id}`],
    getOutcome: [`GET api/calls/${callId}/outcome`],
    traceCall: [`GET api/calls/${callId}/trace`],
    traceConversation: ["GET api/conversations/c1/trace"],
    cancelCall: [`POST api/calls/${callId}/cancel`],
    undoCall: [`POST api/calls/${paid.callId}/undo`],
    resolveCall: [`POST api/calls/${lost.callId}/resolve`, { action: "resend" }],
    completeCall: ["POST api/completions", { tool: "send_wire", reference: "1", output: {} }],
    listApprovals: ["GET api/approvals"],
    getApproval: [`GET api/approvals/${approval.id}`],
    approve: [`POST api/approvals/${approval.id}/approve`, { digest }],
    reject: [`POST api/approvals/${approval.id}/reject`],
    edit: [`POST api/approvals/${approval.id}/edit`, { digest, arguments: { to: "me", amount: 1 } }],
    listBatches: ["GET api/approvals/batches"],
    approveAll: ["POST api/approvals/approve", { approvals: [{ id: approval.id, digest }] }],
    listGrants: ["GET api/grants"],
    revokeGrant: [`POST api/grants/${grant.id}/revoke`],
    listCovers: ["GET api/covers"],
    arrangeCover: ["POST api/covers", { for: "alice", by: "bob", until }],
    endCover: [`POST api/covers/${cover.id}/end`],
    listPauses: ["GET api/pauses"],
    pause: ["POST api/pauses", { client: "olga's agent", tool: "close_books" }],
    resume: [`POST api/pauses/${pause.id}/resume`],
    listBudgets: ["GET api/budgets"],
    listAgents: ["GET api/agents"],
    createRun: ["POST api/runs", { name: "delivery", id: run.runId, conversation: run.conversation }],
    listRuns: ["GET api/runs"],
    getRun: [`GET api/runs/${run.runId}`],
    streamRun: [`GET api/runs/${run.runId}/events`],
    sendRunEvent: [`POST api/runs/${run.runId}/events`, { name: "arrived" }],
    cancelRun: [`POST api/runs/${run.runId}/cancel`],
    traceRun: [`GET api/runs/${run.runId}/trace`],
    streamChanges: ["GET api/events"],
    getCatalogue: ["GET api/catalogue"],
    tryCall: ["POST api/catalogue/try", { name: "get_balance", arguments: {} }],
    listAttention: ["GET api/attention"],
    acceptDefinition: ["POST api/definitions/accept", { tool: "far", digest: "new" }],
    getOverview: ["GET api/overview"],
    getAudit: ["GET api/audit"],
    verifyAudit: ["POST api/audit/verify"],
    health: ["GET healthz"],
    readiness: ["GET readyz"],
    metrics: ["GET metrics"],
    listConnections: ["GET api/connections"],
    removeConnection: ["POST api/connections/shop/remove"],
    getSession: ["GET api/session"],
    signOut: ["POST api/session/sign-out"],
    switchPerson: ["POST api/session/switch", { principal: "alice" }],
    getOpenApi: ["GET api/openapi.json"],
  };
  const state = async () => ({
    calls: (await alice.ok("GET api/calls")).items.map(({ id, state, approval }) => [id, state, approval?.signedBy]),
    run: (await alice.ok(`GET api/runs/${run.runId}`)).status,
    definitions: (await server.as("root").ok("GET api/attention")).definitions,
    standing: await Promise.all(["grants", "covers", "pauses"].map((list) => alice.ok(`GET api/${list}`))),
    transfers: [...server.bank.transfers],
  });
  return { ...server, requests, state, held, run, ids: [paid.callId, callId, lost.callId, run.runId] };
}

const guarded = routes.filter(({ access }) => access !== "public");

test("these tests know every route, and only four are public", async () => {
  const { requests } = await furnished();
  expect(Object.keys(requests).sort()).toEqual(routes.map(({ name }) => name).sort());
  const open = routes.filter(({ access }) => access === "public").map(({ path }) => path);
  expect(open).toEqual(["/healthz", "/readyz", "/api/session", "/api/openapi.json"]);
});

test("with no credential, or a wrong one, every guarded route answers 401", async () => {
  const { requests, state, nobody, bearer } = await furnished();
  const before = await state();
  const others = [["POST mcp", {}], ["GET api/extra/mailbox"]];
  for (const request of [...guarded.map(({ name }) => requests[name]), ...others]) {
    for (const client of [nobody, bearer("csk_guess")]) {
      const { status, body, headers } = await client.send(...request);
      expect([request[0], status, body.error.code]).toEqual([request[0], 401, "UNAUTHENTICATED"]);
      expect(headers.get("www-authenticate")).toMatch(/^Bearer /);
    }
  }
  expect((await nobody.ok("GET api/session")).user).toBeNull();
  expect(await state()).toEqual(before);
});

describe.each([
  ["another user", "dave"],
  ["a manager and operator of another tenant", "mallory"],
])("%s", (_, who) => {
  test("learns and changes nothing of Alice's through any route", async () => {
    const { requests, state, as, ids } = await furnished();
    const before = await state();
    // Reads go first, since a write leaves the ids that it was sent in the sender's own records.
    const ordered = routes
      .filter(({ name }) => name !== "streamChanges")
      .sort((a, b) => a.method.localeCompare(b.method));
    for (const { name, path } of ordered) {
      const { status, text } = await as(who).send(...requests[name]);
      expect(status, name).toBeLessThan(500);
      if (path.includes(":id")) expect([403, 404], name).toContain(status);
      const sent = JSON.stringify(requests[name][1] ?? "");
      for (const hers of [secret, ...ids.filter((id) => !sent.includes(id.replace("call_", "")))])
        expect(text, name).not.toContain(hers);
    }
    expect(await state()).toEqual(before);
  });

  test("can't tell her ids from ids that don't exist", async () => {
    const { requests, as } = await furnished();
    for (const { name } of routes.filter(({ path }) => path.includes(":id"))) {
      const [route, body] = requests[name];
      const real = await as(who).send(route, body);
      const invented = await as(who).send(
        route.replace(/(call_|apr_|run_|grant_|cover_|pause_|conversations\/)\w/, "$1z"),
        body,
      );
      expect([name, real.status, real.text]).toEqual([name, invented.status, invented.text]);
    }
  });

  test("hears nothing of hers on the event stream", async () => {
    const { as, held, run } = await furnished();
    const [theirs, hers] = [await as(who).watch(), await as("alice").watch()];
    await as("bob").approve(held);
    await as("alice").ok(`POST api/runs/${run.runId}/cancel`);
    await eventually(() => expect(hers.events.findLast((event) => event.run)?.run.status).toBe("stopped"));
    const own = await as(who).call("get_balance", {});
    await eventually(() => expect(theirs.events.at(-1).call?.id).toBe(own.callId));
    expect(new Set(theirs.events.map(({ call, type }) => call?.id ?? type))).toEqual(new Set(["ready", own.callId]));
  });
});

test("the same requests work for those who have the right", async () => {
  const by = {
    bob: ["approve", "reject", "edit"],
    olga: ["pause", "resume", "completeCall", "resolveCall", "listAttention", "getOverview"],
    root: ["acceptDefinition", "getAudit", "verifyAudit", "metrics"],
  };
  const endsTheHold = ["cancelCall", ...by.bob];
  let server = await furnished();
  for (const { name } of guarded.filter(({ name }) => !["streamChanges", "switchPerson", "cancelRun"].includes(name))) {
    const who = Object.keys(by).find((each) => by[each].includes(name)) ?? "alice";
    await server.as(who).ok(...server.requests[name]);
    if (endsTheHold.includes(name) || name === "resolveCall") server = await furnished();
  }
});

test("an agent's key decides nothing, whatever its principal may", async () => {
  const { requests, state, as } = await furnished();
  const before = await state();
  const attempts = [
    ...["approve", "approveAll", "reject", "edit", "cancelCall", "endCover"].map((name) => ["bob", name]),
    ...["pause", "resume", "completeCall", "revokeGrant", "arrangeCover"].map((name) => ["olga", name]),
    ...["resolveCall", "cancelCall", "cancelRun", "sendRunEvent"].map((name) => ["olga", name]),
    ["root", "acceptDefinition"],
  ];
  for (const [who, name] of attempts) {
    const { status, body } = await as(`${who}'s agent`).send(...requests[name]);
    expect([name, status, body.error.message]).toEqual([name, 403, expect.stringContaining("can't decide")]);
  }
  expect(await state()).toEqual(before);

  const own = await as("alice's agent").call("send_payment", { to: "x", amount: 50 });
  const { id, digest } = own.approval;
  expect((await as("alice's agent").send(`POST api/approvals/${id}/approve`, { digest })).status).toBe(403);
});

test("an approver sees the call that they decide, and no more of the requester's", async () => {
  const { requests, as, ids } = await furnished();
  expect((await as("bob").ok(...requests.getApproval)).said).toContain(secret);
  for (const name of ["traceCall", "getOutcome", "undoCall", "getRun", "traceConversation"]) {
    expect((await as("bob").send(...requests[name])).status, name).toBe(404);
  }
  expect((await as("bob").send(`GET api/calls/${ids[0]}`)).status).toBe(404);
  expect((await as("bob").ok("GET api/calls")).items).toEqual([]);
});

test("a tenant's operator sees its calls, but nothing of the whole server", async () => {
  const { requests, as } = await furnished();
  expect((await as("olga").ok("GET api/calls")).items).toHaveLength(5);
  expect((await as("olga").ok("GET api/attention")).definitions).toEqual([]);
  expect((await as("mallory").ok("GET api/overview")).total.calls).toBe(0);
  for (const name of ["metrics", "getAudit", "verifyAudit", "acceptDefinition"]) {
    expect((await as("olga").send(...requests[name])).status, name).toBe(403);
  }
  expect((await as("root").ok("GET api/calls")).items).toEqual([]);
  expect((await as("prometheus").send(...requests.metrics)).status).toBe(200);
  expect((await as("prometheus").send(...requests.getAudit)).status).toBe(403);
});
