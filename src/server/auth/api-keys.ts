import { hash, randomBytes } from "node:crypto";
import { HttpProblem } from "../http/problem.ts";
import { parseSettings } from "../http/settings.ts";
import type { Directory } from "./directory.ts";
import { type ApiKey, type AuthRules, apiKey } from "./settings.ts";
import { revocationChecker } from "./stored-keys.ts";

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

/** The checker gives nothing for a key that is not listed or has expired, and throws for one that was revoked. */
export function keyChecker(
  { rules, store }: Directory,
  now: () => number,
): (key: string) => Promise<AuthRules["apiKeys"][number] | undefined> {
  const byHash = new Map(rules.apiKeys.map((key) => [key.hash, key]));
  const isRevoked = revocationChecker(store);
  return async (presented) => {
    const key = byHash.get(hashKey(presented));
    if (!key || (key.expiresAt !== undefined && Date.parse(key.expiresAt) <= now())) return undefined;
    if (await isRevoked(key)) throw new HttpProblem("UNAUTHENTICATED", "The API key has been revoked.");
    return key;
  };
}
