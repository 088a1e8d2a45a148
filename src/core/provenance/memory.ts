import type { Call } from "../model/call.ts";
import type { ErrorCode } from "../model/errors.ts";
import type { JournalBodies } from "../model/journal.ts";
import type { Provenance } from "../model/provenance.ts";
import { type Field, fieldsOf } from "../results/fields.ts";
import { splitPaths } from "../results/paths.ts";
import { clip } from "../results/text.ts";
import { Corpus } from "./corpus.ts";
import { Echoes } from "./echo.ts";
import { PhraseIndex } from "./phrases.ts";
import type { Sighting, Source } from "./sighting.ts";
import { hasStrayMarks, isAddress, keyOf, markedSpellingsIn, tokensOf, valuesIn } from "./tokens.ts";

/** A value that the user wrote or a trusted field gave. */
export interface Vouched extends Sighting {
  origin: "user" | "trusted";
}

/** Each text costs the index something beyond its characters. */
const overheadBytes = 8;
const plainWord = /^[\p{L}\p{N}_-]{1,40}$/u;
/** Errors whose text is the runtime's, the model's own or a signed-in person's, unless the tool answered with one. */
const ownErrors: readonly ErrorCode[] = ["UNKNOWN_TOOL", "INTERNAL", "REJECTED", "EXPIRED", "CANCELLED"];
const ownBeforeDispatch: readonly ErrorCode[] = ["INVALID_ARGUMENT", "RATE_LIMITED"];

/** What one conversation has seen, by who could have written it. */
export class Memory {
  untrustedRead = false;
  overflowed = false;
  bytes = 0;
  readonly untrusted = new Corpus();
  /** The user's text and that of trusted fields. */
  readonly honest = new Corpus();
  readonly #limitBytes: number;
  readonly #prompts = new PhraseIndex();
  readonly #trusted = new Map<string, Sighting>();
  readonly #markedSpellings = new Set<string>();
  /** What the model wrote into changes, which a trusted read may later give back. */
  readonly #written = new Echoes();
  #unindexedWrites: string[] = [];
  readonly #changes = new Set<string>();
  /** Values of unknown origin that reached a change in any of the principal's conversations, with nobody asked. */
  readonly #planted = new Set<string>();

  constructor(limitBytes: number) {
    this.#limitBytes = limitBytes;
  }

  vouchFor(tokens: readonly string[]): Vouched | undefined {
    if (this.#prompts.has(tokens)) return { origin: "user", source: { kind: "prompt" }, excerpt: "" };
    const given = this.#trusted.get(tokens.join(" "));
    return given && { origin: "trusted", ...given };
  }

  /** Like `vouchFor`, for a value that will be used letter for letter. */
  vouchForTarget(value: string): Vouched | undefined {
    if (hasStrayMarks(value) && !this.#markedSpellings.has(value.trim()) && !this.#prompts.hasBracketed(value))
      return undefined;
    return this.vouchFor(tokensOf(value));
  }

  addTurn({ prompt, untrusted = [] }: Pick<JournalBodies["turn"], "prompt" | "untrusted">): void {
    if (prompt && this.#admits(prompt)) {
      this.#prompts.add(prompt);
      for (const spelling of markedSpellingsIn(prompt)) this.#markedSpellings.add(spelling);
      this.honest.add({ kind: "prompt" }, prompt);
    }
    for (const { source, text } of untrusted) this.#addUntrusted({ kind: "document", name: source }, text);
  }

  /** The model may have read something that can no longer, or not yet, be seen. */
  addUnseen(): void {
    this.untrustedRead = true;
  }

  addPlanted({ origins }: Provenance): void {
    for (const { suspicious, origin, value } of origins) {
      const key = keyOf(value);
      if (suspicious && origin !== "trusted" && !this.#planted.has(key) && this.#admits(key)) this.#planted.add(key);
    }
  }

  /** A change that was sent may have left its arguments behind, however it ends. */
  addChange(call: Call): void {
    if (this.#changes.has(call.id)) return;
    this.#changes.add(call.id);
    for (const { text } of inputsOf(call)) if (this.#admits(text)) this.#unindexedWrites.push(text);
  }

  /** What the target said with an error that left a change in doubt. */
  addAnswer({ id, tool, answer = "" }: Call): void {
    this.#addUntrusted({ kind: "error", name: tool, callId: id }, answer);
  }

  addResult(call: Call, refusedOnItsTarget = false): void {
    if (call.effect !== "read" && (call.state === "succeeded" || call.attempts.length > 0)) this.addChange(call);
    const source = { name: call.tool, callId: call.id };
    if (call.error) {
      const { code, message, issues = [] } = call.error;
      const isOwn = ownErrors.includes(code) || (call.attempts.length === 0 && ownBeforeDispatch.includes(code));
      if (isOwn && !refusedOnItsTarget && !call.attempts.some(({ end }) => end === "refused")) return;
      this.#addUntrusted({ kind: "error", ...source }, [message, ...issues.map((issue) => issue.message)].join("\n"));
      return;
    }
    if (call.state !== "succeeded") return;
    if (call.files) this.addUnseen();
    let echoes: Echoes | undefined;
    for (const field of outputFields(call)) {
      const from: Source = { kind: "result", ...source, field: field.name };
      if (!field.selected) this.#addUntrusted(from, field.text);
      else if (field.kind !== "boolean" && (field.kind !== "key" || /[@./\d]/.test(field.text))) {
        echoes ??= echoesOf(call);
        this.#addTrusted(from, field.text, echoes);
      }
    }
    for (const field of wordFields(call)) {
      echoes ??= echoesOf(call);
      this.#addTrusted({ kind: "result", ...source, field: field.name }, field.text, echoes);
    }
  }

  #addUntrusted(source: Source, text: string): void {
    if (text === "") return;
    this.untrustedRead = true;
    if (this.#admits(text)) this.untrusted.add(source, text);
  }

  #addTrusted(source: Source, text: string, echoes: Echoes): void {
    const values = [...valuesIn(text)];
    if (values.some((value) => this.#planted.has(value) && !this.vouchFor(value.split(" ")))) {
      this.#addUntrusted(source, text);
      return;
    }
    if (!this.#admits(text)) return;
    for (const written of this.#unindexedWrites) this.#written.add(written);
    this.#unindexedWrites = [];
    const sighting = { source, excerpt: clip(text, 160) };
    let echoed = false;
    for (const value of values) {
      if (this.#trusted.has(value)) continue;
      if (echoes.has(value) || this.#written.has(value)) echoed = true;
      else this.#trusted.set(value, text.length > 160 ? { source, excerpt: clip(value, 160) } : sighting);
    }
    // Text that quotes the model's own must not pass as honest when it is copied onwards.
    if (echoed || echoes.isQuotedIn(text) || this.#written.isQuotedIn(text)) return;
    this.honest.add(source, text);
    if (text.length <= 4096 && hasStrayMarks(text)) this.#markedSpellings.add(text.trim());
  }

  #admits(text: string): boolean {
    if (this.overflowed) return false;
    const bytes = this.bytes + Buffer.byteLength(text) + overheadBytes;
    if (bytes > this.#limitBytes) this.overflowed = true;
    else this.bytes = bytes;
    return !this.overflowed;
  }
}

function outputFields({ output = null, trusted, truncated }: Call): Field[] {
  if (!truncated || typeof output !== "string") {
    return fieldsOf(output, trusted === true || splitPaths(trusted ?? []).whole);
  }
  // The cut may fall inside a value, and its first half is another value. Paths mean nothing in cut text.
  if (trusted !== true) return fieldsOf(output);
  const lines = output.replaceAll("\\n", "\n");
  return fieldsOf(lines.slice(0, Math.max(0, lines.lastIndexOf('"'), lines.lastIndexOf("\n"))), true);
}

/** The `:word` fields whose value is too plain to hold an address or a sentence. */
function wordFields({ output = null, trusted = [], truncated }: Call): Field[] {
  const paths = trusted === true || truncated ? [] : splitPaths(trusted).words;
  if (paths.length === 0) return [];
  return fieldsOf(output, paths).filter(
    ({ selected, kind, text }) => selected && kind !== "key" && plainWord.test(text) && !isAddress(keyOf(text)),
  );
}

function inputsOf(call: Call): Field[] {
  return fieldsOf(call.arguments).filter((field) => field.kind !== "key" || isAddress(field.text));
}

function echoesOf(call: Call): Echoes {
  const echoes = new Echoes();
  for (const { text } of inputsOf(call)) echoes.add(text);
  return echoes;
}
