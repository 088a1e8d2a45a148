/// <reference path="./swagger2openapi.d.ts" />
import { DefinitionError } from "../../core/model/errors.ts";
import { isRecord } from "../../core/model/json.ts";
import { expand, listOf, resolvePointer } from "../../core/tools/schema-walk.ts";
import { fetchUpstream } from "../remote/http-client.ts";
import { readText, utf8Text } from "../text-file.ts";
import { parseYaml } from "../yaml-file.ts";

export type Node = Record<string, unknown>;

const mostBytes = 64 * 1024 * 1024;
const downloadMs = 30_000;
const longestReferenceChain = 32;

export function isWebAddress(source: unknown): source is string {
  return typeof source === "string" && /^https?:\/\//i.test(source) && URL.canParse(source);
}

function statusAdvice(status: number): string {
  if (status === 401 || status === 403) return " The source's headers are sent only to the origin of its baseUrl.";
  return status >= 300 && status < 400 ? " Give the address that it leads to." : "";
}

/** The YAML parser reads JSON too, and names the line of a slip, but it takes seconds over a large document. */
function parsed(text: string, name: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return parseYaml(text, name).document.toJS();
  }
}

async function download(url: string, name: string, headers: Record<string, string>): Promise<unknown> {
  let bytes: ArrayBuffer;
  try {
    // A redirect would carry the headers to another host.
    const redirect = Object.keys(headers).length > 0 ? "manual" : "follow";
    const response = await fetchUpstream(
      url,
      { headers, redirect, signal: AbortSignal.timeout(downloadMs) },
      mostBytes,
    );
    bytes = await response.arrayBuffer();
    if (!response.ok) throw new Error(`It answered HTTP ${response.status}.${statusAdvice(response.status)}`);
  } catch (error) {
    const { message, cause } = error as Error & { cause?: NodeJS.ErrnoException };
    // The message of a refused address holds that address, with its password.
    throw new DefinitionError(`${name} could not be read. ${cause?.code ?? message.replace(url, name)}`);
  }
  const text = utf8Text(bytes, name);
  if (/^\s*</.test(text)) {
    throw new DefinitionError(`${name} is a web page. Give the address of the document itself, such as /openapi.json.`);
  }
  return parsed(text, name);
}

export function isMarkedNullable(schema: Node): boolean {
  return schema.nullable === true || schema["x-nullable"] === true;
}

async function fromSwagger(original: Node, name: string): Promise<Node> {
  const { default: converter } = await import("swagger2openapi");
  const swagger: Node = JSON.parse(JSON.stringify(original), (key, value) => {
    if (key === "schemes" && listOf(value).includes("https")) return ["https"];
    // Swagger ignores what stands beside a reference, but generators put x-nullable there.
    if (isRecord(value) && typeof value.$ref === "string")
      return { $ref: value.$ref, ...(isMarkedNullable(value) && { nullable: true }) };
    // The converter forgets how a form joins a list, but it copies extensions.
    const isFormList = isRecord(value) && value.in === "formData" && value.type === "array";
    return isFormList ? { ...value, "x-collectionFormat": value.collectionFormat ?? "csv" } : value;
  });
  const options = { direct: true, patch: true, warnOnly: true, resolve: false, refSiblings: "preserve", text: "-" };
  return converter.convertObj({ ...swagger, swagger: "2.0" }, options).catch((error: Error) => {
    throw new DefinitionError(`${name} is not a usable Swagger 2.0 document: ${error.message}`);
  });
}

/** Reads a path, an address or a parsed document, as OpenAPI 3. `headers` go with a download. */
export async function readDocument(source: string | object, headers: Record<string, string> = {}): Promise<Node> {
  let name = "The document";
  let document: unknown = source;
  if (isWebAddress(source)) {
    // The rest of an address may hold a key.
    name = new URL(source).origin + new URL(source).pathname;
    document = await download(source, name, headers);
  } else if (typeof source === "string") {
    name = source;
    document = parsed(await readText(source, mostBytes), source);
  }
  if (isRecord(document) && /^3(\.|$)/.test(String(document.openapi))) return document;
  if (isRecord(document) && /^2(\.0)?$/.test(String(document.swagger))) return fromSwagger(document, name);
  throw new DefinitionError(`${name} is not an OpenAPI document: it has neither "openapi: 3.x" nor "swagger: 2.0".`);
}

function lookUp(document: Node, reference: string): unknown {
  if (!reference.startsWith("#/")) {
    throw new DefinitionError(`The reference ${reference} leaves the document. Bundle it into one file first.`);
  }
  const node = resolvePointer(document, reference);
  if (node === undefined) throw new DefinitionError(`The reference ${reference} leads nowhere.`);
  return node;
}

/** Follows `$ref` to the object that it names. Anything but an object is read as an empty one. */
export function resolved(document: Node, start: unknown): Node {
  let node = start;
  for (let steps = 0; isRecord(node) && typeof node.$ref === "string"; steps += 1) {
    if (steps === longestReferenceChain) throw new DefinitionError(`The reference ${node.$ref} leads back to itself.`);
    const { $ref, ...siblings } = node;
    node = { ...(lookUp(document, $ref) as Node), ...siblings };
  }
  return isRecord(node) ? node : {};
}

/** Each media type of an operation's successful replies. `default` describes those only where no 2xx is listed. */
export function successMediaOf(document: Node, operation: Node): [type: string, media: Node][] {
  const responses = resolved(document, operation.responses);
  const listed = Object.keys(responses).filter((status) => status.startsWith("2"));
  const replies = (listed.length > 0 ? listed : ["default"]).map((status) => responses[status]);
  return expand(replies, document)
    .flatMap(({ content }) => Object.entries(isRecord(content) ? content : {}))
    .map(([type, media]) => [type, isRecord(media) ? media : {}]);
}
