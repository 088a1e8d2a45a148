import { digestOf } from "../../core/model/digest.ts";
import { isRecord } from "../../core/model/json.ts";
import type { Settings } from "./settings.ts";
import type { Sources } from "./sources.ts";

/** A revision is shown to requesters, so it must not let anyone test a guess at a password. */
const mayHoldSecrets = new Set([
  "secret",
  "clientSecret",
  "appSecret",
  "botToken",
  "appToken",
  "headers",
  "env",
  "credentials",
  "url",
  "args",
]);

function withoutSecrets(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withoutSecrets);
  if (!isRecord(value)) return value;
  const kept = Object.entries(value).filter(([key, member]) => member !== undefined && !mayHoldSecrets.has(key));
  // Under `tools`, those words are the names of tools and arguments.
  return Object.fromEntries(kept.map(([key, member]) => [key, key === "tools" ? member : withoutSecrets(member)]));
}

/** Names a set of rules. Nodes with the same rules give the same name, whatever their ports, folders and comments. */
export function revisionOf({ store: _store, server: _server, ...rules }: Settings, { files }: Sources): string {
  const contents = [...files.values()].map(({ digest }) => digest).sort();
  return digestOf([JSON.parse(JSON.stringify(withoutSecrets(rules))), contents]).slice(0, 12);
}
