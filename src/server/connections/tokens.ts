import { setTimeout as delay } from "node:timers/promises";
import type { TokenEndpointResponse } from "openid-client";
import type { Kernel } from "../../core/kernel.ts";
import { nameOf } from "../../core/model/digest.ts";
import { ownerOf, type Principal } from "../../core/model/principal.ts";
import { requestMs } from "./discovery.ts";
import { type ClientIdentity, OAuthFailure } from "./oauth-client.ts";
import { type Opened, SealedRecords } from "./sealed-records.ts";

export const connectionKind = "connection";

/** What may be shown of a connection. */
export interface ConnectionFacts {
  source: string;
  /** New each time that the user connects, so that a slow refresh can't overwrite a later connection. */
  grant: string;
  connectedAt: number;
  scopes: string[];
  /** A node is refreshing it. If that node dies, another takes over at this time. */
  refreshingUntil?: number;
}

/** Who issued the tokens, and to which client if the gateway registered itself. */
export interface Issuance {
  issuer: string;
  client?: ClientIdentity;
}

export interface Secrets extends Issuance {
  access: string;
  refresh?: string;
  refreshAt?: number;
  expiresAt?: number;
  /** When it was refreshed because the upstream had turned the one before away. */
  forcedAt?: number;
}

type Connection = Opened<ConnectionFacts, Secrets>;
/** Undefined means that the authorisation server is no longer the one that issued these. */
type Refresh = (secrets: Secrets & { refresh: string }) => Promise<(() => Promise<TokenEndpointResponse>) | undefined>;

/** Outlasts the request, so that two nodes never spend one refresh token. */
const leaseMs = requestMs + 4000;
const pollMs = 100;
const marginMs = 60_000;
const saveAttempts = 20;
/** Answers that say nothing about the user's grant. */
const passingAnswers = [
  "temporarily_unavailable",
  "server_error",
  "slow_down",
  "rate_limit_exceeded",
  "too_many_requests",
];

export function connectionId(source: string, principal: Principal): string {
  return nameOf(source, ownerOf(principal));
}

function endsGrant(error: unknown, { client }: Secrets): boolean {
  if (!(error instanceof OAuthFailure) || error.answer === undefined) return false;
  // A wrong secret in the config is the operator's to mend, and must not cost every user their connection.
  if (/client/.test(error.answer)) return client !== undefined;
  return !passingAnswers.includes(error.answer);
}

/** One source's tokens, for each user. However many nodes need a refresh, one of them makes it. */
export class Tokens {
  readonly #kernel: Kernel;
  readonly #source: string;
  readonly #records: SealedRecords<ConnectionFacts, Secrets>;
  readonly #prepareRefresh: Refresh;
  /** Labels the records that hold tokens, to find one without reading all. */
  readonly #label: string;

  constructor(kernel: Kernel, source: string, audience: string, prepareRefresh: Refresh) {
    this.#kernel = kernel;
    this.#source = source;
    this.#records = new SealedRecords(kernel, connectionKind, audience);
    this.#prepareRefresh = prepareRefresh;
    this.#label = nameOf(source, audience);
  }

  /** Whether it has a token that is good, or that may be refreshed. */
  async has(id: string): Promise<boolean> {
    const secrets = (await this.#records.read(id))?.secrets;
    return secrets !== undefined && (secrets.refresh !== undefined || !this.#hasPassed(secrets.expiresAt));
  }

  async someIds(limit: number): Promise<string[]> {
    return (await this.#kernel.store.findRecords({ kind: connectionKind, state: this.#label, limit })).map(
      ({ id }) => id,
    );
  }

  async save(principal: Principal, reply: TokenEndpointResponse, issuance: Issuance, asked: string[]): Promise<void> {
    const id = connectionId(this.#source, principal);
    const place = { id, owner: ownerOf(principal), tenant: principal.tenant, state: this.#label };
    const scopes = reply.scope?.split(/[ ,]+/).filter(Boolean) ?? asked;
    const facts = {
      source: this.#source,
      grant: this.#kernel.newId("con"),
      connectedAt: this.#kernel.clock.now(),
      scopes,
    };
    await this.#records.put(place, facts, { ...issuance, ...this.#secretsOf(reply) });
  }

  /** Gives what it held, for revoking. */
  async remove(id: string): Promise<Secrets | undefined> {
    for (;;) {
      const connection = await this.#records.read(id);
      if (!connection || (await this.#records.delete(connection))) return connection?.secrets;
    }
  }

  /**
   * Tokens that are good now, or undefined if the user must connect. `rejected` is an access token that the upstream
   * has turned away. It throws if a refresh is needed and can't be made just now.
   */
  async current(id: string, rejected?: string): Promise<Secrets | undefined> {
    for (;;) {
      const connection = await this.#records.read(id);
      const secrets = connection?.secrets;
      if (!connection || !secrets) return undefined;
      const isGood = secrets.access !== rejected && !this.#hasPassed(secrets.expiresAt);
      const isBusy = !this.#hasPassed(connection.facts.refreshingUntil ?? 0);
      if (isGood && (isBusy || !secrets.refresh || !this.#hasPassed(secrets.refreshAt))) return secrets;
      if (isBusy) {
        this.#kernel.closing.throwIfAborted();
        await delay(pollMs);
        continue;
      }
      try {
        const refreshed = await this.#kernel.track(this.#refresh(connection, secrets, secrets.access === rejected));
        if (refreshed) return refreshed;
      } catch (error) {
        if (isGood) return secrets;
        throw error;
      }
    }
  }

  /** Undefined means that the record has changed, and is to be read again. */
  async #refresh(connection: Connection, secrets: Secrets, isForced: boolean): Promise<Secrets | undefined> {
    const { record, facts } = connection;
    const { refresh } = secrets;
    // Discovery comes before the lease, which then has only one request to outlast.
    const send = refresh === undefined ? undefined : await this.#prepareRefresh({ ...secrets, refresh });
    if (!send) return void (await this.#settle(connection, secrets, undefined));
    const now = this.#kernel.clock.now();
    if (!(await this.#records.write(connection, record, { ...facts, refreshingUntil: now + leaseMs }, secrets)))
      return undefined;
    let reply: TokenEndpointResponse;
    try {
      reply = await send();
    } catch (error) {
      const hasEnded = endsGrant(error, secrets);
      await this.#settle(connection, secrets, hasEnded ? undefined : secrets);
      if (hasEnded) return undefined;
      throw error;
    }
    const fresh = this.#secretsOf(reply);
    const next = { ...secrets, ...fresh, refresh: fresh.refresh ?? refresh, forcedAt: isForced ? now : undefined };
    return (await this.#settle(connection, secrets, next)) ? next : undefined;
  }

  /** Ends a refresh that began from `old`, unless the connection has been removed, replaced or refreshed since. */
  async #settle(began: Connection, old: Secrets, next: Secrets | undefined): Promise<boolean> {
    for (let failures = 0; ; ) {
      try {
        const now = await this.#records.read(began.record.id);
        const isSame = now?.secrets ? now.secrets.access === old.access : next !== undefined && next !== old;
        if (!now || now.facts.grant !== began.facts.grant || !isSame) return false;
        const place = { ...now.record, state: next ? this.#label : undefined };
        if (await this.#records.write(now, place, { ...now.facts, refreshingUntil: undefined }, next)) return true;
      } catch (error) {
        // The old refresh token may be spent, so the new one is worth a wait for the store.
        if (++failures === saveAttempts) throw error;
        await delay(2 * pollMs);
      }
    }
  }

  #secretsOf({ access_token, refresh_token, expires_in }: TokenEndpointResponse): Omit<Secrets, keyof Issuance> {
    const lifeMs = expires_in ? expires_in * 1000 : undefined;
    const expiresAt = lifeMs && this.#kernel.clock.now() + lifeMs;
    const refreshAt = lifeMs && expiresAt && expiresAt - Math.min(marginMs, lifeMs / 2);
    return { access: access_token, refresh: refresh_token, expiresAt, refreshAt };
  }

  #hasPassed(time: number | undefined): boolean {
    return time !== undefined && this.#kernel.clock.now() >= time;
  }
}
