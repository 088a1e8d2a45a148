import type { RequestListener } from "node:http";
import { exportJWK, generateKeyPair } from "jose";
import { expect, test, vi } from "vitest";
import { onLoopback } from "../http/loopback.fixture.ts";
import { serve } from "../http/server.fixture.ts";
import { browser } from "./browser.fixture.ts";

// It warns, on loading and for each instance, that it is set up for development.
vi.spyOn(console, "warn").mockImplementation(() => {});
const { default: Provider } = await import("oidc-provider");

const signingKey = await exportJWK((await generateKeyPair("RS256", { extractable: true })).privateKey);

/** The `oidc-provider` package on loopback, with its development login form, which takes any password. */
async function withProvider({ registered = "client secret", configured = registered } = {}) {
  let handle: RequestListener;
  const issuer = await onLoopback((request, response) => handle(request, response));
  const signIn = { clientId: "console", clientSecret: configured || undefined, label: "Acme SSO" };
  const server = await serve({ basePath: "/ops", auth: { issuers: [{ issuer, tenant: "acme", signIn }] } });
  const proof = registered ? { client_secret: registered } : { token_endpoint_auth_method: "none" };
  handle = new Provider(issuer, {
    clients: [{ client_id: "console", redirect_uris: [`${server.url}/auth/callback`], ...proof }],
    jwks: { keys: [signingKey] },
    cookies: { keys: ["for tests"] },
    pkce: { required: () => true },
    claims: { profile: ["name", "roles"] },
    ttl: { Interaction: 600, Session: 600, Grant: 600, AccessToken: 600, IdToken: 600 },
    findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub, name: "李经理", roles: ["manager"] }) }),
  }).callback();

  /** Fills in the provider's forms, and gives the callback's address without going there. */
  async function authorise(visitor, query = "") {
    const [{ url }] = (await visitor.page(server.url)).session.providers;
    const stopBefore = /auth\/callback/;
    const prompts = [];
    let page = await visitor.visit(`${server.url}/${url}${query}`, { stopBefore });
    while (!page.next) {
      const [, prompt] = page.text.match(/name="prompt" value="(\w+)"/);
      prompts.push(prompt);
      page = await visitor.visit(page.url, { form: { prompt, login: "li", password: "any" }, stopBefore });
    }
    return { callback: page.next, prompts };
  }
  return { ...server, issuer, authorise };
}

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
