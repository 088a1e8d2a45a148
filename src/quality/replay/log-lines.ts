import { createReadStream } from "node:fs";
import { pipeline } from "node:stream";
import { createGunzip } from "node:zlib";

export const longestLine = 32 * 1024 * 1024;

/** A file's lines, one in memory at a time. A line past the limit is given as undefined, and is not kept. */
export async function* linesOf(file: string): AsyncGenerator<string | undefined> {
  const bytes = createReadStream(file);
  // A fault in either stream reaches the loop below, through the last of them.
  const source = /\.gz$/i.test(file) ? pipeline(bytes, createGunzip(), () => {}) : bytes;
  let line: string | undefined = "";
  for await (const chunk of source.setEncoding("utf8") as AsyncIterable<string>) {
    for (const [index, piece] of chunk.split("\n").entries()) {
      if (index > 0) {
        yield line;
        line = "";
      }
      line = line === undefined || line.length + piece.length > longestLine ? undefined : line + piece;
    }
  }
  if (line !== "") yield line;
}
