import { hash } from "node:crypto";
import canonicalize from "canonicalize";

export function sha256(text: string): string {
  return hash("sha256", text, "base64url");
}

/** RFC 8785 text of parsed JSON, so that key order never changes a digest. */
export function canonicalJson(value: unknown): string {
  return canonicalize(value) ?? "null";
}

export function digestOf(value: unknown): string {
  return sha256(canonicalJson(value));
}

/** A 132-bit name for a tuple. Names go into indexes, where the host's own text could be long or hold a NUL. */
export function nameOf(...parts: (string | number | undefined)[]): string {
  return sha256(JSON.stringify(parts)).slice(0, 22);
}
