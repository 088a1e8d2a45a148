import { type Refusal, refuse } from "../../core/model/errors.ts";
import { isRecord } from "../../core/model/json.ts";
import { unquoteMarkedNumbers } from "../../core/tools/exact-json.ts";

/** OpenAPI's way to say how a list or an object is written as text. */
export interface Styled {
  style: string;
  explode: boolean;
}

export type Pair = [name: string, value: string];
type Encode = (text: string) => string;

const delimiters: Record<string, string> = { spaceDelimited: " ", pipeDelimited: "|", tabDelimited: "\t" };
const collections: Record<string, string> = {
  csv: "form",
  ssv: "spaceDelimited",
  pipes: "pipeDelimited",
  tsv: "tabDelimited",
};

/** For Swagger's `collectionFormat`. */
export function styleOfCollection(format: unknown): Styled | undefined {
  const style = collections[String(format)];
  return style === undefined ? undefined : { style, explode: false };
}

/** Values here may have had their long numbers marked, to be written bare. */
export function jsonOf(value: unknown): string {
  return unquoteMarkedNumbers(JSON.stringify(value));
}

export function textOf(value: unknown): string {
  if (typeof value !== "string") return jsonOf(value);
  const json = jsonOf(value);
  return json.startsWith('"') ? value : json;
}

function delimiterOf({ style }: Styled): string {
  return delimiters[style] ?? ",";
}

/** A value as one text. A comma between members stays as it is, so that it differs from an escaped one inside them. */
export function joined(value: unknown, styled: Styled, encode: Encode = String): string {
  const delimiter = delimiterOf(styled);
  const between = delimiter === "," ? delimiter : encode(delimiter);
  if (Array.isArray(value)) return value.map((member) => encode(textOf(member))).join(between);
  if (!isRecord(value)) return encode(textOf(value));
  return Object.entries(value)
    .map(([key, member]) => encode(key) + (styled.explode ? "=" : between) + encode(textOf(member)))
    .join(between);
}

function bracketed(name: string, value: unknown, encode: Encode): Pair[] {
  if (typeof value !== "object" || value === null) return [[name, value === null ? "" : encode(textOf(value))]];
  return Object.entries(value).flatMap(([key, member]) => bracketed(`${name}[${key}]`, member, encode));
}

/** A value as the pairs of a query or a form. Only the values are encoded. */
export function pairsOf(name: string, value: unknown, styled: Styled, encode: Encode = String): Pair[] {
  if (styled.style === "deepObject") return bracketed(name, value, encode);
  if (styled.explode && Array.isArray(value)) return value.map((member) => [name, encode(textOf(member))]);
  if (styled.explode && isRecord(value)) {
    return Object.entries(value).map(([key, member]) => [key, encode(textOf(member))]);
  }
  return [[name, joined(value, styled, encode)]];
}

/** The values must be encoded already. */
export function queryText(pairs: readonly Pair[]): string {
  return pairs.map(([name, value]) => `${encodeURIComponent(name)}=${value}`).join("&");
}

/** Refuses one argument, which can't be written where the document puts it. */
export function misplaced(path: string, message: string): Refusal {
  return refuse("INVALID_ARGUMENT", `${path} ${message}`, { issues: [{ path, message }] });
}

/** Percent-encoding tells a member's comma from a delimiter. Nothing does that for other delimiters, or without it. */
export function checkJoinable(path: string, value: unknown, styled: Styled, isEncoded: boolean): void {
  const delimiter = delimiterOf(styled);
  if ((isEncoded && delimiter === ",") || styled.style === "deepObject") return;
  const members = Array.isArray(value) ? value : isRecord(value) ? Object.entries(value).flat() : [];
  if (members.some((member) => textOf(member).includes(delimiter))) {
    throw misplaced(path, `is sent joined by ${JSON.stringify(delimiter)}, so none of its members may hold one.`);
  }
}
