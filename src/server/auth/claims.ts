import { isRecord } from "../../core/model/json.ts";
import { HttpProblem } from "../http/problem.ts";
import type { Caller } from "./caller.ts";
import { type Directory, issuedId } from "./directory.ts";
import type { IssuerRules } from "./settings.ts";

type Claims = Record<string, unknown>;

const clockSkewMs = 60_000;

/** A claim's own name may hold dots, as "https://example.com/roles" does, so it is tried whole first. */
function claim(claims: Claims, path: string): unknown {
  if (Object.hasOwn(claims, path)) return claims[path];
  return path
    .split(".")
    .reduce<unknown>((value, key) => (isRecord(value) && Object.hasOwn(value, key) ? value[key] : undefined), claims);
}

export function texts(value: unknown): string[] {
  return [value].flat().filter((each): each is string => typeof each === "string" && each !== "");
}

function tenantOf(issuer: IssuerRules, claims: Claims): string | undefined {
  if (!issuer.claims.tenant) return issuer.tenant;
  const tenant = claim(claims, issuer.claims.tenant);
  if ((typeof tenant === "string" && tenant !== "") || Number.isSafeInteger(tenant)) return `${tenant}`;
  throw new HttpProblem("UNAUTHENTICATED", `The token has no "${issuer.claims.tenant}" claim to name its tenant.`);
}

/** Records what a verified token says of its subject, and gives who that is. */
export async function acceptClaims(
  directory: Directory,
  issuer: IssuerRules,
  claims: Claims,
  now: number,
): Promise<Pick<Caller, "principal" | "signedInAt">> {
  if (typeof claims.sub !== "string" || claims.sub === "") {
    throw new HttpProblem("UNAUTHENTICATED", 'The token has no "sub" claim.');
  }
  const id = issuedId(issuer.issuer, claims.sub);
  const tenant = tenantOf(issuer, claims);
  const [name] = texts([claims.name, claims.preferred_username, claims.email]);
  const copied = Object.fromEntries(issuer.claims.attributes.map((path) => [path, claim(claims, path)]));
  const stated = { id, tenant, roles: texts(claim(claims, issuer.claims.roles)), attributes: { name, ...copied } };
  const issuedAt = (claims.iat as number) * 1000;
  // A token from the future would otherwise outrank every later one.
  if (issuedAt > now + clockSkewMs) throw new HttpProblem("UNAUTHENTICATED", "The token was issued in the future.");
  const newest = await directory.remember(stated, issuedAt);
  if (newest.tenant !== tenant) {
    throw new HttpProblem("UNAUTHENTICATED", "A newer token for this user names another tenant. Sign in again.");
  }
  const signedInAt = typeof claims.auth_time === "number" ? claims.auth_time * 1000 : Number.NaN;
  // A sign-in in the future, such as one given in milliseconds, would count as recent for ever.
  return { principal: id, signedInAt: signedInAt <= now + clockSkewMs ? signedInAt : undefined };
}
