import { isRecord } from "../../core/model/json.ts";
import { isLocalized, type Localized } from "../../core/model/text/language.ts";
import { HttpProblem } from "../http/problem.ts";
import type { Caller } from "./caller.ts";
import type { Directory } from "./directory.ts";
import { homeIssuer, issuedId } from "./issuers.ts";
import { idFor, joinNames } from "./persons.ts";
import type { IssuerRules } from "./settings.ts";
import { remember } from "./stored-claims.ts";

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

function isLabel(value: unknown): value is string | number {
  return (typeof value === "string" && value !== "") || Number.isSafeInteger(value);
}

function tenantOf(issuer: IssuerRules, claims: Claims): string | undefined {
  if (!issuer.claims.tenant) return issuer.tenant;
  const tenant = claim(claims, issuer.claims.tenant);
  if (isLabel(tenant)) return `${tenant}`;
  throw new HttpProblem("UNAUTHENTICATED", `The token has no "${issuer.claims.tenant}" claim to name its tenant.`);
}

/** `sub` differs between one person's bearer and ID tokens under Okta and Entra. Their `uid` and `oid` do not. */
function subjectOf(issuer: IssuerRules, claims: Claims): string {
  const { subject: path } = issuer.claims;
  if (!path) return texts([claims.uid, claims.oid, claims.sub])[0] as string;
  const subject = claim(claims, path);
  if (isLabel(subject)) return `${subject}`;
  throw new HttpProblem("UNAUTHENTICATED", `The token has no "${path}" claim to name its user.`);
}

/** OpenID Connect gives a claim in another language as "name#zh-CN". */
function nameIn(claims: Claims, plain: string | undefined): Localized | undefined {
  const tagged = Object.entries(claims)
    .filter(([path]) => path.startsWith("name#"))
    .map(([path, text]) => ({ [path.slice("name#".length)]: text }))
    .filter(isLocalized);
  return tagged.length === 0 ? plain : Object.assign(plain ? { und: plain } : {}, ...tagged);
}

/** Records what a verified token says of its subject, and gives who that is. */
export async function acceptClaims(
  { store, rules }: Directory,
  issuer: IssuerRules,
  { claims, canApprove }: { claims: Claims; canApprove: boolean },
  now: number,
): Promise<Pick<Caller, "principal" | "signedInAt">> {
  if (typeof claims.sub !== "string" || claims.sub === "") {
    throw new HttpProblem("UNAUTHENTICATED", 'The token has no "sub" claim.');
  }
  const statedAt = (claims.iat as number) * 1000;
  // A token from the future would otherwise outrank every later one.
  if (statedAt > now + clockSkewMs) throw new HttpProblem("UNAUTHENTICATED", "The token was issued in the future.");
  const tenant = tenantOf(issuer, claims);
  const name = issuedId(issuer.issuer, claims.sub);
  const key = issuedId(homeIssuer(rules, issuer), subjectOf(issuer, claims));
  const person = await joinNames(store, { key, name, tenant });

  const labels = texts([claims.name, claims.preferred_username, claims.email]);
  const roles = claim(claims, issuer.claims.roles);
  const copied = Object.fromEntries(issuer.claims.attributes.map((path) => [path, claim(claims, path)]));
  const attributes = { name: nameIn(claims, labels[0]), ...copied };
  const principal = { id: person?.id ?? key, tenant, roles: texts(roles), attributes };
  const stated = { principal, statedAt, name, hasRoles: roles !== undefined, labels: canApprove ? labels : undefined };
  const newest = await remember(store, stated, now - rules.maxClaimAgeMs);
  if (newest.tenant !== tenant) {
    throw new HttpProblem("UNAUTHENTICATED", "A newer token for this user names another tenant. Sign in again.");
  }
  const signedInAt = typeof claims.auth_time === "number" ? claims.auth_time * 1000 : Number.NaN;
  // A sign-in in the future, such as one given in milliseconds, would count as recent for ever.
  return { principal: idFor(person, name), signedInAt: signedInAt <= now + clockSkewMs ? signedInAt : undefined };
}
