import { randomUUID } from "node:crypto";
import { isRecord } from "../../core/model/json.ts";
import { type Body, jsonType, multipartType } from "./body.ts";
import { checkJoinable, jsonOf, misplaced, type Pair, pairsOf, queryText, textOf } from "./styles.ts";

export interface Payload {
  contentType: string;
  content: string | Buffer;
}

type Part = { name: string; fileName?: string; contentType?: string; content: string | Buffer };

function fileOf(path: string, value: unknown, declaredType = "*/*"): Payload & { fileName: string } {
  const { name, mediaType, text, base64 } = (isRecord(value) ? value : {}) as Record<string, string | undefined>;
  if (!name || (text === undefined) === (base64 === undefined)) {
    throw misplaced(path, 'is a file, so it needs a "name", and either "text" or "base64".');
  }
  const digits = base64?.replace(/\s+|=+\s*$/g, "");
  const content = digits === undefined ? Buffer.from(text ?? "") : Buffer.from(digits, "base64");
  // Decoding skips what it doesn't understand, which would upload another file than was meant.
  if (digits !== undefined && content.toString("base64").replace(/=+$/, "") !== digits) {
    throw misplaced(`${path}.base64`, "is not base64. Give the digits alone, with no data: prefix.");
  }
  const otherwise = text === undefined ? "application/octet-stream" : "text/plain; charset=utf-8";
  const contentType = mediaType ?? (/[*,]/.test(declaredType) ? otherwise : declaredType);
  return { fileName: name, contentType, content };
}

/** One field of a form, by its `encoding`. With none, a list is repeated and an object is JSON. */
function fieldParts(body: Body, name: string, value: unknown, encode?: (text: string) => string): Part[] {
  const { style, explode = false, contentType } = body.encoding?.[name] ?? {};
  const members = Array.isArray(value) ? value : [value];
  if (body.files?.includes(name)) {
    return value === null ? [] : members.map((member) => ({ name, ...fileOf(name, member, contentType) }));
  }
  if (style !== undefined) {
    if (!explode) checkJoinable(name, value, { style, explode }, encode !== undefined);
    return pairsOf(name, value ?? "", { style, explode }, encode).map(([key, content]) => ({ name: key, content }));
  }
  const isJson = jsonType.test(contentType ?? "");
  return (isJson ? [value] : members).map((member) => {
    const asJson = isJson || (typeof member === "object" && member !== null);
    const text = asJson ? jsonOf(member) : textOf(member ?? "");
    const type = contentType?.split(",")[0] ?? (asJson ? "application/json" : undefined);
    return { name, contentType: type, content: encode?.(text) ?? text };
  });
}

/** `FormData` can't give a JSON part its type without making it a file, and it rewrites the line ends of text. */
function multipart(parts: readonly Part[]): Payload {
  const boundary = `countersign-${randomUUID()}`;
  const quoted = (text: string): string => `"${text.replace(/["\\\p{Cc}]/gu, encodeURIComponent)}"`;
  const pieces = parts.flatMap(({ name, fileName, contentType, content }) => [
    `--${boundary}\r\nContent-Disposition: form-data; name=${quoted(name)}`,
    fileName === undefined ? "" : `; filename=${quoted(fileName)}`,
    contentType === undefined ? "" : `\r\nContent-Type: ${contentType.replace(/\p{Cc}/gu, "")}`,
    "\r\n\r\n",
    content,
    "\r\n",
  ]);
  const content = Buffer.concat([...pieces, `--${boundary}--\r\n`].map((piece) => Buffer.from(piece)));
  return { contentType: `${multipartType}; boundary=${boundary}`, content };
}

/** Writes a request's body. Throws a refusal if the value can't be written. */
export function payloadOf(body: Body, value: unknown): Payload {
  const { mediaType, raw } = body;
  if (raw === "file") return fileOf("body", value, mediaType);
  if (raw === "text") return { contentType: mediaType, content: String(value) };
  if (jsonType.test(mediaType)) return { contentType: mediaType, content: jsonOf(value) };
  const isMultipart = mediaType.startsWith(multipartType);
  const fields = isRecord(value) ? value : {};
  const parts = Object.entries(fields).flatMap(([name, field]) => {
    const own = fieldParts(body, name, field, isMultipart ? undefined : encodeURIComponent);
    const isOthers = (key: string): boolean => key !== name && (key in fields || !!body.fields?.includes(key));
    if (own.some((part) => isOthers(part.name))) throw misplaced(name, "has a key with the name of another field.");
    return own;
  });
  if (isMultipart) return multipart(parts);
  return { contentType: mediaType, content: queryText(parts.map(({ name, content }): Pair => [name, `${content}`])) };
}
