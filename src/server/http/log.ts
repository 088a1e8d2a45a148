import { pino } from "pino";
import { redactText } from "../../core/results/redact.ts";
import type { Log } from "./options.ts";

/** One JSON object a line, on standard error unless told otherwise: standard output may be carrying MCP. */
export function jsonLog(destination: { write(line: string): unknown } = process.stderr): Log {
  return pino(
    { base: null, timestamp: pino.stdTimeFunctions.isoTime, formatters: { level: (level) => ({ level }) } },
    destination,
  );
}

export const silentLog: Log = { info: () => {}, warn: () => {}, error: () => {} };

/** An error and what caused it, cleared of secrets. */
export function causeOf(error: unknown): string {
  const cause = error instanceof Error && error.cause instanceof Error ? ` (${error.cause.message})` : "";
  return redactText(`${error}${cause}`);
}

export function stackOf(error: unknown): string | undefined {
  return error instanceof Error && error.stack ? redactText(error.stack) : undefined;
}
