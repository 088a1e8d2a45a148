import { assignedSecrets } from "./secret-assignments.ts";
import { kindOfName, nameCue } from "./secret-names.ts";
import { bearerTokens, loginPasswords, privateKeys, signedQueries, vendorKeys } from "./secret-shapes.ts";
import { isSecretValue } from "./secret-values.ts";
import type { Span } from "./spans.ts";
import { narrowed } from "./text.ts";

export const redacted = "[redacted]";

/** Whether a bare token is also the id in a link, as a document's is. */
export type IsLinked = (token: string) => boolean;

/** Gives a test for the path segments of the links in a text, which it reads only if asked. */
export function linkedIn(text: () => string): IsLinked {
  let segments: Set<string> | undefined;
  return (token) => {
    segments ??= new Set(
      text()
        .match(/https:\/\/[\w./-]{1,512}/g)
        ?.flatMap((link) => link.split("/")),
    );
    return segments.has(token);
  };
}

/** Whether a field of structured data holds a secret, by its name and its value. */
export function isSecretField(name: string, value: string | number, isLinked?: IsLinked): boolean {
  const kind = kindOfName(name);
  if (!kind || (typeof value === "number" && Math.abs(value) < 100)) return false;
  return isSecretValue(name, kind, narrowed(String(value))) && !(name === "token" && isLinked?.(String(value)));
}

/** The secrets in a text: values of unmistakable shape, and literal values under a secret's name. */
export function findSecrets(text: string, isLinked: IsLinked = linkedIn(() => text)): Span[] {
  if (text.length < 6) return [];
  const named = nameCue.test(text) ? assignedSecrets(narrowed(text)) : [];
  const keys = vendorKeys(text);
  const signsLinks = ({ start }: Span): boolean => /^(?:eyJ|A[KS]I|LTAI)/.test(text.slice(start, start + 4));
  const unlessSigned = [
    ...keys.filter(signsLinks),
    ...named.filter(
      ({ name, kind, start, end }) => kind === "token" && !(name === "token" && isLinked(text.slice(start, end))),
    ),
  ];
  return [
    ...keys.filter((key) => !signsLinks(key)),
    ...privateKeys(text),
    ...loginPasswords(text),
    ...bearerTokens(text),
    ...named.filter(({ kind }) => kind !== "token"),
    ...(unlessSigned.length > 0 ? outside(unlessSigned, signedQueries(text)) : []),
  ];
}

function outside(spans: Span[], areas: Span[]): Span[] {
  let next = 0;
  return spans
    .sort((a, b) => a.start - b.start)
    .filter(({ start }) => {
      while ((areas[next]?.end ?? Number.POSITIVE_INFINITY) <= start) next++;
      return start < (areas[next]?.start ?? Number.POSITIVE_INFINITY);
    });
}
