import { setImmediate } from "node:timers/promises";
import type { CallView } from "../../core/model/api.ts";
import { clip } from "../../core/results/text.ts";
import { causeOf } from "./log.ts";
import type { Log } from "./options.ts";
import type { Page } from "./wire.ts";

const mostRows = 100_000;
/** Excel spills a cell of over 32,767 characters into the rows below. */
const longestCell = 32_000;

const columns: Record<string, (call: CallView) => string | undefined> = {
  id: (call) => call.id,
  created_at: (call) => call.createdAt,
  settled_at: (call) => call.settledAt,
  tool: (call) => textCell(call.tool),
  effect: (call) => call.effect,
  state: (call) => call.state,
  principal: (call) => textCell(call.principal),
  delegate: (call) => textCell(call.delegate),
  tenant: (call) => textCell(call.tenant),
  conversation: (call) => textCell(call.conversation),
  run_id: (call) => call.runId,
  signed_by: (call) => textCell(call.approval?.signedBy.join(", ")),
  attempts: (call) => `${call.attempts.length}`,
  error_code: (call) => call.error?.code,
  error_message: (call) => textCell(call.error?.message),
  arguments: (call) => textCell(JSON.stringify(call.arguments)),
  client: (call) => textCell(call.client),
  undo_state: (call) => call.compensation?.state,
  undo_id: (call) => call.compensation?.callId,
  undoes: (call) => call.undoes,
  repeat_of: (call) => call.repeatOf,
  replaced_by: (call) => call.replacedBy,
};

/**
 * Somebody else's text. A spreadsheet would run "=…" and turn "007", "1e5", "3-4", "Mar 1" or "true" into values, so
 * text stays bare only if it begins with a letter or a brace and looks like none of those. The rest gets an apostrophe.
 */
function textCell(text: string | undefined): string | undefined {
  if (!text) return undefined;
  const looksLikeValue = /^(true|false|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[\d\s,./-]*\d)$/i;
  const isPlain = /^[\p{L}{]/u.test(text) && !looksLikeValue.test(text);
  return `"${isPlain ? "" : "'"}${clip(text, longestCell).replaceAll('"', '""')}"`;
}

function rowOf(call: CallView): string {
  return `${Object.values(columns)
    .map((cell) => cell(call) ?? "")
    .join(",")}\r\n`;
}

/** Reads a page at a time, as fast as it is downloaded. A failure breaks the download, so it can't pass for whole. */
export function callsAsCsv(
  read: (cursor: string | undefined) => Promise<Page<CallView>>,
  log: Log,
): ReadableStream<Uint8Array> {
  let cursor: string | undefined;
  let rows = 0;
  return new ReadableStream({
    // Without the byte-order mark, Excel reads Chinese text in the local code page.
    start: (controller) => controller.enqueue(Buffer.from(`\ufeff${Object.keys(columns).join(",")}\r\n`)),
    async pull(controller) {
      await setImmediate();
      const { items, nextCursor } = await read(cursor).catch((error) => {
        log.error({ cause: causeOf(error) }, "an export failed");
        throw error;
      });
      controller.enqueue(
        Buffer.from(
          items
            .slice(0, mostRows - rows)
            .map(rowOf)
            .join(""),
        ),
      );
      rows += items.length;
      cursor = nextCursor;
      if (cursor !== undefined && rows < mostRows) return;
      if (cursor !== undefined || rows > mostRows) {
        controller.enqueue(Buffer.from(`"Cut at ${mostRows} rows. Export the rest with the before filter."\r\n`));
      }
      controller.close();
    },
  });
}
