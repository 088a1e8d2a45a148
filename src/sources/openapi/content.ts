import { MIMEType } from "node:util";
import { file } from "../../core/model/file.ts";
import { dataOfText } from "../remote/data.ts";

/** A reply's body. */
export interface Content {
  /** What the tool returns: data, text or a file. It is undefined for an empty body. */
  output: unknown;
  /** As well as it can be read, for rules and messages. It is empty for a file. */
  text: string;
}

const textTypes = /^text\/|[/+-](json|ndjson|jsonl|xml|yaml|javascript|csv|graphql|sql|toml|form-urlencoded)$/;
const unknownType = "application/octet-stream";

function typeOf(headers: Headers): MIMEType {
  try {
    return new MIMEType(headers.get("content-type") ?? unknownType);
  } catch {
    return new MIMEType(unknownType);
  }
}

function fileNameOf(headers: Headers): string | undefined {
  const disposition = headers.get("content-disposition") ?? "";
  const [, name] = /filename\*=utf-8''([^;]+)/i.exec(disposition) ?? /filename="?([^";]+)/i.exec(disposition) ?? [];
  if (name === undefined) return undefined;
  // Headers arrive as one character for each byte.
  const text = Buffer.from(name, "latin1").toString();
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

function decoded(bytes: ArrayBuffer, charset: string): string | undefined {
  try {
    return new TextDecoder(charset, { fatal: true }).decode(bytes);
  } catch {
    return undefined;
  }
}

/** Reads a body by its declared type and charset. What is not text in that charset is kept whole, as a file. */
export async function readContent(response: Response): Promise<Content> {
  const bytes = await response.arrayBuffer();
  if (bytes.byteLength === 0) return { output: undefined, text: "" };
  const { essence, params } = typeOf(response.headers);
  const asFile = (): unknown => file(bytes, { mediaType: essence, name: fileNameOf(response.headers) });
  if (essence !== unknownType && !textTypes.test(essence)) return { output: asFile(), text: "" };
  const charset = params.get("charset") ?? "utf-8";
  const text = decoded(bytes, charset);
  if (essence === unknownType && (text === undefined || text.includes("\0"))) return { output: asFile(), text: "" };
  if (text !== undefined) return { output: essence.includes("json") ? dataOfText(text) : text, text };
  const note = `The reply is not text in ${charset}, so it is given as a file. Its Content-Type must name its charset.`;
  return { output: { note, file: asFile() }, text: new TextDecoder().decode(bytes) };
}
