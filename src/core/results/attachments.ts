import { type Attachment, type FileData, fileOfAttachment } from "../model/file.ts";
import type { UntrustedText } from "../model/journal.ts";
import { excessOf } from "./files.ts";

/** Throws a `TypeError` that says what is wrong with the list. */
export function readAttachments(attachments: readonly Attachment[], mostBytes: number): FileData[] {
  if (!Array.isArray(attachments)) throw new TypeError("attachments must be a list of { data, mediaType, name? }.");
  // Base64 with line breaks is under half as long again as its bytes, so longer text is refused without decoding it.
  const isOversized = attachments.some(
    (each) => typeof each?.data === "string" && each.data.length > 400 + 1.5 * mostBytes,
  );
  const files = isOversized ? [] : attachments.map(fileOfAttachment);
  const excess = isOversized ? `larger than the limit of ${mostBytes} bytes` : excessOf(files, mostBytes);
  if (excess) throw new TypeError(`The attachments are ${excess}.`);
  return files;
}

/** What provenance and the trace are told of an attachment. Its content is unread, and so is untrusted. */
export function asUntrustedText(file: FileData): UntrustedText {
  return { source: `attachment ${file.name ?? file.id}`, text: JSON.stringify(file) };
}
