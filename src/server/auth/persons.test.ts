import { describe, expect, test } from "vitest";
import { nameOf } from "../../core/model/digest.ts";
import { homeIssuer } from "./issuers.ts";
import { withProvider } from "./provider.fixture.ts";
import { authSettings } from "./settings.ts";

const roles = ["manager"];
const providers = {
  Okta: {
    profile: { name: "Li", preferred_username: "li@acme.example", roles },
    token: { sub: "li@acme.example", uid: "li", roles },
  },
  Entra: { profile: { name: "Li", oid: "o-1", roles }, token: { sub: "pairwise", oid: "o-1", name: "Li", roles } },
  "a configured claim": {
    profile: { name: "Li", staff: 7, roles },
    token: { sub: "other", staff: 7, name: "Li", roles },
    rules: { claims: { subject: "staff" } },
  },
};

const pay = (client, amount = 500) => client.call("send_payment", { to: "me", amount });
const approval = async (client, { approval: { id, digest } }) =>
  (await client.send(`POST api/approvals/${id}/approve`, { digest })).status;
const callsOf = async (client) => (await client.ok("GET api/calls")).items.map(({ id }) => id);

/** Leaves what version 0.1.0 stored for a `sub`: its claims, and a call that awaits a manager. */
async function fromBefore({ issuer, store, runtime }, { sub, name }) {
  const id = `${issuer}#${sub}`;
  const body = { principal: { id, tenant: "acme", roles, attributes: { name } }, statedAt: Date.now() - 5000 };
  await store.commit([{ type: "record", record: { kind: "claims", id: nameOf(id), version: 1, body } }]);
  return runtime
    .as(id)
    .turn({ conversation: "c" })
    .call({ name: "send_payment", arguments: { to: sub, amount: 500 } });
}

describe.each(Object.entries(providers))("under %s", (_, { token, ...provider }) => {
  test("a person's agent and console are one principal", async () => {
    const { agent, signedIn, bank } = await withProvider(provider);
    const theirs = await agent(token);
    const [large, small] = [await pay(theirs), await pay(theirs, 50)];
    const li = await signedIn();
    expect((await theirs.ok("GET api/session")).user.id).toBe(li.session.user.id);
    expect([await approval(li, large), await approval(li, small)]).toEqual([403, 200]);
    await theirs.outcome(small);
    expect(bank.transfers).toEqual([{ to: "me", amount: 50 }]);
  });

  test("an earlier owner keeps their calls and can't approve them, though the console comes first", async () => {
    const server = await withProvider(provider);
    const held = await fromBefore(server, token);
    const li = await server.signedIn();
    expect(await approval(li, held)).not.toBe(200);
    expect(await callsOf(await server.agent(token))).toEqual([held.callId]);
    expect(await callsOf(li)).toEqual([held.callId]);
    expect(await approval(li, held)).toBe(403);
    expect(await approval(server.as("bob"), held)).toBe(200);
  });

  test("with earlier calls under both names, each keeps its own, and they count as one signer", async () => {
    const server = await withProvider(provider);
    const [byAgent, byConsole] = [await fromBefore(server, token), await fromBefore(server, { sub: "li", name: "Li" })];
    const theirs = await server.agent({ ...token, scope: "countersign:approve" });
    await theirs.ok("GET api/session");
    const li = await server.signedIn();
    expect([await callsOf(theirs), await callsOf(li)]).toEqual([[byAgent.callId], [byConsole.callId]]);
    expect([await approval(li, byAgent), await approval(theirs, byConsole)]).not.toContain(200);

    const twoManagers = await pay(server.as("alice"), 20_000);
    for (const client of [li, theirs]) await approval(client, twoManagers);
    expect((await server.as("alice").ok(`GET api/calls/${twoManagers.callId}`)).state).toBe("held");
  });
});

test("a colleague who only shares an earlier requester's name may approve once that requester has been seen", async () => {
  const server = await withProvider({ profile: providers.Entra.profile });
  const other = { sub: "other", oid: "o-2", name: "Li" };
  const held = await fromBefore(server, other);
  const li = await server.signedIn();
  await (await server.agent(other)).ok("GET api/session");
  expect(await approval(li, held)).toBe(200);
});

test("a login that passes to a new colleague brings none of its calls", async () => {
  const { agent } = await withProvider();
  const { callId } = await pay(await agent({ sub: "sales@acme.example", uid: "first" }));
  expect(await callsOf(await agent({ sub: "sales@acme.example", uid: "second" }))).toEqual([]);
  expect(await callsOf(await agent({ sub: "renamed@acme.example", uid: "first" }))).toEqual([callId]);
});

test("a uid in access tokens alone does not split someone whose sub is the same in both", async () => {
  const { agent, signedIn } = await withProvider();
  const held = await pay(await agent({ sub: "li", uid: "ldap-7", roles }));
  expect(await approval(await signedIn(), held)).toBe(403);
});

test("a kind of token that never carries roles leaves them, and one that has carried them takes them away", async () => {
  const { agent, signedIn } = await withProvider();
  const li = await signedIn();
  const rolesAfter = async (more) => {
    await (await agent({ sub: "li@acme.example", uid: "li", ...more })).ok("GET api/session");
    return (await li.ok("GET api/session")).user.roles;
  };
  expect([await rolesAfter({}), await rolesAfter({ roles }), await rolesAfter({})]).toEqual([roles, roles, []]);
});

test("Entra's two addresses, and an Okta organisation's servers, share their people", () => {
  const directory = "00000000-0000-4000-8000-000000000001";
  const addresses = [
    `https://sts.windows.net/${directory}/`,
    `https://login.microsoftonline.com/${directory}/v2.0`,
    "https://acme.okta.com/oauth2/default",
    "https://acme.okta.com",
    "https://other.okta.com",
  ];
  const rules = authSettings.parse({ issuers: addresses.map((issuer) => ({ issuer, audience: "a" })) });
  expect(rules.issuers.map((each) => addresses.indexOf(homeIssuer(rules, each)))).toEqual([1, 1, 3, 3, 4]);
});
