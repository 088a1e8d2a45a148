import { createReadStream } from "node:fs";
import { pipeline } from "node:stream";
import { createGunzip } from "node:zlib";

export const longestLine = 32 * 1024 * 1024;

const lineFeed = 0x0a;

/**
 * A file's lines, one in memory at a time. A line past the limit is given as undefined, and is not kept.
 * They are bytes, so that one line in another encoding spoils no other.
 */
export async function* linesOf(file: string): AsyncGenerator<Buffer | undefined> {
  const bytes = createReadStream(file);
  // A fault in either stream reaches the loop below, through the last of them.
  const source = /\.gz$/i.test(file) ? pipeline(bytes, createGunzip(), () => {}) : bytes;
  let pieces: Buffer[] = [];
  let length = 0;
  const add = (piece: Buffer): void => {
    length += piece.length;
    if (length > longestLine) pieces = [];
    else pieces.push(piece);
  };
  const take = (): Buffer | undefined => {
    const line = length > longestLine ? undefined : Buffer.concat(pieces);
    [pieces, length] = [[], 0];
    return line;
  };
  for await (const chunk of source as AsyncIterable<Buffer>) {
    let start = 0;
    for (let end = chunk.indexOf(lineFeed); end >= 0; end = chunk.indexOf(lineFeed, start)) {
      add(chunk.subarray(start, end));
      yield take();
      start = end + 1;
    }
    add(chunk.subarray(start));
  }
  if (length > 0) yield take();
}
