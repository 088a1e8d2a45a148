import type { Log } from "../server/http/options.ts";
import { printable } from "./terminal.ts";

function write(fields: object, message: string): void {
  const { source, file, line } = fields as { source?: string; file?: string; line?: number };
  console.error(printable(`${file === undefined ? source : `${file}:${line}`}: ${message}`));
}

/** For commands that only examine a config: what its servers say, and what is left out, on standard error. */
export const terminalLog: Log = { info: write, warn: write, error: write };
