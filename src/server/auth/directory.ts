import type { Awaitable } from "../../core/model/json.ts";
import type { Principal } from "../../core/model/principal.ts";
import type { Store } from "../../core/model/store.ts";
import { parseSettings } from "../http/settings.ts";
import { issuerOf } from "./issuers.ts";
import { type Person, personNamed } from "./persons.ts";
import { type AuthRules, type AuthSettings, authSettings, type IssuerRules, profileSchema } from "./settings.ts";
import { claimsOf, type StoredClaims, unjoinedClaims } from "./stored-claims.ts";

/** Knows the principals behind API keys and tokens. */
export interface Directory {
  /** For `createRuntime({ principal })`. It throws, so that execution waits, while someone's claims are too old. */
  readonly principal: (id: string) => Promise<Principal | undefined>;
  /** Whether any key or issuer is configured. */
  readonly authenticates: boolean;
  /** @internal */
  readonly rules: AuthRules;
  /** @internal */
  readonly store: Store;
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

const lookupAnswer = profileSchema.strip();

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

  async function rightsOf(
    id: string,
    names: string[],
    claims: StoredClaims | undefined,
  ): Promise<Principal | undefined> {
    const issuer = issuerOf(rules, id);
    const entry = names.map((name) => listed.get(name)).find(Boolean);
    if (entry || lookup || rules.lookup) {
      const present = entry ? { ...entry, id } : await (lookup ? lookup(id) : askService(rules, id));
      if (!present || !(issuer || claims)) return present ?? undefined;
      // A lookup that knows only roles must not lift its people out of their tenant, even once their issuer is removed.
      const tenant = issuer?.tenant ?? present.tenant ?? claims?.principal.tenant;
      if (issuer) checkTenant(issuer, id, tenant);
      return { ...present, tenant, attributes: { name: claims?.principal.attributes?.name, ...present.attributes } };
    }
    if (!issuer) return keyHolders.has(id) ? { id } : undefined;
    if (!claims) return undefined;
    if (now() - claims.statedAt > rules.maxClaimAgeMs) {
      throw new StaleClaimsError(`The roles stored for ${id} are too old. They must sign in again.`);
    }
    checkTenant(issuer, id, claims.principal.tenant);
    return { ...claims.principal, id };
  }

  async function aliasesOf(
    id: string,
    person: Person | undefined,
    claims: StoredClaims | undefined,
  ): Promise<string[]> {
    const aliases = [...(person?.names ?? [])];
    for (const namesake of claims?.namesakes ?? []) if (await unjoinedClaims(store, namesake)) aliases.push(namesake);
    return aliases.filter((alias) => alias !== id);
  }

  async function principal(id: string): Promise<Principal | undefined> {
    if (!id.includes("#")) return rightsOf(id, [id], undefined);
    const person = await personNamed(store, id);
    const claims = await claimsOf(store, person?.id ?? id);
    const found = await rightsOf(id, [id, ...(person?.names ?? [])], claims);
    const aliases = await aliasesOf(id, person, claims);
    return found && aliases.length > 0 ? { ...found, aliases } : found;
  }

  return { principal, store, rules, authenticates: rules.apiKeys.length + rules.issuers.length > 0 };
}
