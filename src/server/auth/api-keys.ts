import { hash, randomBytes } from "node:crypto";
import { parseSettings } from "../http/settings.ts";
import type { Caller } from "./caller.ts";
import { type ApiKey, type AuthRules, apiKey } from "./settings.ts";

/** A key has 256 random bits, so a slow or salted hash would add nothing. */
function hashKey(key: string): string {
  return `sha256:${hash("sha256", key, "hex")}`;
}

/** A new key, and its entry for `auth.apiKeys`. The entry holds only a hash, so it can be kept with the config. */
export function createApiKey(fields: Omit<ApiKey, "hash">): { key: string; entry: ApiKey } {
  const key = `csk_${randomBytes(32).toString("base64url")}`;
  const entry = { ...fields, hash: hashKey(key) };
  parseSettings("key", apiKey, entry);
  return { key, entry };
}

export function keyChecker(keys: AuthRules["apiKeys"], now: () => number): (key: string) => Caller | undefined {
  const byHash = new Map(keys.map((key) => [key.hash, key]));
  return (presented) => {
    const key = byHash.get(hashKey(presented));
    if (!key || (key.expiresAt !== undefined && Date.parse(key.expiresAt) <= now())) return undefined;
    return { principal: key.principal, canApprove: key.canApprove, client: key.name };
  };
}
