import { createReadStream } from "node:fs";
import { createInterface } from "node:readline";
import type { AuditEvent } from "../model/audit-event.ts";
import type { Checkpoint } from "../model/checkpoint.ts";
import type { Store } from "../model/store.ts";
import { pagesOfCheckpoints, pagesOfEvents } from "./paging.ts";

/** One line of an export. `JSON.stringify` of `payload` or `statement` gives the text that was hashed. */
export type ExportLine =
  | ({ record: "checkpoint"; statement: unknown } & Omit<Checkpoint, "statement">)
  | ({ record: "event"; payload: unknown } & Omit<AuditEvent, "payload">);

/** What was tampered with may not be JSON, and is evidence all the same. */
function parsed(text: string | null): unknown {
  try {
    return JSON.parse(text ?? "null");
  } catch {
    return text;
  }
}

function checkpointLine(checkpoint: Checkpoint): ExportLine {
  return { record: "checkpoint", ...checkpoint, statement: parsed(checkpoint.statement) };
}

/** Every event by chain, and then every checkpoint, a page at a time. */
export async function* exportAudit(store: Store): AsyncGenerator<ExportLine[]> {
  for await (const page of pagesOfEvents(store)) {
    yield page.map((event) => ({ record: "event", ...event, payload: parsed(event.payload) }));
  }
  for await (const page of pagesOfCheckpoints(store)) yield page.map(checkpointLine);
}

/** The checkpoints in a file of JSON Lines. A file that has none is refused, since it would prove nothing. */
export async function readExportedCheckpoints(path: string): Promise<Pick<Checkpoint, "number" | "hash">[]> {
  const checkpoints: Pick<Checkpoint, "number" | "hash">[] = [];
  let lineNumber = 0;
  for await (const text of createInterface({ input: createReadStream(path), crlfDelay: Number.POSITIVE_INFINITY })) {
    lineNumber += 1;
    if (text.trim() === "") continue;
    const { record, number, hash } = (parsed(text.trim()) ?? {}) as Partial<Checkpoint> & { record?: unknown };
    if (record === "event") continue;
    if (record !== "checkpoint" || typeof number !== "number" || number < 1 || typeof hash !== "string") {
      throw new Error(
        `${path}, line ${lineNumber}, is not a checkpoint. The file must be UTF-8 with one JSON object a line, as "audit checkpoint" or "audit export" prints it.`,
      );
    }
    checkpoints.push({ number, hash });
  }
  if (checkpoints.length === 0) throw new Error(`${path} holds no checkpoint.`);
  return checkpoints;
}
