import { join } from "node:path";
import { expect, test } from "vitest";
import { serve, temporaryFolder } from "../http/server.fixture.ts";
import { browser } from "./browser.fixture.ts";
import { withProvider } from "./provider.fixture.ts";

test.each([
  ["a confidential client", "client secret"],
  ["a public client", ""],
])("%s signs a manager in, who then approves", async (_, registered) => {
  const { url, issuer, authorise, as, bank } = await withProvider({ registered });
  const held = await as("alice").call("send_payment", { to: "x", amount: 500 });
  const visitor = browser();
  const { callback } = await authorise(visitor, `&next=${encodeURIComponent(`#/inbox/${held.approval.id}`)}`);
  expect((await visitor.step(callback)).next).toBe(`${url}/#/inbox/${held.approval.id}`);

  const li = await visitor.page(url);
  expect(li.session.providers).toMatchObject([{ label: "Acme SSO" }]);
  expect(li.session.user).toMatchObject({
    id: `${issuer}#li`,
    name: "李经理",
    tenant: "acme",
    roles: ["manager"],
    signedInAt: expect.any(String),
  });
  await li.approve(held);
  await as("alice").outcome(held);
  expect(bank.transfers).toHaveLength(1);
});

test("the provider's answer counts only in the browser that asked, unchanged", async () => {
  const { url, authorise } = await withProvider();
  const [asker, other] = [browser(), browser()];
  const { callback } = await authorise(asker);
  await authorise(other);
  for (const [visitor, address] of [
    [browser(), callback],
    [other, callback],
    [asker, callback.replace(/state=/, "state=x")],
  ]) {
    expect((await visitor.step(address)).next).toBe(`${url}/#/sign-in?error=provider`);
    expect((await visitor.page(url)).session.user).toBeNull();
  }
  await asker.step(callback);
  expect((await asker.page(url)).session.user).not.toBeNull();
});

test("fresh=1 makes the provider ask for the password again", async () => {
  const { authorise } = await withProvider();
  const visitor = browser();
  await visitor.step((await authorise(visitor)).callback);
  expect((await authorise(visitor)).prompts).toEqual([]);
  expect((await authorise(visitor, "&fresh=1")).prompts).toEqual(["login"]);
});

test("a wrong client secret signs nobody in, and the log says why", async () => {
  const { authorise, logs } = await withProvider({ configured: "mistyped" });
  const visitor = browser();
  expect((await visitor.step((await authorise(visitor)).callback)).next).toContain("error=provider");
  expect(logs.find(({ msg }) => msg === "a sign-in failed").cause).toContain("invalid_client");
});

test("roles that only the access token holds, as under Keycloak, survive a console sign-in", async () => {
  const accessClaims = { realm_access: { roles: ["manager"] } };
  const rules = { claims: { roles: "realm_access.roles" } };
  const { signedIn, agent } = await withProvider({ profile: { name: "Li" }, accessClaims, rules });
  await (await agent({ sub: "li", ...accessClaims })).ok("GET api/session");
  expect((await signedIn()).session.user).toMatchObject({ name: "Li", roles: ["manager"] });
});

test("removing an issuer ends its console sessions for good, even for someone whom the config lists", async () => {
  const file = join(temporaryFolder(), "shared.db");
  const { issuer, issuers, signedIn, url, as } = await withProvider({ file });
  const { visitor } = await signedIn();
  const { approval } = await as("alice").call("send_payment", { to: "x", amount: 500 });
  const principals = { [`${issuer}#li`]: { tenant: "acme", roles: ["manager"] } };
  const nodeWith = async (auth) => visitor.page((await serve({ file, publicUrl: url, auth })).url);
  expect((await nodeWith({ principals, issuers })).session.user).not.toBeNull();

  const li = await nodeWith({ principals });
  expect((await li.send(`POST api/approvals/${approval.id}/approve`, { digest: approval.digest })).status).toBe(401);
  expect((await nodeWith({ principals, issuers })).session.user).toBeNull();
});
