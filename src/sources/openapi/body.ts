import { DefinitionError } from "../../core/model/errors.ts";
import { isRecord, type JsonSchema } from "../../core/model/json.ts";
import { expand, listOf, propertiesOf } from "../../core/tools/schema-walk.ts";
import { type Node, resolved } from "./document.ts";
import { partsOf } from "./schemas.ts";
import { type Styled, styleOfCollection } from "./styles.ts";

/** How one field of a form is written, where the document says so. */
export type Encoding = Partial<Styled> & { contentType?: string };

export interface Body {
  mediaType: string;
  required: boolean;
  /** The arguments that make up the body. With none, it is the argument `body`. */
  fields?: string[];
  encoding?: Record<string, Encoding>;
  /** The fields of a form that hold a file, or a list of them. */
  files?: string[];
  /** The whole body is text or a file, and is sent as it is. */
  raw?: "text" | "file";
}

export const jsonType = /^application\/([\w.-]+\+)?json\b/;
export const multipartType = "multipart/form-data";
const formType = "application/x-www-form-urlencoded";

/** A file is given by its content. No argument names a path, so none can read the gateway's own disk. */
const fileSchema = {
  type: "object",
  description: "A file. Give its content as text or as base64, not both.",
  properties: {
    name: { type: "string", minLength: 1, maxLength: 255 },
    mediaType: { type: "string", pattern: "^[\\w.+-]+/[\\w.+-]+$" },
    text: { type: "string" },
    base64: { type: "string" },
  },
  required: ["name"],
  additionalProperties: false,
};

function isBinary(document: Node, schema: unknown): boolean {
  return expand([schema], document).some(
    ({ type, format, contentMediaType, contentEncoding }) =>
      type === "file" ||
      format === "binary" ||
      (contentMediaType !== undefined && contentEncoding === undefined && !jsonType.test(String(contentMediaType))),
  );
}

/** The schema of a form's field as a file or a list of files, if it is one. */
function asFiles(document: Node, field: unknown): JsonSchema | undefined {
  const description = [resolved(document, field).description, fileSchema.description].filter(Boolean).join(" ");
  if (isBinary(document, field)) return { ...fileSchema, description };
  const list = expand([field], document).find(({ items }) => isBinary(document, items));
  return list && { ...list, items: fileSchema };
}

function encodingOf(document: Node, declared: unknown, field: unknown): Encoding | undefined {
  const { style, explode, contentType } = resolved(document, declared);
  if (style !== undefined || explode !== undefined) {
    return { style: String(style ?? "form"), explode: Boolean(explode ?? (style ?? "form") === "form") };
  }
  if (typeof contentType === "string") return { contentType };
  return styleOfCollection(resolved(document, field)["x-collectionFormat"]);
}

function formOf(document: Node, mediaType: string, media: Node): Omit<Body, "required"> & { schema: unknown } {
  const parts = partsOf(document, media.schema);
  const fields = Object.assign({}, ...parts.map(propertiesOf)) as Node;
  const declared = resolved(document, media.encoding);
  const encoding: Record<string, Encoding> = {};
  const files: string[] = [];
  for (const [name, field] of Object.entries(fields)) {
    const asFile = asFiles(document, field);
    const how = encodingOf(document, declared[name], asFile ?? field);
    if (how) encoding[name] = how;
    if (!asFile) continue;
    fields[name] = asFile;
    files.push(name);
  }
  const encoded = Object.keys(encoding).length > 0 && { encoding };
  if (files.length === 0) return { mediaType, schema: media.schema, ...encoded };
  const required = [...new Set(parts.flatMap((part) => listOf<string>(part.required)))];
  // Swagger documents often leave out `consumes`, and only a multipart form can carry a file.
  return { mediaType: multipartType, schema: { type: "object", properties: fields, required }, files, ...encoded };
}

/** How an operation's body is sent, and its schema as the document has it. */
export function bodyOf(document: Node, id: string, node: Node): (Body & { schema: unknown }) | undefined {
  const { content, required: isRequired } = resolved(document, node.requestBody);
  if (!isRecord(content) || Object.keys(content).length === 0) return undefined;
  const required = isRequired === true;
  const types = Object.keys(content);
  const [json, form, multipart] = [jsonType, formType, multipartType].map((kind) =>
    types.find((type) => (typeof kind === "string" ? type.startsWith(kind) : kind.test(type))),
  );
  const mediaType = json ?? form ?? multipart ?? (types[0] as string);
  const media = resolved(document, content[mediaType]);
  const { schema } = media;
  if (json) return { mediaType, required, schema };
  if (form ?? multipart) return { required, ...formOf(document, mediaType, media) };
  const isText = resolved(document, schema).type === "string" && !isBinary(document, schema);
  if (isText || (schema === undefined && mediaType.startsWith("text/"))) {
    const named = mediaType.includes("*") ? "text/plain" : mediaType;
    return { mediaType: named, required, schema: schema ?? { type: "string" }, raw: "text" };
  }
  if (!mediaType.startsWith("multipart/") && (schema === undefined || isBinary(document, schema))) {
    return { mediaType: types.length > 1 ? "*/*" : mediaType, required, schema: fileSchema, raw: "file" };
  }
  // Spring writes "*/*" for a handler that takes JSON.
  if (types.some((type) => /^(\*\/\*|text\/json)/.test(type)))
    return { mediaType: "application/json", required, schema };
  throw new DefinitionError(`${id} takes ${types.join(" or ")}. Only JSON, forms, text and files can be sent.`);
}
