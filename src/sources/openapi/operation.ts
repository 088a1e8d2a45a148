import { DefinitionError } from "../../core/model/errors.ts";
import { isRecord, type JsonSchema } from "../../core/model/json.ts";
import { type Node, resolved, SchemaConverter } from "./document.ts";

export interface Parameter {
  name: string;
  in: "path" | "query" | "header";
  /** Its name among the tool's arguments. */
  argument: string;
  style: string;
  explode: boolean;
}

/** All that is needed to describe one operation to a model and to send it. It is plain JSON, so it can be pinned. */
export interface Operation {
  name: string;
  description: string;
  method: string;
  path: string;
  inputSchema: JsonSchema;
  parameters: Parameter[];
  /** With `fields`, those arguments make up the body. Otherwise it is the argument `body`. */
  body?: { mediaType: string; required: boolean; fields?: string[] };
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

function bodyOf(
  document: Node,
  id: string,
  node: Node,
): { mediaType: string; required: boolean; schema: unknown } | undefined {
  const { content, required } = resolved(document, node.requestBody);
  if (!isRecord(content) || Object.keys(content).length === 0) return undefined;
  const types = Object.keys(content);
  const mediaType =
    types.find((type) => /^application\/([\w.-]+\+)?json\b/.test(type)) ??
    types.find((type) => type.startsWith("application/x-www-form-urlencoded"));
  if (!mediaType)
    throw new DefinitionError(`${id} takes ${types.join(" or ")}. Only JSON and form bodies can be sent.`);
  return { mediaType, required: required === true, schema: resolved(document, content[mediaType]).schema };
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
    const style = isRecord(declared.content)
      ? "json"
      : String(declared.style ?? (place === "query" ? "form" : "simple"));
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
    parameters.push({ name, in: place, argument, style, explode: Boolean(declared.explode ?? style === "form") });
  }
  for (const [, name] of path.matchAll(/\{([^}]*)\}/g)) {
    if (parameters.some((parameter) => parameter.in === "path" && parameter.name === name)) continue;
    throw new DefinitionError(`The path of ${id} has {${name}}, but no such path parameter is declared.`);
  }

  let body: Operation["body"];
  if (requestBody) {
    const schema = converter.convert(requestBody.schema);
    const fields = isRecord(schema.properties) ? Object.keys(schema.properties) : [];
    const needed = (schema.required ?? []) as string[];
    const spreads =
      fields.length > 0 &&
      !schema.additionalProperties &&
      Object.keys(schema).every((keyword) => plainObjectKeywords.has(keyword)) &&
      fields.every((field) => !(field in properties));
    Object.assign(properties, spreads ? schema.properties : { body: schema });
    if (spreads) required.push(...needed);
    else if (requestBody.required) required.push("body");
    body = { mediaType: requestBody.mediaType, required: requestBody.required, ...(spreads && { fields }) };
  }

  const texts = new Set([node.summary, node.description].filter((text) => typeof text === "string" && text.trim()));
  const hasDefinitions = Object.keys(converter.definitions).length > 0;
  return {
    name: id.replace(/[^\w.-]+/g, "_").replace(/^_|_$/g, ""),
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
