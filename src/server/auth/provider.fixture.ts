import type { RequestListener } from "node:http";
import { exportJWK, generateKeyPair, SignJWT } from "jose";
import { vi } from "vitest";
import { onLoopback } from "../http/loopback.fixture.ts";
import { serve } from "../http/server.fixture.ts";
import { browser } from "./browser.fixture.ts";

// It warns, on loading and for each instance, that it is set up for development.
vi.spyOn(console, "warn").mockImplementation(() => {});
const { default: Provider } = await import("oidc-provider");

const { privateKey } = await generateKeyPair("RS256", { extractable: true });
const signingKey = { ...(await exportJWK(privateKey)), kid: "k" };
const audience = "https://countersign.example";

/**
 * A server that trusts the `oidc-provider` package on loopback, whose development login form takes any password.
 * `profile` is what ID tokens and UserInfo say. With `accessClaims`, a sign-in's access token is a JWT that holds them.
 */
export async function withProvider({
  registered = "client secret",
  configured = registered,
  profile = { name: "李经理", roles: ["manager"] },
  accessClaims,
  rules,
  auth,
  ...options
} = {}) {
  let handle: RequestListener;
  const issuer = await onLoopback((request, response) => handle(request, response));
  const signIn = { clientId: "console", clientSecret: configured || undefined, label: "Acme SSO" };
  const issuers = [{ issuer, audience, tenant: "acme", signIn, ...rules }];
  const server = await serve({ basePath: "/ops", auth: { issuers, ...auth }, ...options });
  const proof = registered ? { client_secret: registered } : { token_endpoint_auth_method: "none" };
  const resourceIndicators = {
    enabled: accessClaims !== undefined,
    defaultResource: () => audience,
    useGrantedResource: () => true,
    getResourceServerInfo: () => ({ scope: "", audience, accessTokenFormat: "jwt" }),
  };
  handle = new Provider(issuer, {
    clients: [{ client_id: "console", redirect_uris: [`${server.url}/auth/callback`], ...proof }],
    jwks: { keys: [signingKey] },
    cookies: { keys: ["for tests"] },
    pkce: { required: () => true },
    claims: { profile: Object.keys(profile) },
    features: { resourceIndicators, userinfo: { enabled: !accessClaims } },
    extraTokenClaims: () => accessClaims,
    ttl: { Interaction: 600, Session: 600, Grant: 600, AccessToken: 600, IdToken: 600 },
    findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub, ...profile }) }),
  }).callback();

  /** Fills in the provider's forms, and gives the callback's address without going there. */
  async function authorise(visitor, query = "", login = "li") {
    const [{ url }] = (await visitor.page(server.url)).session.providers;
    const stopBefore = /auth\/callback/;
    const prompts = [];
    let page = await visitor.visit(`${server.url}/${url}${query}`, { stopBefore });
    while (!page.next) {
      const [, prompt] = page.text.match(/name="prompt" value="(\w+)"/);
      prompts.push(prompt);
      page = await visitor.visit(page.url, { form: { prompt, login, password: "any" }, stopBefore });
    }
    return { callback: page.next, prompts };
  }

  /** The console's page, signed in with an ID token whose `sub` is `login`. */
  async function signedIn(login = "li") {
    const visitor = browser();
    await visitor.step((await authorise(visitor, "", login)).callback);
    return { visitor, ...(await visitor.page(server.url)) };
  }

  /** A client with an access token of these claims, under the provider's key. */
  async function agent(claims) {
    const token = new SignJWT({ iss: issuer, aud: audience, ...claims }).setProtectedHeader({ alg: "RS256", kid: "k" });
    return server.bearer(await token.setIssuedAt().setExpirationTime("10m").sign(privateKey));
  }
  return { ...server, issuer, issuers, authorise, signedIn, agent };
}
