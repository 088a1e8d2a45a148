import { nameOf } from "../../core/model/digest.ts";
import type { Awaitable } from "../../core/model/json.ts";
import { ownerOf, type Principal } from "../../core/model/principal.ts";
import type { Store } from "../../core/model/store.ts";
import { parseSettings } from "../http/settings.ts";
import { type AuthRules, type AuthSettings, authSettings, type IssuerRules, profileSchema } from "./settings.ts";

/** Knows the principals behind API keys and tokens. */
export interface Directory {
  /** For `createRuntime({ principal })`. It throws, so that execution waits, while someone's claims are too old. */
  readonly principal: (id: string) => Promise<Principal | undefined>;
  /** Whether any key or issuer is configured. */
  readonly authenticates: boolean;
  /** @internal */
  readonly rules: AuthRules;
  /** @internal Keeps the newest claims that an issuer has stated, and resolves to those. */
  remember(principal: Principal, statedAt: number): Promise<Principal>;
}

export interface DirectoryOptions {
  /** The runtime's own store. */
  store: Store;
  auth?: AuthSettings;
  /** The host's own record of who holds which roles. It takes the place of stored claims. */
  lookup?: (id: string) => Awaitable<Principal | null | undefined>;
  now?: () => number;
}

export class StaleClaimsError extends Error {
  override readonly name = "StaleClaimsError";
}

interface Claims {
  principal: Principal;
  statedAt: number;
}

const claimsKind = "claims";
const lookupAnswer = profileSchema.strip();

/** An issuer is a URL with no fragment, so two issuers can't give the same id. */
export function issuedId(issuer: string, subject: string): string {
  return `${issuer}#${subject}`;
}

function issuerOf({ issuers }: AuthRules, id: string): IssuerRules | undefined {
  return issuers.find(({ issuer }) => id.startsWith(issuedId(issuer, "")));
}

/** An operator in no tenant administers the whole server, so a tenant that is missing or out of date can't pass. */
function checkTenant(issuer: IssuerRules, id: string, tenant: string | undefined): void {
  if (issuer.tenant ? tenant !== issuer.tenant : issuer.claims.tenant && !tenant) {
    throw new StaleClaimsError(`No token has named the present tenant of ${id}. They must sign in again.`);
  }
}

function principalFrom(id: string, { name, attributes, ...rest }: AuthRules["principals"][string]): Principal {
  return { id, ...rest, attributes: { ...attributes, ...(name && { name }) } };
}

async function askService(rules: AuthRules, id: string): Promise<Principal | undefined> {
  const { url, headers, timeoutMs } = rules.lookup as NonNullable<AuthRules["lookup"]>;
  const address = new URL(url);
  address.searchParams.set("id", id);
  const issuer = issuerOf(rules, id);
  if (issuer) {
    address.searchParams.set("issuer", issuer.issuer);
    address.searchParams.set("subject", id.slice(issuer.issuer.length + 1));
  }
  const response = await fetch(address, { headers, redirect: "error", signal: AbortSignal.timeout(timeoutMs) });
  const text = await response.text();
  if (response.status === 404) return undefined;
  if (!response.ok) throw new Error(`The role lookup answered ${response.status}.`);
  return principalFrom(id, lookupAnswer.parse(JSON.parse(text)));
}

export function createDirectory({ store, auth = {}, lookup, now = Date.now }: DirectoryOptions): Directory {
  const rules = parseSettings("auth", authSettings, auth);
  const listed = new Map(Object.entries(rules.principals).map(([id, entry]) => [id, principalFrom(id, entry)]));
  const keyHolders = new Set(rules.apiKeys.map((key) => key.principal));

  async function principal(id: string): Promise<Principal | undefined> {
    const issuer = issuerOf(rules, id);
    // When an issuer is taken out of the config, its stored claims still keep its people in their tenant.
    const claims = id.includes("#") ? (await store.record<Claims>(claimsKind, nameOf(id)))?.body : undefined;
    if (listed.has(id) || lookup || rules.lookup) {
      const present = listed.get(id) ?? (await (lookup ? lookup(id) : askService(rules, id)));
      if (!present || !(issuer || claims)) return present ?? undefined;
      // A lookup that knows only roles must not lift its people out of their tenant.
      const tenant = issuer?.tenant ?? present.tenant ?? claims?.principal.tenant;
      if (issuer) checkTenant(issuer, id, tenant);
      return { ...present, tenant, attributes: { name: claims?.principal.attributes?.name, ...present.attributes } };
    }
    if (!issuer) return keyHolders.has(id) ? { id } : undefined;
    if (claims && now() - claims.statedAt > rules.maxClaimAgeMs) {
      throw new StaleClaimsError(`The roles stored for ${id} are too old. They must sign in again.`);
    }
    if (claims) checkTenant(issuer, id, claims.principal.tenant);
    return claims?.principal;
  }

  async function remember(stated: Principal, statedAt: number): Promise<Principal> {
    const id = nameOf(stated.id);
    for (;;) {
      const stored = await store.record<Claims>(claimsKind, id);
      // An older token never brings back a role that a newer one has lost. Within one second, the later use wins.
      if (stored && stored.body.statedAt > statedAt) return stored.body.principal;
      const body = { principal: stated, statedAt };
      if (JSON.stringify(stored?.body) === JSON.stringify(body)) return stated;
      const version = (stored?.version ?? 0) + 1;
      const record = { kind: claimsKind, id, version, owner: ownerOf(stated), body };
      if (await store.commit([{ type: "record", record }])) return stated;
    }
  }

  return { principal, remember, rules, authenticates: rules.apiKeys.length + rules.issuers.length > 0 };
}
