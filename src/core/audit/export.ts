import type { Store } from "../store.ts";
import type { Checkpoint } from "./checkpoint.ts";
import type { AuditEvent } from "./event.ts";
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

export function checkpointLine(checkpoint: Checkpoint): ExportLine {
  return { record: "checkpoint", ...checkpoint, statement: parsed(checkpoint.statement) };
}

/** Every event by chain, and then every checkpoint, a page at a time. */
export async function* exportAudit(store: Store): AsyncGenerator<ExportLine[]> {
  for await (const page of pagesOfEvents(store)) {
    yield page.map((event) => ({ record: "event", ...event, payload: parsed(event.payload) }));
  }
  for await (const page of pagesOfCheckpoints(store)) yield page.map(checkpointLine);
}
