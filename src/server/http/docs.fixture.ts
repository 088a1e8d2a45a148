import { readFileSync } from "node:fs";

export const pageOf = (name) => readFileSync(new URL(`../../../docs/${name}.md`, import.meta.url), "utf8");
export const manual = pageOf("http-api");

export function blocksIn(language, page = manual) {
  return [...page.matchAll(/^```(\w+)\r?\n(.*?)^```/gms)]
    .filter((match) => match[1] === language)
    .map((match) => match[2]);
}
