import { hash, randomBytes } from "node:crypto";
import type { Caller } from "./caller.ts";
import type { AuthRules } from "./settings.ts";

/** A key has 256 random bits, so a slow or salted hash would add nothing. */
export function hashKey(key: string): string {
  return `sha256:${hash("sha256", key, "hex")}`;
}

export function createApiKey(): { key: string; hash: string } {
  const key = `csk_${randomBytes(32).toString("base64url")}`;
  return { key, hash: hashKey(key) };
}

export function keyChecker(keys: AuthRules["apiKeys"], now: () => number): (key: string) => Caller | undefined {
  const byHash = new Map(keys.map((key) => [key.hash, key]));
  return (presented) => {
    const key = byHash.get(hashKey(presented));
    if (!key || (key.expiresAt !== undefined && Date.parse(key.expiresAt) <= now())) return undefined;
    return { principal: key.principal, canApprove: key.canApprove, client: key.name };
  };
}
