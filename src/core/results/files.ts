import { base64Of, FileData, type FileInfo, isFile, isFileInfo } from "../model/file.ts";
import type { Json } from "../model/json.ts";
import type { Store, Write } from "../model/store.ts";
import { findSecrets } from "./secrets.ts";

const filesKind = "files";
/** Providers refuse a request with more images than this. */
const mostFiles = 100;

type StoredFile = Pick<FileInfo, "id" | "mediaType" | "name"> & { base64: string };

/** The files anywhere in what a tool returned, by id. */
export function filesIn(raw: unknown): Map<string, FileData> {
  const files = new Map<string, FileData>();
  const seen = new Set<unknown>([raw]);
  // A set's iterator also gives what is added meanwhile, so this walks any depth or cycle without recursion.
  for (const value of seen) {
    if (isFile(value)) files.set(value.id, value);
    else if (typeof value === "object" && value !== null && !ArrayBuffer.isView(value)) {
      for (const child of value instanceof Map || value instanceof Set ? value.values() : Object.values(value)) {
        if (typeof child === "object") seen.add(child);
      }
    }
  }
  return files;
}

/**
 * The files that the cleaned output still describes, under the names that it gives them. So a file that the output
 * schema or a `hide` rule dropped is not kept, and a secret in a name is not either.
 */
export function filesDescribed(output: Json, returned: ReadonlyMap<string, FileData>): FileData[] {
  const files = new Map<string, FileData>();
  const visit = (value: Json): void => {
    const found = isFileInfo(value) && returned.get(value.id);
    if (found) files.set(found.id, new FileData(found.data, found.mediaType, (value as FileInfo).name, found.id));
    else if (typeof value === "object" && value !== null) Object.values(value).forEach(visit);
  };
  visit(output);
  return [...files.values()];
}

/** Whether a file is text with a secret in it. Files are not altered, so such a one is kept from a model whole. */
export function holdsSecret(data: Uint8Array): boolean {
  return !data.includes(0) && findSecrets(new TextDecoder().decode(data)).length > 0;
}

/** Completes "The files are…", if they pass a limit. */
export function excessOf(files: readonly FileData[], mostBytes: number): string | undefined {
  if (files.length > mostFiles) return `more than the limit of ${mostFiles}`;
  const bytes = files.reduce((sum, { data }) => sum + data.length, 0);
  return bytes > mostBytes ? `larger than the limit of ${mostBytes} bytes` : undefined;
}

/** Stores the content apart from the call, which is read far more often. It is erased and purged with the call. */
export function filesWrite(call: { id: string; owner: string }, files: readonly FileData[], now: number): Write {
  const stored = files.map(
    (file): StoredFile => ({ id: file.id, mediaType: file.mediaType, name: file.name, base64: base64Of(file) }),
  );
  const record = {
    kind: filesKind,
    id: call.id,
    version: 1,
    owner: call.owner,
    closedAt: now,
    body: { files: stored },
  };
  return { type: "record", record };
}

/** The files of a call's result, while they are kept. */
export async function storedFiles(store: Store, callId: string): Promise<FileData[]> {
  const record = await store.record<{ files: StoredFile[] }>(filesKind, callId);
  return (record?.body.files ?? []).map(
    ({ base64, mediaType, name, id }) => new FileData(Buffer.from(base64, "base64"), mediaType, name, id),
  );
}
