import type { Kernel } from "../../core/kernel.ts";
import { digestOf, nameOf, sha256 } from "../../core/model/digest.ts";
import { type Refusal, refuse } from "../../core/model/errors.ts";
import { ownerOf, type Principal } from "../../core/model/principal.ts";
import type { Caller } from "../../sources/remote/caller.ts";
import { type Authority, discover } from "./discovery.ts";
import { type ClientIdentity, type Departure, OAuthClient, type OAuthFailure } from "./oauth-client.ts";
import { SealedRecords } from "./sealed-records.ts";
import type { OAuthSettings } from "./settings.ts";
import { connectionId, type Issuance, Tokens } from "./tokens.ts";

/** What a connector needs of the running server. Sources are opened before there is one. */
export interface ConnectionHost {
  running?: { kernel: Kernel; consoleUrl(): string };
}

type Attempts = SealedRecords<{ expiresAt: number }, Departure & Issuance>;

const attemptLifeMs = 10 * 60_000;
const discoveryLifeMs = 60 * 60_000;
/** A token that is turned away this soon after a refresh for the same reason won't be mended by another. */
const forcedRefreshGapMs = 30_000;
const listingRefreshGapMs = 10 * 60_000;
const mostRemembered = 1000;
const listingCandidates = 5;

/** Signs each user in to one source as themselves, by OAuth. */
export class Connector {
  readonly source: string;
  readonly label: string;
  readonly #settings: OAuthSettings;
  readonly #mcpUrl: string | undefined;
  readonly #audience: string;
  readonly #host: ConnectionHost;
  readonly #sent = new WeakMap<Caller, string>();
  /** The last token that was sent for each connection. */
  readonly #recent = new Map<string, string>();
  #discovered: { authority: Promise<Authority>; at: number } | undefined;

  constructor(
    source: string,
    settings: OAuthSettings,
    upstream: { address: string; isMcp: boolean },
    host: ConnectionHost,
  ) {
    this.source = source;
    this.label = settings.label ?? source;
    this.#settings = settings;
    this.#mcpUrl = upstream.isMcp ? upstream.address : undefined;
    this.#host = host;
    const { clientId, resource, scopes, issuer, tokenUrl } = settings;
    const address = upstream.address.replace(/[?#].*/, "");
    this.#audience = digestOf({ address, clientId, resource, issuer, tokenUrl, scopes: scopes?.toSorted() });
  }

  /** Tokens that this process has sent, to be removed from whatever the upstream says outside a call. */
  get recentTokens(): string[] {
    return [...this.#recent.values()];
  }

  /** It names the user, and holds no secret: it is of use only in a browser where that user is signed in. */
  linkFor(principal: Principal): string {
    return `${this.#base}?for=${ownerOf(principal)}`;
  }

  /** Where the authorisation server sends users back. Each source has its own, so that answers can't be mixed up. */
  get redirectUri(): string {
    return `${this.#base}/callback`;
  }

  async isConnected(principal: Principal): Promise<boolean> {
    return this.#tokens.has(connectionId(this.source, principal));
  }

  /** As a tool's `check`, it spares people from approving a call that can't be sent. */
  refuseUnconnected = async ({ principal }: { principal: Principal }): Promise<Refusal | undefined> =>
    !this.#host.running || (await this.isConnected(principal)) ? undefined : this.#mustConnect(principal);

  /** Throws a refusal if there is none to be had. */
  async tokenFor(principal: Principal): Promise<string> {
    const token = await this.#token(connectionId(this.source, principal));
    if (token === undefined) throw this.#mustConnect(principal);
    return token;
  }

  authenticate = async (caller: Caller): Promise<Record<string, string>> => {
    const token = await this.tokenFor(caller.principal);
    this.#sent.set(caller, token);
    // The attempt's credentials are removed from its result, and this token may be newer than they are.
    if (caller.credentials) Object.assign(caller.credentials, { [`oauth:${sha256(token)}`]: token });
    return { authorization: `Bearer ${token}` };
  };

  /** The upstream answered 401, so nothing happened. The refusal has the runtime try again with a new token. */
  onUnauthorized = async (caller: Caller): Promise<never> => {
    const { principal } = caller;
    const id = connectionId(this.source, principal);
    const rejected = this.#sent.get(caller);
    if (await this.#wasForced(id, rejected, forcedRefreshGapMs)) {
      const message = `${this.label} does not accept this user's account for this request (HTTP 401).`;
      throw refuse("FORBIDDEN", `${message} They can connect another at ${this.linkFor(principal)}`);
    }
    if ((await this.#token(id, rejected)) === undefined) throw this.#mustConnect(principal);
    throw refuse("FORBIDDEN", `${this.label} turned the user's token away, and it has been renewed.`, {
      retryable: true,
    });
  };

  /**
   * Some users' tokens, with which to list a protected MCP server's tools. They are used for nothing else. Asking for
   * the next says that the server turned the last away, so each is followed by its renewal.
   */
  async *listingTokens(): AsyncGenerator<Record<string, string>, undefined> {
    for (const id of this.#host.running ? await this.#tokens.someIds(listingCandidates) : []) {
      const token = await this.#token(id).catch(() => undefined);
      if (token === undefined) continue;
      yield { authorization: `Bearer ${token}` };
      if (await this.#wasForced(id, token, listingRefreshGapMs)) continue;
      const renewed = await this.#token(id, token).catch(() => undefined);
      if (renewed !== undefined) yield { authorization: `Bearer ${renewed}` };
    }
  }

  listingSecrets = async (): Promise<Record<string, string> | undefined> => (await this.listingTokens().next()).value;

  /** Throws if users could not connect as things stand. */
  async verify(): Promise<void> {
    const { metadata } = await this.#authority();
    if (this.#settings.clientId || metadata.registration_endpoint) return;
    throw new Error(`${metadata.issuer} does not let clients register themselves. Give "clientId".`);
  }

  /** Gives the address to send the user's browser to. A user has one attempt at a time for each source. */
  async begin(principal: Principal): Promise<string> {
    const authority = await this.#authority();
    const client = this.#settings.clientId ? undefined : await this.#registration(authority);
    const { url, departure } = await this.#client(authority, client).depart(
      this.redirectUri,
      this.#settings.parameters,
    );
    const place = { id: connectionId(this.source, principal), owner: ownerOf(principal), tenant: principal.tenant };
    const expiresAt = this.#running.kernel.clock.now() + attemptLifeMs;
    await this.#attempts.put(place, { expiresAt }, { ...departure, issuer: authority.metadata.issuer, client });
    return url;
  }

  /** `query` is the callback's. Resolves false unless this very user began that attempt, lately, and it is unused. */
  async finish(principal: Principal, query: URLSearchParams): Promise<boolean> {
    const attempt = await this.#attempts.read(connectionId(this.source, principal));
    const departure = attempt?.secrets;
    if (!attempt || !departure || sha256(departure.state) !== sha256(query.get("state") ?? "")) return false;
    if (!(await this.#attempts.delete(attempt)) || attempt.facts.expiresAt <= this.#running.kernel.clock.now())
      return false;
    const authority = await this.#authority();
    const { issuer, client } = departure;
    if (issuer !== authority.metadata.issuer) return false;
    const reply = await this.#client(authority, client).arrive(departure, query);
    await this.#tokens.save(principal, reply, { issuer, client }, authority.scopes);
    return true;
  }

  /** Forgets the tokens, and then asks the authorisation server to revoke them. */
  async disconnect(principal: Principal, onUnrevoked: (error: unknown) => void): Promise<void> {
    const secrets = await this.#tokens.remove(connectionId(this.source, principal));
    if (!secrets) return;
    try {
      await (await this.#clientOf(secrets))?.revoke(secrets.refresh ?? secrets.access);
    } catch (error) {
      onUnrevoked(error);
    }
  }

  get #running(): NonNullable<ConnectionHost["running"]> {
    if (this.#host.running) return this.#host.running;
    throw refuse("UNAVAILABLE", `${this.label} needs each user's own account, which only a running gateway has.`, {
      retryable: false,
    });
  }

  get #base(): string {
    return `${this.#running.consoleUrl()}/auth/connect/${encodeURIComponent(this.source)}`;
  }

  get #attempts(): Attempts {
    return new SealedRecords(this.#running.kernel, "connection-attempt", this.#audience);
  }

  get #tokens(): Tokens {
    return new Tokens(this.#running.kernel, this.source, this.#audience, async (secrets) => {
      const client = await this.#clientOf(secrets);
      const fail = async (error: OAuthFailure): Promise<never> => {
        if (error.answer === "invalid_client") await this.#forgetRegistration(secrets);
        throw error;
      };
      return client && (() => client.refresh(secrets.refresh).catch(fail));
    });
  }

  #mustConnect(principal: Principal): Refusal {
    const url = this.linkFor(principal);
    const message = `The user must connect their own ${this.label} account first. Give them this link to open: ${url}`;
    return refuse("FORBIDDEN", message, { retryable: true, connect: { source: this.source, url } });
  }

  /** Whether this token came lately, from a refresh that was made because the one before it was turned away. */
  async #wasForced(id: string, token: string | undefined, withinMs: number): Promise<boolean> {
    const { access, forcedAt = 0 } = (await this.#tokens.current(id).catch(() => undefined)) ?? {};
    return access !== undefined && access === token && this.#running.kernel.clock.now() < forcedAt + withinMs;
  }

  async #token(id: string, rejected?: string): Promise<string | undefined> {
    const secrets = await this.#tokens.current(id, rejected).catch((cause: unknown) => {
      throw refuse("UNAVAILABLE", `The user's ${this.label} sign-in can't be renewed just now.`, { cause });
    });
    this.#recent.delete(id);
    if (this.#recent.size >= mostRemembered) this.#recent.delete(this.#recent.keys().next().value as string);
    if (secrets) this.#recent.set(id, secrets.access);
    return secrets?.access;
  }

  /** Found at first use, so that a server that is down can't stop a start. */
  #authority(): Promise<Authority> {
    if (!this.#discovered || Date.now() - this.#discovered.at > discoveryLifeMs) {
      const authority = discover(this.#settings, this.#mcpUrl);
      this.#discovered = { authority, at: Date.now() };
      authority.catch(() => (this.#discovered = undefined));
    }
    return this.#discovered.authority;
  }

  #client(authority: Authority, registered: ClientIdentity | undefined): OAuthClient {
    const { clientId = "", clientSecret, clientAuth } = this.#settings;
    return new OAuthClient(authority, registered ?? { id: clientId, secret: clientSecret, auth: clientAuth });
  }

  /** None if the upstream now names another authorisation server, which must not be given the old one's tokens. */
  async #clientOf({ issuer, client }: Issuance): Promise<OAuthClient | undefined> {
    const authority = await this.#authority();
    return authority.metadata.issuer === issuer ? this.#client(authority, client) : undefined;
  }

  get #registrations(): SealedRecords<{ expiresAt?: number }, ClientIdentity> {
    return new SealedRecords(this.#running.kernel, "oauth-client", this.#audience);
  }

  /** Servers clear out clients that registered themselves. Without this, nobody could connect again. */
  async #forgetRegistration({ issuer, client }: Issuance): Promise<void> {
    const known = await this.#registrations.read(nameOf(issuer, this.redirectUri));
    if (known && client && known.secrets?.id === client.id) await this.#registrations.delete(known);
  }

  /** Made once, and shared by every node. */
  async #registration(authority: Authority): Promise<ClientIdentity> {
    const { kernel } = this.#running;
    const clients = this.#registrations;
    const id = nameOf(authority.metadata.issuer, this.redirectUri);
    const known = await clients.read(id);
    if (known?.secrets && kernel.clock.now() < (known.facts.expiresAt ?? Number.POSITIVE_INFINITY))
      return known.secrets;
    const { expiresAt, ...client } = await OAuthClient.register(authority, this.redirectUri);
    await clients.write(known, { id }, { expiresAt }, client);
    return client;
  }
}
