import { hash } from "node:crypto";
import { isRecord } from "./json.ts";

/** What stands in a result's JSON in place of a file. */
export type FileInfo = {
  type: "file";
  /** A digest of the content, name and media type. */
  id: string;
  mediaType: string;
  name?: string;
  bytes: number;
};

/** A file from the user. `data` is its bytes, or their base64. */
export interface Attachment {
  data: Uint8Array | ArrayBuffer | string;
  mediaType: string;
  name?: string;
}

/** Registered, so that a file made by another copy of this package is still a file. */
const brand = Symbol.for("countersign.file");
const mediaTypeShape = /^[a-z0-9][\w!#$&^.+-]{0,126}\/[a-z0-9][\w!#$&^.+-]{0,126}$/;
const longestName = 255;
const pictureTypes = new Set(["image/png", "image/jpeg", "image/gif", "image/webp"]);

/** Letters alone, since a mask could take a run of digits for a phone or card number. */
function idOf(data: Uint8Array, mediaType: string, name: string | undefined): string {
  const hex = hash("sha256", JSON.stringify([hash("sha256", data), mediaType, name])).slice(0, 24);
  return hex.replace(/\d/g, (digit) => "ghijklmnop".charAt(Number(digit)));
}

/** A file with its content. As JSON it is its `FileInfo`, so its bytes never end up in text. */
export class FileData {
  readonly data: Uint8Array;
  readonly mediaType: string;
  readonly name: string | undefined;
  readonly id: string;

  /** @internal */
  constructor(data: Uint8Array, mediaType: string, name: string | undefined, id?: string) {
    this.data = data;
    this.mediaType = mediaType;
    this.name = name;
    this.id = id ?? idOf(data, mediaType, name);
    Object.defineProperty(this, brand, { value: true });
  }

  toJSON(): FileInfo {
    const { id, mediaType, name, data } = this;
    return { type: "file", id, mediaType, ...(name !== undefined && { name }), bytes: data.length };
  }
}

/** An image, a PDF or any other file, as a tool's result or a part of one. Parameters of the media type are dropped. */
export function file(bytes: Uint8Array | ArrayBuffer, options: { mediaType: string; name?: string }): FileData {
  if (!(bytes instanceof Uint8Array || bytes instanceof ArrayBuffer)) {
    throw new TypeError("A file's content must be a Uint8Array, a Buffer or an ArrayBuffer.");
  }
  const essence = String(options?.mediaType).split(";")[0]?.trim().toLowerCase() ?? "";
  if (!mediaTypeShape.test(essence)) throw new TypeError('A file needs a mediaType, such as "image/png".');
  if (options.name !== undefined && typeof options.name !== "string") {
    throw new TypeError("A file's name must be text.");
  }
  const name = options.name?.slice(0, longestName).toWellFormed() || undefined;
  // A copy, since the caller may reuse its buffer before the file is stored.
  const data = Buffer.from(bytes instanceof ArrayBuffer ? new Uint8Array(bytes) : bytes);
  return new FileData(data, essence === "image/jpg" ? "image/jpeg" : essence, name);
}

export function fileOfAttachment(attachment: Attachment): FileData {
  if (isFile(attachment)) return attachment;
  if (!isRecord(attachment as unknown)) throw new TypeError("An attachment must be { data, mediaType, name? }.");
  const { data, mediaType, name } = attachment;
  if (typeof data !== "string") return file(data, { mediaType, name });
  // Buffer.from skips what it cannot decode, and would turn plain text or a URL into noise.
  const base64 = data.replace(/^data:[^,]{0,300};base64,/, "").replace(/\r?\n/g, "");
  if (/[^\w+/-]/.test(base64.replace(/==?$/, "")) || base64.length % 4 === 1) {
    throw new TypeError("An attachment's data must be bytes or base64.");
  }
  return file(Buffer.from(base64, "base64"), { mediaType, name });
}

export function isFile(value: unknown): value is FileData {
  return typeof value === "object" && value !== null && brand in value;
}

/** A result may imitate this shape, so take content only from the files that were stored with the call. */
export function isFileInfo(value: unknown): value is FileInfo {
  return (
    isRecord(value) &&
    value.type === "file" &&
    typeof value.id === "string" &&
    typeof value.mediaType === "string" &&
    typeof value.bytes === "number"
  );
}

export function base64Of({ data }: FileData): string {
  return Buffer.from(data.buffer, data.byteOffset, data.length).toString("base64");
}

/** The images that every provider reads and every browser draws. Unlike SVG, none can hold a script. */
export function isPicture(mediaType: string): boolean {
  return pictureTypes.has(mediaType);
}
