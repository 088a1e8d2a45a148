import { isRecord } from "../../core/model/json.ts";
import { parseExact, quoteLongNumbers } from "../../core/model/numbers.ts";
import { markLongNumbers } from "../../core/tools/exact-json.ts";
import type { Path } from "../../core/tools/schema-walk.ts";
import { withBodyMapped } from "../remote/body.ts";

/*
 * The MCP SDK reads and writes messages with plain JSON, which rounds a 64-bit id. So a message's text is mended
 * just before the SDK parses it, and just after the SDK has written it.
 */

/** In a result's `_meta` as it is read: where `structuredContent` had a long number, which is now a string. */
export const numberPathsMetaKey = "countersign/longNumbers";

/** One message may carry its result twice, as text and as structured content. */
export const mostMessageBytes = 32 * 1024 * 1024;

function numberPaths(rounded: unknown, exact: unknown, path: Path = []): Path[] {
  if (typeof rounded === "number") return typeof exact === "string" ? [path] : [];
  if (typeof rounded !== "object" || rounded === null) return [];
  return Object.entries(rounded).flatMap(([key, member]) =>
    numberPaths(member, (exact as Record<string, unknown>)[key], [...path, key]),
  );
}

/** Quotes the long numbers of a call's arguments or structured result. A schema's bounds and the like stay numbers. */
export function keepDigits(message: string): string {
  if (quoteLongNumbers(message) === message) return message;
  const [rounded, exact] = [JSON.parse(message), parseExact(message) as ReturnType<typeof JSON.parse>];
  if (rounded?.method === "tools/call" && isRecord(rounded.params)) {
    rounded.params.arguments = exact.params.arguments;
  } else if (rounded?.result?.structuredContent !== undefined) {
    const { structuredContent } = exact.result;
    const paths = numberPaths(rounded.result.structuredContent, structuredContent);
    Object.assign(rounded.result, {
      structuredContent,
      _meta: { [numberPathsMetaKey]: paths, ...rounded.result._meta },
    });
  } else return message;
  return JSON.stringify(rounded);
}

/** A copy in which the digits at these paths are marked, so that they are written as numbers again. */
export function markNumbersAt(value: unknown, paths: readonly Path[]): unknown {
  const root = { value: paths.length > 0 ? structuredClone(value) : value };
  for (const path of paths) {
    let [holder, key]: [unknown, string | number] = [root, "value"];
    for (const step of path) [holder, key] = [Object(holder)[key], step];
    if (Object.hasOwn(Object(holder), key))
      Object(holder)[key] = markLongNumbers(Object(holder)[key], { type: "number" });
  }
  return root.value;
}

/**
 * Returns a function that takes a stream's chunks and gives back its whole lines, each rewritten. With no chunk it
 * gives the rest. A line past the limit passes as it is, for the reader to refuse.
 */
export function lineRewriter(rewrite: (line: string) => string): (chunk?: Uint8Array) => Buffer {
  let held: Uint8Array[] = [];
  let heldBytes = 0;
  return (chunk) => {
    const end = chunk ? chunk.lastIndexOf(10) + 1 : 0;
    if (chunk && end === 0 && heldBytes <= mostMessageBytes) {
      held.push(chunk);
      heldBytes += chunk.length;
      return Buffer.alloc(0);
    }
    const lines = Buffer.concat(chunk ? [...held, chunk.subarray(0, end)] : held);
    held = chunk ? [chunk.subarray(end)] : [];
    heldBytes = held[0]?.length ?? 0;
    return end === 0 && chunk ? lines : Buffer.from(lines.toString().split("\n").map(rewrite).join("\n"));
  };
}

/** The response with each line of its body rewritten as it arrives. */
export function withLinesRewritten(response: Response, rewrite: (line: string) => string): Response {
  return withBodyMapped(response, lineRewriter(rewrite));
}
