import { readFileSync } from "node:fs";

export const manual = readFileSync(new URL("../../../docs/http-api.md", import.meta.url), "utf8");

export function blocksIn(language) {
  return [...manual.matchAll(/^```(\w+)\r?\n(.*?)^```/gms)]
    .filter((match) => match[1] === language)
    .map((match) => match[2]);
}
