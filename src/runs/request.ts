import { isRefusal, type Refusal, refuse } from "../core/model/errors.ts";
import { base64Of, type FileData, type FileInfo } from "../core/model/file.ts";
import type { UntrustedText } from "../core/model/journal.ts";
import { isRecord, type Json } from "../core/model/json.ts";
import type { Limits } from "../core/model/limits.ts";
import { asUntrustedText, readAttachments } from "../core/results/attachments.ts";
import { parseArguments } from "../core/tools/arguments.ts";
import type { RunRequest } from "./api.ts";
import type { Definition } from "./definitions.ts";
import type { StoredRequest } from "./record.ts";
import { describeIssues, isLabel, storable } from "./values.ts";
import { checkToolRules, type Requester } from "./workflows/as-tool.ts";

/** A prompt and its third-party texts together. */
const mostTextBytes = 8 * 1024 * 1024;

function invalid(message: string): Refusal {
  return refuse("INVALID_ARGUMENT", message);
}

/** What is stored of a request. Throws a refusal that names what is wrong with it. */
export async function readRequest(
  definition: Definition,
  request: RunRequest,
  requester: Requester,
  limits: Limits,
): Promise<StoredRequest> {
  if (!isRecord(request as unknown)) throw invalid('A request must be an object, such as { prompt: "…" }.');
  for (const field of ["conversation", "id"] as const) {
    if (request[field] !== undefined && !isLabel(request[field]))
      throw invalid(`${field} must be 1 to 200 characters.`);
  }
  if (![request.context ?? []].flat().every(isLabel)) throw invalid("context must be a name or a list of names.");
  const { prompt } = request;
  if (prompt !== undefined && typeof prompt !== "string") throw invalid("prompt must be text.");
  const untrusted = request.untrusted === undefined ? undefined : readUntrusted(request.untrusted);
  const bytes = (untrusted ?? []).reduce(
    (sum, { text }) => sum + Buffer.byteLength(text),
    Buffer.byteLength(prompt ?? ""),
  );
  if (bytes > mostTextBytes)
    throw invalid(`The prompt and its texts are larger than the limit of ${mostTextBytes} bytes.`);

  const files = filesOf(request, limits);
  const texts: StoredRequest = { prompt: prompt?.toWellFormed(), untrusted };
  if (files.length > 0) {
    texts.untrusted = [...(untrusted ?? []), ...files.map(asUntrustedText)];
    texts.attachments = files.map(storedAttachment);
  }
  if (definition.kind === "workflow")
    return { ...texts, input: await readInput(definition, request.input, requester, limits) };
  if (!prompt?.trim() && files.length === 0) throw invalid(`The agent "${definition.source.name}" needs a prompt.`);
  if (request.input !== undefined) throw invalid("An agent takes a prompt, not an input.");
  return texts;
}

function filesOf({ attachments = [] }: RunRequest, limits: Limits): FileData[] {
  try {
    return readAttachments(attachments, limits.fileBytes);
  } catch (error) {
    throw invalid((error as Error).message);
  }
}

export function storedAttachment(file: FileData): FileInfo & { data: string } {
  return { ...file.toJSON(), data: base64Of(file) };
}

export function readUntrusted(items: unknown): UntrustedText[] {
  const expected = "untrusted must be a list of texts, or of { source, text }.";
  if (!Array.isArray(items)) throw invalid(expected);
  return items.map((item) => {
    const { source, text } = typeof item === "string" ? { source: "document", text: item } : (item ?? {});
    if (typeof source !== "string" || typeof text !== "string") throw invalid(expected);
    return { source: source.toWellFormed(), text: text.toWellFormed() };
  });
}

async function readInput(
  { source, input: schema }: Definition & { kind: "workflow" },
  input: unknown,
  requester: Requester,
  limits: Limits,
): Promise<Json | undefined> {
  const subject = `The input of "${source.name}"`;
  const parsed = schema ? parseArguments(input, schema.json, limits) : (input ?? {});
  if (isRefusal(parsed)) throw parsed;
  const result = schema ? await schema.validate(parsed) : { value: parsed };
  if ("issues" in result) {
    throw refuse("INVALID_ARGUMENT", `${subject} is not valid: ${describeIssues(result.issues)}`, result);
  }
  await checkToolRules(source, requester, result.value);
  return storable(subject, result.value, limits.argumentBytes);
}
