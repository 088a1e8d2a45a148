import { DefinitionError } from "../../core/model/errors.ts";
import { isRecord, type JsonSchema } from "../../core/model/json.ts";
import { type Body, bodyOf } from "./body.ts";
import { type Node, resolved } from "./document.ts";
import { SchemaConverter } from "./schemas.ts";
import { type Styled, styleOfCollection } from "./styles.ts";

export interface Parameter extends Styled {
  name: string;
  in: "path" | "query" | "header";
  /** Its name among the tool's arguments. */
  argument: string;
  /** Its value may be several segments of the path. */
  slashes?: true;
}

/** All that is needed to describe one operation to a model and to send it. It is plain JSON, so it can be pinned. */
export interface Operation {
  name: string;
  description: string;
  method: string;
  path: string;
  inputSchema: JsonSchema;
  parameters: Parameter[];
  body?: Body;
}

export interface Located {
  method: string;
  path: string;
  pathItem: Node;
  node: Node;
}

const methods = ["get", "head", "post", "put", "patch", "delete"];
/** Headers that sign in, route or frame a request. No argument may set one. */
const reservedHeader =
  /^(host|authorization|proxy-.*|cookie|accept|content-.*|transfer-encoding|connection|upgrade|te|expect|forwarded|x-forwarded-.*|x-(real-ip|host|original-.*|rewrite-url|(http-)?method.*)|idempotency-key|countersign-.*)$/i;
const plainObjectKeywords = new Set(["type", "properties", "required", "title", "description", "additionalProperties"]);

/** Every operation, by its `operationId` or, with none, as "POST /orders/{id}". */
export function operationsOf(document: Node): Map<string, Located> {
  const operations = new Map<string, Located>();
  for (const [path, item] of Object.entries(isRecord(document.paths) ? document.paths : {})) {
    if (!path.startsWith("/")) continue;
    const pathItem = resolved(document, item);
    for (const method of methods) {
      const node = pathItem[method];
      if (!isRecord(node)) continue;
      const route = `${method.toUpperCase()} ${path}`;
      const id = typeof node.operationId === "string" && !operations.has(node.operationId) ? node.operationId : route;
      operations.set(id, { method: method.toUpperCase(), path, pathItem, node });
    }
  }
  return operations;
}

function parametersOf(document: Node, { pathItem, node }: Located): Node[] {
  const declared = [pathItem.parameters, node.parameters].flatMap((list) => (Array.isArray(list) ? list : []));
  const byPlace = declared
    .map((entry) => resolved(document, entry))
    .map((entry) => [`${entry.in} ${entry.name}`, entry] as const);
  return [...new Map(byPlace).values()];
}

function styleOf(declared: Node): Styled {
  if (isRecord(declared.content)) return { style: "json", explode: false };
  const style = String(declared.style ?? (declared.in === "query" ? "form" : "simple"));
  const explode = Boolean(declared.explode ?? style === "form");
  return styleOfCollection(declared["x-collectionFormat"]) ?? { style, explode };
}

/** An id with none of the characters that a tool's name may have, such as a Chinese one, gives way to the route. */
function nameOf(id: string, { method, path }: Located): string {
  const kept = (text: string): string => text.replace(/[^\w.-]+/g, "_").replace(/^_|_$/g, "");
  return kept(id) || kept(`${method} ${path}`);
}

/** `fixedHeaders` are those that the host sets, in lower case. */
export function describeOperation(
  document: Node,
  id: string,
  located: Located,
  fixedHeaders: readonly string[],
): Operation {
  const { method, path, node } = located;
  const converter = new SchemaConverter(document);
  const properties: Record<string, unknown> = {};
  const required: string[] = [];
  const parameters: Parameter[] = [];
  const requestBody = method === "GET" || method === "HEAD" ? undefined : bodyOf(document, id, node);

  for (const declared of parametersOf(document, located)) {
    const name = String(declared.name);
    const place = declared.in;
    if (place !== "path" && place !== "query" && place !== "header") continue;
    if (place === "header" && (reservedHeader.test(name) || fixedHeaders.includes(name.toLowerCase()))) continue;
    const argument = name in properties || (requestBody && name === "body") ? `${place}_${name}` : name;
    const { style, explode } = styleOf(declared);
    if (style === "label" || style === "matrix") {
      throw new DefinitionError(`The parameter ${name} of ${id} has the style ${style}, which is not supported.`);
    }
    const holder = isRecord(declared.content) ? resolved(document, Object.values(declared.content)[0]) : declared;
    const { description } = declared;
    properties[argument] = {
      ...converter.convert(holder.schema),
      ...(typeof description === "string" && { description }),
    };
    if (declared.required === true || place === "path") required.push(argument);
    const slashes = place === "path" && declared["x-multi-segment"] === true;
    parameters.push({ name, in: place, argument, style, explode, ...(slashes && { slashes }) });
  }
  for (const [, name] of path.matchAll(/\{([^}]*)\}/g)) {
    if (parameters.some((parameter) => parameter.in === "path" && parameter.name === name)) continue;
    throw new DefinitionError(`The path of ${id} has {${name}}, but no such path parameter is declared.`);
  }

  let body: Operation["body"];
  if (requestBody) {
    const { schema: declared, ...sending } = requestBody;
    const schema = converter.convert(declared);
    const fields = isRecord(schema.properties) ? Object.keys(schema.properties) : [];
    const needed = (schema.required ?? []) as string[];
    const spreads =
      !sending.raw &&
      fields.length > 0 &&
      !schema.additionalProperties &&
      Object.keys(schema).every((keyword) => plainObjectKeywords.has(keyword)) &&
      fields.every((field) => !(field in properties));
    Object.assign(properties, spreads ? schema.properties : { body: schema });
    if (spreads) required.push(...needed);
    else if (requestBody.required) required.push("body");
    body = { ...sending, ...(spreads && { fields }) };
  }

  const texts = new Set([node.summary, node.description].filter((text) => typeof text === "string" && text.trim()));
  const hasDefinitions = Object.keys(converter.definitions).length > 0;
  return {
    name: nameOf(id, located),
    description: [...texts].join("\n\n") || `${method} ${path}`,
    method,
    path,
    inputSchema: {
      type: "object",
      properties,
      required,
      additionalProperties: false,
      ...(hasDefinitions && { $defs: converter.definitions }),
    },
    parameters,
    ...(body && { body }),
  };
}
