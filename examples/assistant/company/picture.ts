import { crc32, deflateSync } from "node:zlib";

/** Each character is five rows of three dots, one octal digit to a row. */
const glyphs: Record<string, string> = Object.fromEntries(
  (
    "A25755 B65656 C34443 D65556 E74647 F74644 G34553 H55755 I72227 J11152 K55655 L44447 M57755 N65555 O25552 P65644 " +
    "Q25563 R65655 S34216 T72222 U55557 V55552 W55775 X55255 Y55222 Z71247 075557 126227 261247 361216 455711 574616 " +
    "634757 771222 875757 975716 -00700 .00002"
  )
    .split(" ")
    .map((glyph) => [glyph[0], glyph.slice(1)]),
);
const dotPixels = 4;
const marginDots = 5;

function chunk(type: string, data: Buffer): Buffer {
  const framed = Buffer.concat([Buffer.alloc(4), Buffer.from(type), data, Buffer.alloc(4)]);
  framed.writeUInt32BE(data.length);
  framed.writeUInt32BE(crc32(framed.subarray(4, -4)), framed.length - 4);
  return framed;
}

/** A PNG of these lines as a till would print them. It stands in for a photograph. */
export function printedSlip(lines: readonly string[]): Buffer {
  const width = (Math.max(...lines.map(({ length }) => length)) * 4 + 2 * marginDots) * dotPixels;
  const height = (lines.length * 8 + 2 * marginDots) * dotPixels;
  const isInked = (x: number, y: number): boolean => {
    const [across, down] = [Math.floor(x / dotPixels) - marginDots, Math.floor(y / dotPixels) - marginDots];
    const row = glyphs[lines[Math.floor(down / 8)]?.[Math.floor(across / 4)]?.toUpperCase() ?? ""]?.[down % 8];
    return (Number(row ?? 0) & (4 >> (across % 4))) !== 0;
  };
  // Each row of grey pixels starts with a 0, which says that it is not filtered.
  const rows = Array.from({ length: height }, (_, y) =>
    Buffer.from([0, ...Array.from({ length: width }, (_, x) => (isInked(x, y) ? 50 : 246))]),
  );
  const header = Buffer.from([0, 0, 0, 0, 0, 0, 0, 0, 8, 0, 0, 0, 0]);
  header.writeUInt32BE(width, 0);
  header.writeUInt32BE(height, 4);
  return Buffer.concat([
    Buffer.from("89504e470d0a1a0a", "hex"),
    chunk("IHDR", header),
    chunk("IDAT", deflateSync(Buffer.concat(rows))),
    chunk("IEND", Buffer.alloc(0)),
  ]);
}
