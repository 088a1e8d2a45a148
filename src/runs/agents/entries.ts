import type { Kernel } from "../../core/kernel.ts";
import type { Reading } from "../../core/model/codec.ts";
import { StoreError } from "../../core/model/errors.ts";
import { type JournalBodies, longestTracedText, tracedResponse } from "../../core/model/journal.ts";
import { clip } from "../../core/results/text.ts";
import type { Lease } from "../lease.ts";
import { type LogBodies, type LogEntry, readLog } from "../log.ts";
import { withTexts } from "../opening.ts";
import { withOutputs } from "../outputs.ts";
import type { RunRecord, StoredRequest } from "../record.ts";
import { fillTemplate, type Template, templateOf } from "./template.ts";

// An agent's log holds no text twice. These functions take the second copies out, and put them back.

const answersPerRead = 32;

// Stored templates count on the order of these two lists.

function valuesOfRequest({ untrusted = [], prompt }: StoredRequest): unknown[] {
  // A document is quoted as JSON in its message.
  return [...untrusted.map(({ text }) => JSON.stringify(text)), prompt];
}

function valuesOfReading({ text, proposals }: Reading<unknown>): unknown[] {
  return [text, ...proposals.map((proposal) => proposal.arguments)];
}

export function promptTemplate(messages: readonly unknown[], request: StoredRequest): Template {
  return templateOf(messages, valuesOfRequest(request));
}

function tracedText({ text }: Reading<unknown>): string {
  return clip(text, longestTracedText);
}

/** The answer, with what `responseIn` needs to give this response again. */
export function asTraced(answer: LogBodies["answer"], { codec, text }: JournalBodies["response"]): LogBodies["answer"] {
  return { ...answer, traced: { codec, text: text === tracedText(answer.reading) ? undefined : text } };
}

/** The journal's response that an answer stands for, if it does. */
export function responseIn(answer: LogBodies["answer"]): JournalBodies["response"] | undefined {
  const { response: key, reading, elapsedMs: latencyMs, traced } = answer;
  return (
    traced && tracedResponse(reading, { key, codec: traced.codec, text: traced.text ?? tracedText(reading), latencyMs })
  );
}

export function loggedAnswer(answer: LogBodies["answer"]): LogBodies["answer"] {
  const { reading } = answer;
  const template = templateOf(reading.messages, valuesOfReading(reading));
  return { ...answer, reading: { ...reading, messages: [] }, template };
}

/**
 * An agent's log with every message whole. It has the outputs of this run's own calls too, by which the run tells that
 * the model goes round in circles.
 */
export async function readHistory(
  { kernel, id, record }: Lease,
  stream: string,
  afterSequence?: number,
): Promise<LogEntry[]> {
  const entries = await withOutputs(
    kernel,
    await readLog(kernel, stream, { afterSequence }),
    ({ turn }) => turn === id,
  );
  const prompts = entries.filter((entry) => entry.kind === "prompt");
  const requests = await withTexts(
    kernel,
    record,
    prompts.map(({ body }) => body),
  );
  for (const [place, entry] of prompts.entries()) {
    const body = requests[place];
    if (!body) throw new StoreError(`The store has lost the prompt of ${entry.turn}.`);
    entry.body = body.template ? { ...body, messages: fillTemplate(body.template, valuesOfRequest(body)) } : body;
  }
  for (const { kind, body } of entries) {
    if (kind === "answer" && body.template)
      body.reading.messages = fillTemplate(body.template, valuesOfReading(body.reading));
  }
  return entries;
}

/** The last thing that the model said in an agent's run. */
export async function lastWords(kernel: Kernel, { id, body }: RunRecord): Promise<string> {
  let words = "";
  for (let afterSequence = body.logStart; afterSequence !== undefined; ) {
    const query = { stream: body.log, kinds: ["answer"], afterSequence, limit: answersPerRead };
    // A conversation's runs take turns, so this one's answers come first.
    const own = (await kernel.store.entries<LogBodies["answer"]>(query)).filter(({ turn }) => turn === id);
    for (const answer of own) words = answer.body.reading.text || words;
    afterSequence = own[answersPerRead - 1]?.sequence;
  }
  return words;
}
