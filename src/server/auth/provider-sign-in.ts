import { createHash } from "node:crypto";
import { EncryptJWT, jwtDecrypt } from "jose";
import type { Configuration } from "openid-client";
import type { Kernel } from "../../core/kernel.ts";
import { statedClaims } from "./bearer-tokens.ts";
import { acceptClaims } from "./claims.ts";
import type { Directory } from "./directory.ts";
import { metadataOf } from "./issuer-metadata.ts";
import type { IssuerRules } from "./settings.ts";
import type { Ticket } from "./tickets.ts";

/** What the browser keeps, sealed, while it is away at the provider. Nothing is stored for a stranger. */
type Departure = { issuer: string; state: string; nonce: string; verifier: string; maxAge: number; next: string };

export const departureLifeMs = 10 * 60_000;

/** Console sign-in by OpenID Connect: the authorisation code flow, with PKCE, state and nonce. */
export class ProviderSignIn {
  readonly label: string;
  readonly #kernel: Kernel;
  readonly #directory: Directory;
  readonly #rules: IssuerRules;
  readonly #client: NonNullable<IssuerRules["signIn"]>;
  readonly #metadata: ReturnType<typeof metadataOf>;

  constructor(kernel: Kernel, directory: Directory, rules: IssuerRules, client: NonNullable<IssuerRules["signIn"]>) {
    this.label = client.label ?? new URL(rules.issuer).host;
    this.#kernel = kernel;
    this.#directory = directory;
    this.#rules = rules;
    this.#client = client;
    this.#metadata = metadataOf(rules.issuer);
  }

  async #configuration(): Promise<Configuration> {
    const [oidc, metadata] = await Promise.all([import("openid-client"), this.#metadata()]);
    const { clientId, clientSecret } = this.#client;
    const basic = metadata.token_endpoint_auth_methods_supported?.includes("client_secret_basic") ?? true;
    const proof = clientSecret && basic ? oidc.ClientSecretBasic(clientSecret) : undefined;
    const configuration = new oidc.Configuration(metadata, clientId, clientSecret, proof);
    // The settings allow plain HTTP on loopback only.
    if (this.#rules.issuer.startsWith("http:")) oidc.allowInsecureRequests(configuration);
    oidc.enableNonRepudiationChecks(configuration);
    return configuration;
  }

  async depart(callbackUrl: string, next: string, fresh: boolean): Promise<{ url: string; sealed: string }> {
    const oidc = await import("openid-client");
    const departure: Departure = {
      issuer: this.#rules.issuer,
      state: oidc.randomState(),
      nonce: oidc.randomNonce(),
      verifier: oidc.randomPKCECodeVerifier(),
      // Asking for a maximum age is what makes a provider say when the person signed in.
      maxAge: fresh ? 60 : Math.ceil(this.#directory.rules.sessionMs / 1000),
      next,
    };
    const url = oidc.buildAuthorizationUrl(await this.#configuration(), {
      redirect_uri: callbackUrl,
      scope: [...new Set(["openid", ...this.#client.scopes])].join(" "),
      state: departure.state,
      nonce: departure.nonce,
      code_challenge: await oidc.calculatePKCECodeChallenge(departure.verifier),
      code_challenge_method: "S256",
      max_age: `${departure.maxAge}`,
      ...(fresh && { prompt: "login" }),
    });
    const sealed = await new EncryptJWT(departure)
      .setProtectedHeader({ alg: "dir", enc: "A256GCM" })
      .setExpirationTime(new Date(Date.now() + departureLifeMs))
      .encrypt(sealingKey(this.#kernel));
    return { url: url.href, sealed };
  }

  /** `url` is the callback's, with the provider's answer in its query. */
  static async arrive(
    providers: readonly ProviderSignIn[],
    url: URL,
    sealed: string | undefined,
  ): Promise<{ who: Omit<Ticket, "expiresAt">; next: string }> {
    if (!sealed || !providers[0]) throw new Error("This browser did not begin a sign-in, or took too long.");
    const kernel = providers[0].#kernel;
    const { payload: departure } = await jwtDecrypt<Departure>(sealed, sealingKey(kernel));
    const provider = providers.find((each) => each.#rules.issuer === departure.issuer);
    if (!provider) throw new Error("The provider is no longer configured.");

    const oidc = await import("openid-client");
    const configuration = await provider.#configuration();
    const tokens = await oidc
      .authorizationCodeGrant(configuration, url, {
        pkceCodeVerifier: departure.verifier,
        expectedState: departure.state,
        expectedNonce: departure.nonce,
      })
      .catch((error) => {
        // The library's own message leaves out the provider's reason.
        const said = error instanceof oidc.WWWAuthenticateChallengeError ? error.cause[0]?.parameters : error;
        throw said?.error ? new Error(`The provider answered ${said.error}: ${said.error_description ?? ""}`) : error;
      });
    const claims = tokens.claims() as NonNullable<ReturnType<typeof tokens.claims>>;
    // Many providers put names and roles in UserInfo alone.
    const profile = configuration.serverMetadata().userinfo_endpoint
      ? await oidc.fetchUserInfo(configuration, tokens.access_token, claims.sub)
      : {};
    // Keycloak puts roles in the access token alone. It came in the same answer as the verified ID token.
    const access = statedClaims(tokens.access_token);
    const all = { ...(access.iss === claims.iss && access), ...profile, ...claims };
    const who = await acceptClaims(
      provider.#directory,
      provider.#rules,
      { claims: all, canApprove: true },
      kernel.clock.now(),
    );
    return { who: { ...who, issuer: departure.issuer }, next: departure.next };
  }
}

function sealingKey(kernel: Kernel): Uint8Array {
  return createHash("sha256").update(`countersign sign-in\n${kernel.secrets()[0]}`).digest();
}
