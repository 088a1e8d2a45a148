import { registerClient } from "@modelcontextprotocol/client";
import type { Configuration, TokenEndpointResponse } from "openid-client";
import { isRecord } from "../../core/model/json.ts";
import { type Authority, fetchBriefly } from "./discovery.ts";
import type { OAuthSettings } from "./settings.ts";

/** The gateway, as an authorisation server knows it. */
export interface ClientIdentity {
  id: string;
  secret?: string;
  auth?: OAuthSettings["clientAuth"];
}

/** What is kept while the user is away at the authorisation server. */
export interface Departure {
  state: string;
  verifier: string;
  redirectUri: string;
}

/** The authorisation server's error code, and nothing else of its reply, which may hold a token. */
export class OAuthFailure extends Error {
  /** Undefined if it gave no answer that could be read. */
  readonly answer: string | undefined;

  constructor(error: unknown) {
    const { error: code, code: own, cause, name } = error as Record<string, unknown>;
    const challenged = Array.isArray(cause) ? cause[0]?.parameters?.error : undefined;
    const said = code ?? challenged;
    const answer = typeof said === "string" && /^[\w.-]{1,40}$/.test(said) ? said : undefined;
    const reason = own ?? (cause as NodeJS.ErrnoException | undefined)?.code ?? name;
    super(answer ? `The authorisation server answered ${answer}.` : `The authorisation server failed (${reason}).`);
    this.answer = answer;
  }
}

/**
 * An ID token is of no use here, and would be checked against an issuer that the config need not name. GitHub and
 * others report a token error with HTTP 200.
 */
async function fetchTokens(url: string, init: RequestInit): Promise<Response> {
  const response = await fetchBriefly(url, init);
  const body: unknown =
    response.ok &&
    (await response
      .clone()
      .json()
      .catch(() => undefined));
  if (!isRecord(body)) return response;
  const isError = typeof body.error === "string" && body.access_token === undefined;
  return Response.json({ ...body, id_token: undefined }, { status: isError ? 400 : 200 });
}

/** The requests of the authorisation code flow, with PKCE, state and a resource indicator. */
export class OAuthClient {
  readonly #authority: Authority;
  readonly #identity: ClientIdentity;

  constructor(authority: Authority, identity: ClientIdentity) {
    this.#authority = authority;
    this.#identity = identity;
  }

  static async register(
    { metadata }: Authority,
    redirectUri: string,
  ): Promise<ClientIdentity & { expiresAt?: number }> {
    if (!metadata.registration_endpoint) {
      throw new Error(`${metadata.issuer} does not let clients register themselves. Give "clientId".`);
    }
    const mayBePublic = metadata.token_endpoint_auth_methods_supported?.includes("none") ?? false;
    const clientMetadata = {
      client_name: "Countersign",
      redirect_uris: [redirectUri],
      grant_types: ["authorization_code", "refresh_token"],
      response_types: ["code"],
      token_endpoint_auth_method: mayBePublic ? "none" : undefined,
    };
    const options = { metadata: metadata as never, clientMetadata, fetchFn: fetchBriefly };
    const registered = await registerClient(metadata.issuer, options);
    const { client_id: id, client_secret: secret, client_secret_expires_at: endsAt } = registered;
    const auth = registered.token_endpoint_auth_method === "client_secret_post" ? "post" : undefined;
    return { id, secret, auth, expiresAt: endsAt ? endsAt * 1000 : undefined };
  }

  async depart(
    redirectUri: string,
    parameters: Record<string, string>,
  ): Promise<{ url: string; departure: Departure }> {
    const oidc = await import("openid-client");
    const { scopes } = this.#authority;
    const departure = { state: oidc.randomState(), verifier: oidc.randomPKCECodeVerifier(), redirectUri };
    const url = oidc.buildAuthorizationUrl(await this.#configuration(), {
      // OpenID Connect gives a refresh token only after explicit consent.
      ...(scopes.includes("offline_access") && { prompt: "consent" }),
      ...parameters,
      ...(scopes.length > 0 && { scope: scopes.join(" ") }),
      ...this.#resource,
      redirect_uri: redirectUri,
      state: departure.state,
      code_challenge: await oidc.calculatePKCECodeChallenge(departure.verifier),
      code_challenge_method: "S256",
    });
    return { url: url.href, departure };
  }

  /** `query` is the callback's. */
  arrive({ state, verifier, redirectUri }: Departure, query: URLSearchParams): Promise<TokenEndpointResponse> {
    const url = new URL(`${redirectUri}?${query}`);
    const { issuer, token_endpoint } = this.#authority.metadata;
    // The config named no issuer. Each source has its own callback, which already tells their answers apart.
    if (issuer === token_endpoint) url.searchParams.delete("iss");
    const checks = { pkceCodeVerifier: verifier, expectedState: state };
    return this.#ask((oidc, client) => oidc.authorizationCodeGrant(client, url, checks, this.#resource));
  }

  refresh(refreshToken: string): Promise<TokenEndpointResponse> {
    return this.#ask((oidc, client) => oidc.refreshTokenGrant(client, refreshToken, this.#resource));
  }

  async revoke(token: string): Promise<void> {
    if (this.#authority.metadata.revocation_endpoint)
      await this.#ask((oidc, client) => oidc.tokenRevocation(client, token));
  }

  get #resource(): Record<string, string> {
    const { resource } = this.#authority;
    return resource === undefined ? {} : { resource };
  }

  async #ask<Reply>(
    send: (oidc: typeof import("openid-client"), client: Configuration) => Promise<Reply>,
  ): Promise<Reply> {
    try {
      return await send(await import("openid-client"), await this.#configuration());
    } catch (error) {
      throw new OAuthFailure(error);
    }
  }

  async #configuration(): Promise<Configuration> {
    const oidc = await import("openid-client");
    const { metadata } = this.#authority;
    const { id, secret, auth } = this.#identity;
    const takesBasic = metadata.token_endpoint_auth_methods_supported?.includes("client_secret_basic") ?? true;
    const proof = secret && (auth ? auth === "basic" : takesBasic) ? oidc.ClientSecretBasic(secret) : undefined;
    const configuration = new oidc.Configuration(metadata, id, secret, proof);
    // The settings and discovery allow plain HTTP on loopback only.
    oidc.allowInsecureRequests(configuration);
    configuration[oidc.customFetch] = (url, init) => fetchTokens(url, init as RequestInit);
    return configuration;
  }
}
