import { isRecord } from "../../core/model/json.ts";
import { nearestName } from "../../core/tools/nearest.ts";
import { isIssuedId } from "../auth/issuers.ts";
import type { Config } from "./file.ts";
import { type Path, suggest } from "./place.ts";
import { localPrincipal } from "./runtime-settings.ts";
import type { Sources } from "./sources.ts";

/** A name that the config refers to and does not define. */
export interface UnknownName {
  message: string;
  /** It resembles a known name, and no issuer or lookup could supply it. */
  isMisspelt: boolean;
}

/** Under these keys, "role" is an argument, header or variable of another system's. */
const foreignKeys = new Set(["set", "arguments", "headers", "env", "credentials", "variants", "lint", "people"]);

function* rolesNamed(value: unknown, path: Path): Generator<{ role: string; path: Path }> {
  if (!Array.isArray(value) && !isRecord(value)) return;
  for (const [key, member] of Object.entries(value)) {
    const names = key === "role" || key === "roles" ? [member].flat() : [];
    for (const role of names) if (typeof role === "string") yield { role, path: [...path, key] };
    if (!foreignKeys.has(key) || path.at(-1) === "tools") yield* rolesNamed(member, [...path, key]);
  }
}

function unknownRoles({ settings, place }: Config, { hooks }: Sources): UnknownName[] {
  const { auth, ...rules } = settings;
  const listed = Object.values(auth.principals).flatMap(({ roles = [] }) => roles);
  const held = new Set([...listed, settings.operatorRole ?? "operator"]);
  const isOpen = auth.issuers.length > 0 || auth.lookup !== undefined || hooks.principal !== undefined;
  // A channel's "self" stands for the requester.
  const named = [...rolesNamed(rules, [])].filter(({ role, path }) => !(role === "self" && path[0] === "notify"));
  return named.flatMap(({ role, path }) => {
    if (held.has(role)) return [];
    const meant = nearestName(role, held);
    const rival = nearestName(role, new Set(named.map((each) => each.role).filter((other) => other !== role)));
    // Roles that come with tokens can't be listed, so only a near miss is worth a word.
    if (isOpen && !meant && !rival) return [];
    const advice = (meant ?? rival) ? `Did you mean "${meant ?? rival}"?` : "Give it to someone, or correct it.";
    const message = place.at(...path).describe(`Nobody under auth.principals has the role "${role}". ${advice}`);
    return { message, isMisspelt: !isOpen && meant !== undefined };
  });
}

function unknownClients({ settings: { auth, mcp }, place }: Config): UnknownName[] {
  const hasIssuers = auth.issuers.length > 0;
  const known = auth.apiKeys.length > 0 || hasIssuers ? auth.apiKeys.map(({ name }) => name) : [localPrincipal];
  return mcp.elicitFrom.flatMap((name, index) => {
    const meant = nearestName(name, known);
    if (known.includes(name) || (hasIssuers && !meant)) return [];
    const message = place
      .at("mcp", "elicitFrom", index)
      .describe(`No API key is named "${name}". ${suggest(name, known)}`);
    return { message, isMisspelt: !hasIssuers && meant !== undefined };
  });
}

/** A key may have a principal that is listed nowhere, so a misspelt one would work, with no tenant and no roles. */
function unlistedKeyHolders({ settings: { auth }, place }: Config): UnknownName[] {
  return auth.apiKeys.flatMap(({ principal }, index) => {
    const meant = !Object.hasOwn(auth.principals, principal) && nearestName(principal, Object.keys(auth.principals));
    const problem = `"${principal}" is not under auth.principals. Did you mean "${meant}"?`;
    return meant
      ? { message: place.at("auth", "apiKeys", index, "principal").describe(problem), isMisspelt: false }
      : [];
  });
}

/** Someone who is listed under a wrong id would wait for cards that never come. */
function unknownChatPeople({ settings: { auth, chat }, place }: Config, { hooks }: Sources): UnknownName[] {
  if (auth.lookup || hooks.principal) return [];
  const known = [...Object.keys(auth.principals), ...auth.apiKeys.map(({ principal }) => principal), localPrincipal];
  return chat.flatMap(({ people }, index) =>
    Object.keys(people).flatMap((id) => {
      if (known.includes(id) || isIssuedId(id)) return [];
      const problem = `"${id}" is not under auth.principals, and gets no cards. ${suggest(id, known)}`;
      return {
        message: place.at("chat", index, "people", id).describe(problem),
        isMisspelt: nearestName(id, known) !== undefined,
      };
    }),
  );
}

/** A role that nobody holds leaves its calls waiting for nobody, and a client that doesn't exist is never asked. */
export function checkNamesInRules(config: Config, sources: Sources): UnknownName[] {
  return [
    ...unknownRoles(config, sources),
    ...unknownClients(config),
    ...unlistedKeyHolders(config),
    ...unknownChatPeople(config, sources),
  ];
}
