import { z } from "zod";
import { base64Of } from "../../../core/model/file.ts";
import { readAttachments } from "../../../core/results/attachments.ts";
import type { Wire } from "../../../providers/reading.ts";
import type { UserMessage } from "./log.ts";
import type { ChatAction } from "./wire.ts";

/** `useChat` posts the whole conversation, so this is room for earlier messages beside one with its files. */
const spareBytes = 32 * 1024 * 1024;
const longestText = 1_000_000;

/** Answered with its status and its message as plain text, which `useChat` shows as the error. */
export class ChatRefusal extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

const id = z.string().min(1).max(200);
const action: z.ZodType<ChatAction> = z.discriminatedUnion("action", [
  z.object({ action: z.literal("approve"), id, digest: id }),
  z.object({ action: z.enum(["reject", "cancel"]), id, reason: z.string().optional(), digest: id.optional() }),
  z.object({ action: z.literal("watch"), id, version: id.optional() }),
  z.object({ action: z.literal("stop"), id }),
  z.object({ action: z.literal("inbox") }),
]);
const post = z.object({
  id,
  trigger: z.string().optional(),
  messageId: z.string().nullish(),
  messages: z.array(z.object({ id, role: z.string(), parts: z.array(z.looseObject({ type: z.string() })) })).min(1),
});

/** What `useChat` posts. */
export interface ChatPost {
  action?: undefined;
  id: string;
  trigger?: string;
  messageId?: string | null;
  messages: { id: string; role: string; parts: Wire[] }[];
}

async function textOf(request: Request, mostBytes: number): Promise<string> {
  const chunks: Uint8Array[] = [];
  let bytes = 0;
  for await (const chunk of request.body ?? []) {
    bytes += chunk.length;
    if (bytes > mostBytes) throw new ChatRefusal(413, `The request is larger than the limit of ${mostBytes} bytes.`);
    chunks.push(chunk);
  }
  return new TextDecoder().decode(Buffer.concat(chunks));
}

export async function readPost(request: Request, fileBytes: number): Promise<ChatAction | ChatPost> {
  if (request.method !== "POST") throw new ChatRefusal(405, "This route takes only POST.");
  // A form on another site can't send this type, so it can't approve anything with the reader's cookies.
  if (!/^application\/json\s*(;|$)/i.test(request.headers.get("content-type") ?? "")) {
    throw new ChatRefusal(415, "The request's Content-Type must be application/json.");
  }
  const text = await textOf(request, 2 * fileBytes + spareBytes);
  let body: Wire | null;
  try {
    body = JSON.parse(text);
  } catch {
    throw new ChatRefusal(400, "The request's body is not JSON.");
  }
  const isAction = body?.action !== undefined && body.messages === undefined;
  const { data, error } = (isAction ? action : post).safeParse(body);
  if (error) throw new ChatRefusal(400, `The request is not valid.\n${z.prettifyError(error).slice(0, 500)}`);
  return data;
}

export function userMessageOf({ id, parts }: ChatPost["messages"][number], fileBytes: number): UserMessage {
  const texts = parts.filter(({ type }) => type === "text").map((part) => part.text);
  if (texts.some((text) => typeof text !== "string")) throw new ChatRefusal(400, "A text part must have a text.");
  const text = texts.join("\n\n").toWellFormed();
  if (text.length > longestText) throw new ChatRefusal(413, `A message may have at most ${longestText} characters.`);
  const attachments = parts
    .filter(({ type }) => type === "file")
    .map(({ url, mediaType, filename }) => {
      // The server would otherwise fetch any address that a page names.
      if (!String(url).startsWith("data:")) throw new ChatRefusal(400, "A file must be sent as a data: URL.");
      return { data: url, mediaType: mediaType || "application/octet-stream", name: filename };
    });
  if (text.trim() === "" && attachments.length === 0) throw new ChatRefusal(400, "The message has no text or file.");
  try {
    const files = readAttachments(attachments, fileBytes);
    return {
      id,
      text,
      files: files.map((file) => ({ mediaType: file.mediaType, name: file.name, data: base64Of(file) })),
    };
  } catch (error) {
    throw new ChatRefusal(400, (error as Error).message);
  }
}
