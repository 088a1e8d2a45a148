import { once } from "node:events";
import { createServer } from "node:http";
import { exportJWK, generateKeyPair } from "jose";
import { expect, onTestFinished, test, vi } from "vitest";
import { expectAccessible, office, open, press, see, visit } from "./pages.fixture.ts";

// It warns that it is set up for development.
vi.spyOn(console, "warn").mockImplementation(() => {});
const { default: Provider } = await import("oidc-provider");

test("a link to an approval leads through the OpenID provider and back to it", async () => {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const issuer = `http://127.0.0.1:${server.address().port}`;
  const signIn = { clientId: "console", clientSecret: "secret", label: "Test SSO" };
  const { listener, propose, bank } = await office({ issuers: [{ issuer, signIn }] });

  const provider = new Provider(issuer, {
    clients: [{ client_id: "console", client_secret: "secret", redirect_uris: [`${listener.url}/auth/callback`] }],
    jwks: { keys: [await exportJWK((await generateKeyPair("RS256", { extractable: true })).privateKey)] },
    cookies: { keys: ["for tests"] },
    claims: { profile: ["name", "roles"] },
    ttl: { Interaction: 600, Session: 600, Grant: 600, AccessToken: 600, IdToken: 600 },
    // Its own login form loads a font from outside.
    features: { devInteractions: { enabled: false } },
    findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub, name: "Outside Signer", roles: ["finance"] }) }),
  });
  const answer = provider.callback();
  server.on("request", async (request, response) => {
    if (!request.url.startsWith("/interaction/")) return answer(request, response);
    const grant = new provider.Grant({ accountId: "signer", clientId: "console" });
    grant.addOIDCScope("openid profile email");
    const result = { login: { accountId: "signer" }, consent: { grantId: await grant.save() } };
    await provider.interactionFinished(request, response, result);
  });

  const { approval } = await propose("refund_order", { order: "A-1", amount: 40 });
  const page = await visit(`${listener.url}/#/inbox/${approval.id}`, {}, issuer);
  await see(page, "Sign in to Countersign");
  await expectAccessible(page);
  await open(page, "Continue with Test SSO");
  await press(page, "Approve");
  await see(page, "Approved and done.");
  await see(page, "Outside Signer signed");
  expect(new URL(page.url()).hash).toBe(`#/inbox/${approval.id}`);
  expect(bank.refunds).toHaveLength(1);
});
