import { exportJWK, generateKeyPair } from "jose";
import { vi } from "vitest";
import { mcpServer, text, tool } from "../../sources/mcp/http-server.fixture.ts";
import { browser } from "../auth/browser.fixture.ts";
import { issueSignInLink } from "../auth/tickets.ts";
import { onLoopback } from "../http/loopback.fixture.ts";

// It warns, on loading and for each instance, that it is set up for development.
vi.spyOn(console, "warn").mockImplementation(() => {});
vi.spyOn(console, "info").mockImplementation(() => {});
const { default: Provider } = await import("oidc-provider");

const signingKey = await exportJWK((await generateKeyPair("RS256", { extractable: true })).privateKey);

/**
 * The `oidc-provider` package on loopback. It needs PKCE and a resource, rotates refresh tokens, and ends the whole
 * grant if a spent one comes again. Its client "gateway" may use any loopback port. Set `intercept` to step in.
 */
export async function authorisationServer() {
  const server = { tokens: [], refreshes: 0, intercept: undefined };
  const issuer = await onLoopback((request, response) => {
    const pass = () => handle(request, response);
    return server.intercept ? server.intercept(request, response, pass) : pass();
  });
  const provider = new Provider(issuer, {
    clients: [
      {
        client_id: "gateway",
        client_secret: "gateway secret",
        application_type: "native",
        grant_types: ["authorization_code", "refresh_token"],
        redirect_uris: ["http://127.0.0.1/auth/connect/shop/callback"],
      },
    ],
    jwks: { keys: [signingKey] },
    cookies: { keys: ["for tests"] },
    pkce: { required: () => true },
    rotateRefreshToken: true,
    ttl: { Interaction: 600, Session: 600, Grant: 600, AccessToken: 600, IdToken: 600, RefreshToken: 600 },
    findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub }) }),
    features: {
      registration: { enabled: true },
      revocation: { enabled: true },
      resourceIndicators: { getResourceServerInfo: (_, audience) => ({ scope: "orders", audience }) },
    },
  });
  const handle = provider.callback();
  const registered = [];
  provider.on("registration_create.success", (_, { clientId }) => registered.push(clientId));
  provider.on("grant.success", ({ body, oidc }) => {
    server.tokens.push(body.access_token, body.refresh_token);
    if (oidc.params.grant_type === "refresh_token") server.refreshes += 1;
  });

  /** Whose token this is, as a resource server would find out. */
  async function accountOf(authorization, audience) {
    const token = await provider.AccessToken.find(authorization?.replace("Bearer ", "") ?? "none");
    return token?.aud === audience && token.scope.includes("orders") ? token.accountId : undefined;
  }
  /** Answers for the user in place of the provider's own forms, which load a font from outside. */
  function consentAs(accountId, audience) {
    server.intercept = async (request, response, pass) => {
      if (!request.url.startsWith("/interaction/")) return pass();
      const { params } = await provider.interactionDetails(request, response);
      const grant = new provider.Grant({ accountId, clientId: params.client_id });
      grant.addOIDCScope("offline_access");
      grant.addResourceScope(audience, "orders");
      await provider.interactionFinished(request, response, {
        login: { accountId },
        consent: { grantId: await grant.save() },
      });
    };
  }
  const end = (model) => Promise.all(server.tokens.map(async (token) => (await model.find(token))?.destroy()));
  return Object.assign(server, {
    issuer,
    accountOf,
    consentAs,
    forgetClient: () => provider.Client.adapter.destroy(registered.at(-1)),
    endAccessTokens: () => end(provider.AccessToken),
    endGrants: () => Promise.all([end(provider.AccessToken), end(provider.RefreshToken)]),
    isLive: async (token) => (await provider.RefreshToken.find(token)) !== undefined,
  });
}

/** An MCP server that admits only this provider's tokens for itself. `paid` lists the account of each payment. */
export async function protectedServer(provider) {
  const paid = [];
  const lastToken = () => upstream.calls.at(-1).headers.authorization;
  const account = () => provider.accountOf(lastToken(), upstream.url);
  const upstream = await mcpServer([
    tool("whoami", {}, async () => text(`${await account()}, by ${lastToken().slice("Bearer ".length)}`)),
    tool("pay", {}, async () => text(`payment ${paid.push(await account())}`)),
  ]);
  const metadataUrl = new URL("/about", upstream.url).href;
  upstream.metadata = {
    resource: upstream.url,
    authorization_servers: [provider.issuer],
    scopes_supported: ["orders"],
  };
  upstream.intercept = async ({ url, headers }) => {
    if (url === metadataUrl) return Response.json(upstream.metadata);
    if (await provider.accountOf(headers.get("authorization"), upstream.url)) return undefined;
    const challenge = { "www-authenticate": `Bearer resource_metadata="${metadataUrl}"` };
    return new Response(null, { status: 401, headers: challenge });
  };
  return Object.assign(upstream, { paid });
}

/** A browser in which `principal` is signed in to the gateway's console. */
export async function signedIn({ store, url }, principal) {
  const visitor = browser();
  await visitor.step(await issueSignInLink(store, { url, principal, now: Date.now() }));

  /** Fills in the provider's forms as `login`, and gives the callback's address without going there. */
  async function authorise(link, login = `${principal}@shop`) {
    const stopBefore = /\/callback|#/;
    let page = await visitor.visit(link, { stopBefore });
    while (!page.next) {
      const [, prompt] = page.text.match(/name="prompt" value="(\w+)"/);
      page = await visitor.visit(page.url, { form: { prompt, login, password: "any" }, stopBefore });
    }
    return page.next;
  }
  /** What the console is told when the browser goes to this address. */
  const resultAt = async (address) => (await visitor.step(address)).next.match(/result=([\w-]+)/)?.[1];
  const api = await visitor.page(url);
  const connection = async () => (await api.ok("GET api/connections")).items[0];
  const connect = async (link) => resultAt(await authorise(link ?? (await connection()).connectUrl));
  return { api, authorise, resultAt, connection, connect };
}
