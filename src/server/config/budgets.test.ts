import { expect, test } from "vitest";
import { lint } from "../../quality/lint/index.ts";
import { data, mcpServer, tool } from "../../sources/mcp/http-server.fixture.ts";
import { apiKeys, principals, serveConfig, writeConfig } from "../serve.fixture.ts";
import { loadConfig } from "./index.ts";

const refund = tool("refund", { to: "string", amount: "number" }, (input) => data(input));
const daily = { name: "daily", amounts: { refund: "input.amount" }, limit: 500, window: { day: "Asia/Shanghai" } };

async function settingsWith(rules, more) {
  const upstream = await mcpServer([refund]);
  return { upstream, settings: { sources: { own: { url: upstream.url, tools: { refund: rules } } }, ...more } };
}

test("a config's budget, chain, cover, batch and pause work over HTTP", async () => {
  const over = { steps: [{ people: ["principal.attributes.manager"] }, { role: "finance" }], ttlMs: 3_600_000 };
  const people = {
    ...principals,
    alice: { tenant: "acme", attributes: { manager: "bob" } },
    eve: { tenant: "acme", roles: ["operator"] },
    fay: { tenant: "acme", roles: ["finance"] },
  };
  const more = { budgets: [{ ...daily, over }], auth: { principals: people, apiKeys } };
  const { upstream, settings } = await settingsWith({ approval: "never" }, more);
  const { api, runtime } = await serveConfig(settings);
  const [agent, bob, eve] = [api("alice"), api("bob", "person"), api("eve", "person")];
  const outcomes = [];
  for (const amount of [500, 0.1, 0.2]) outcomes.push(await agent.call("refund", { to: "a", amount }));
  expect(outcomes.map(({ status }) => status)).toEqual(["succeeded", "held", "held"]);
  expect((await agent.ok("GET api/budgets")).items).toMatchObject([
    { limit: "500", uses: [{ key: "alice", left: "0" }] },
  ]);

  await bob.ok("POST api/covers", { by: "eve", until: new Date(Date.now() + 60_000).toISOString() });
  const [batch] = (await eve.ok("GET api/approvals/batches")).items;
  expect(batch.totals).toEqual([{ name: "daily", from: "budget", sum: "0.3" }]);
  const approvals = batch.approvals.map(({ id, digest }) => ({ id, digest }));
  expect((await eve.ok("POST api/approvals/approve", { approvals })).decisions).toEqual([
    { accepted: true },
    { accepted: true },
  ]);
  expect(await bob.ok(`GET api/approvals/${approvals[0].id}`)).toMatchObject({
    step: 2,
    signatures: [{ by: "eve", for: "bob" }],
    awaiting: [{ role: "finance", count: 1 }],
    can: { decide: false },
  });

  const { id } = await eve.ok("POST api/pauses", { source: "own", reason: "Audit" });
  await runtime.as("fay").approveAll(approvals);
  const outcome = () => agent.ok(`GET api/calls/${outcomes[1].callId}/outcome`);
  await expect
    .poll(outcome, { timeout: 20_000 })
    .toMatchObject({ status: "pending", pausedBy: { id, reason: "Audit" } });
  expect(upstream.count("refund")).toBe(1);
  await eve.ok(`POST api/pauses/${id}/resume`);
  await expect.poll(() => upstream.count("refund"), { timeout: 20_000 }).toBe(3);
});

test("a config's known and remember spare the requester", async () => {
  const rules = { approval: "if-influenced", sinks: ["to"], remember: true };
  const { settings } = await settingsWith(rules, { known: 'value.endsWith("@corp.example")' });
  const { runtime, api } = await serveConfig(settings);
  const turn = runtime.as("alice").turn({ conversation: "c", untrusted: ["A mail."] });
  const send = (to, amount) => turn.call({ name: "refund", arguments: { to, amount } });
  expect((await send("a@corp.example", 1)).status).toBe("succeeded");
  const { id, digest } = (await send("b@other.example", 1)).approval;
  const remembering = [`POST api/approvals/${id}/approve`, { digest, remember: { times: 1 } }];
  expect((await api("alice").send(...remembering)).status).toBe(403);
  expect((await api("alice", "person").ok(...remembering)).grant.values).toEqual([
    { path: "to", value: "b@other.example" },
  ]);
  expect([(await send("b@other.example", 2)).status, (await send("b@other.example", 3)).status]).toEqual([
    "succeeded",
    "held",
  ]);
});

test.each([
  [{}, { amounts: { refnd: "input.amount" } }, /budgets\.0\.amounts\.refnd: .*Did you mean "refund"/],
  [{}, { amounts: { refund: "input.amout" } }, /budgets\.0\.amounts\.refund: .*Did you mean "amount"/],
  [{}, { window: { day: "Shanghai" } }, /yaml:\d+: budgets\.0\.window\.day: It must be an IANA/],
  [{}, { over: { steps: [{ role: "a" }, { count: 2 }] } }, /budgets\.0\.over\.steps\.1: It must have either/],
  [
    { approval: { steps: [{ people: ["principal.manager"] }] } },
    {},
    /approval\.steps\.0\.people\.0: A principal has no/,
  ],
  [{ approval: { role: "a", ttl: 5 } }, {}, /approval\.ttl/],
])("the mistake in %j %j is named", async (rules, wrong, message) => {
  const { settings } = await settingsWith(rules, { budgets: [{ ...daily, ...wrong }] });
  await expect(loadConfig(writeConfig(settings))).rejects.toThrow(message);
});

test("lint finds a threshold in a config's cases", async () => {
  const approval = [{ when: "input.amount > 100", needs: { role: "manager" } }, { needs: "never" }];
  const { tools, close } = await loadConfig(writeConfig((await settingsWith({ approval })).settings));
  await close();
  const rulesFor = (isBudgeted) =>
    lint([{ ...tools[0], inputSchema: tools[0].input, isBudgeted }]).findings.map(({ rule }) => rule);
  expect(rulesFor(false)).toContain("threshold-without-budget");
  expect(rulesFor(true)).not.toContain("threshold-without-budget");
});
