import { isRecord } from "../../core/model/json.ts";
import { modelError } from "../errors.ts";
import { argumentsObject, type Events, recordsOf, textOf, type Wire, wrongFormat } from "../reading.ts";

interface OpenCall {
  id: string;
  name: string;
  arguments: unknown;
  /** Fields such as Gemini's `extra_content`, which must go back as they came. */
  extras: Wire;
  /** The name came again. Some servers repeat it in every chunk; for others it is the only sign of a next call. */
  renamed: boolean;
}

/** Joins `delta.tool_calls`, from servers that omit or reuse `index` and that omit, blank or double `id`. */
class CallAssembly {
  readonly #calls: OpenCall[] = [];
  readonly #byIndex = new Map<unknown, OpenCall>();
  readonly #byIndexAndId = new Map<string, OpenCall>();

  add({ index, id: givenId, function: part, ...extras }: Wire): void {
    const id = textOf(givenId);
    const name = textOf(part?.name);
    const piece = part?.arguments ?? "";
    const slot = index ?? "none";
    const latest = index == null ? this.#calls.at(-1) : this.#byIndex.get(slot);
    let call = (id && this.#byIndexAndId.get(`${slot}/${id}`)) || latest;
    if (!call && !id && !name && piece === "") return;
    if (!call || startsAnother(call, id, name, piece)) {
      call = { id, name: name || (call?.renamed && !id ? call.name : ""), arguments: "", extras: {}, renamed: false };
      this.#calls.push(call);
    } else if (name === call.name) call.renamed ||= name !== "";
    else call.name += name;

    call.id ||= id;
    if (typeof piece !== "string") call.arguments = piece;
    else if (piece !== "") {
      call.arguments = textOf(call.arguments) + piece;
      call.renamed = false;
    }
    for (const [field, value] of Object.entries(extras)) {
      if (field === "custom" && call.extras.custom) call.extras.custom.input += textOf(value?.input);
      else if (value) call.extras[field] = field === "custom" ? { input: "", ...value } : value;
    }
    this.#byIndex.set(slot, call);
    if (id) this.#byIndexAndId.set(`${slot}/${id}`, call);
  }

  finished(): Wire[] {
    return this.#calls.map(({ id, name, arguments: given, extras }) =>
      extras.custom ? { ...extras, id } : { ...extras, id, function: { name, arguments: given } },
    );
  }
}

function startsAnother(call: OpenCall, id: string, name: string, piece: unknown): boolean {
  // A fresh id on a bare piece of arguments is no new call: a few proxies make one up for each chunk.
  if (id && call.id && id !== call.id) return name !== "" || piece === "";
  if (name && call.name && name !== call.name) return call.arguments !== "";
  const opensObject = typeof piece !== "string" || piece.trimStart().startsWith("{");
  return (name !== "" || call.renamed) && opensObject && argumentsObject(call.arguments) !== undefined;
}

/** The text of `content`, which Mistral's reasoning models give as parts. */
export function contentText(content: unknown): string {
  return Array.isArray(content)
    ? recordsOf(content)
        .map((part) => (part.type === "text" ? textOf(part.text) : ""))
        .join("")
    : textOf(content);
}

/** Adds streamed parts, joining the pieces of one text, as in OpenRouter's `reasoning_details`. */
function appendParts(parts: Wire[], added: Wire[]): Wire[] {
  for (const part of added) {
    const last = parts.at(-1);
    const field = ["text", "summary"].find((name) => typeof last?.[name] === "string");
    if (last && field && last.type === part.type && last.index === part.index && !last.signature) {
      parts[parts.length - 1] = { ...last, ...part, [field]: last[field] + textOf(part[field]) };
    } else parts.push(part);
  }
  return parts;
}

function asParts(value: unknown): Wire[] {
  if (typeof value === "string") return value === "" ? [] : [{ type: "text", text: value }];
  return recordsOf(value);
}

/** Every field is joined alike, so reasoning survives under whichever name a server gives it. */
function joined(before: unknown, added: unknown): unknown {
  if (Array.isArray(before) || Array.isArray(added)) return appendParts(asParts(before), asParts(added));
  if (typeof added === "string") return textOf(before) + added;
  return isRecord(before) && isRecord(added) ? { ...before, ...added } : added;
}

/** Builds the completion that a stream of chunks spells. If it ends early, `finish_reason` is "interrupted". */
export async function assembleCompletion(chunks: Events<Wire>, onText?: (delta: string) => void): Promise<Wire> {
  const completion: Wire = {};
  const fields = new Map<string, unknown>();
  const calls = new CallAssembly();
  let finishReason = "interrupted";
  for await (const chunk of chunks) {
    if (chunk?.error) throw modelError(chunk.error);
    if (!isRecord(chunk) || (typeof chunk.type === "string" && /^(response\.|message_)/.test(chunk.type))) {
      throw wrongFormat("openaiChat", "a chat completion", chunk);
    }
    const { id, model, usage, choices, x_groq } = chunk as Wire;
    completion.id ||= id;
    completion.model ||= model;
    const choice = recordsOf(choices).find(({ index }) => !index);
    completion.usage = usage ?? choice?.usage ?? x_groq?.usage ?? completion.usage;
    if (!choice) continue;

    const { tool_calls, role, index, ...delta } = choice.delta ?? {};
    for (const [field, value] of Object.entries(delta)) {
      if (value != null) fields.set(field, joined(fields.get(field), value));
    }
    for (const piece of recordsOf(tool_calls)) calls.add(piece);
    const text = contentText(delta.content);
    if (text) onText?.(text);
    finishReason = choice.finish_reason || finishReason;
  }
  const message = { ...Object.fromEntries(fields), tool_calls: calls.finished() };
  return { ...completion, choices: [{ message, finish_reason: finishReason }] };
}
