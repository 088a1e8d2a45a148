// Reads safetensors and writes GGUF. llama.cpp's own converter needs Python and PyTorch, gigabytes for two small models.
import { closeSync, openSync, readFileSync, writeFileSync } from "node:fs";

export interface Tensor {
  shape: number[];
  values: Float32Array;
}

/** A number is written as a 32-bit unsigned integer, unless it is wrapped. */
export type Setting = string | boolean | number | { float: number } | string[] | Int32Array | Float32Array | Buffer;

const alignment = 32;
const types = { uint8: 0, uint32: 4, int32: 5, float32: 6, boolean: 7, string: 8, array: 9 };

/** Gives a function from a tensor's name to its values. */
export function readSafetensors(path: string): (name: string) => Tensor {
  const file = readFileSync(path);
  const start = 8 + Number(file.readBigUInt64LE());
  const header = JSON.parse(file.toString("utf8", 8, start));
  return (name) => {
    const { dtype, shape, data_offsets: offsets } = header[name];
    const { buffer } = new Uint8Array(file.subarray(start + offsets[0], start + offsets[1]));
    if (dtype === "F32") return { shape, values: new Float32Array(buffer) };
    if (dtype !== "BF16") throw new Error(`${name} is ${dtype}. Only F32 and BF16 are read.`);
    const widened = new Uint32Array(new Uint16Array(buffer)).map((upperHalf) => upperHalf << 16);
    return { shape, values: new Float32Array(widened.buffer) };
  };
}

function bytesOf(values: ArrayBufferView): Buffer {
  return Buffer.from(values.buffer, values.byteOffset, values.byteLength);
}

const uint32 = (value: number): Buffer => bytesOf(Uint32Array.of(value));
const uint64 = (value: number): Buffer => bytesOf(BigUint64Array.of(BigInt(value)));
const text = (value: string): Buffer => Buffer.concat([uint64(Buffer.byteLength(value)), Buffer.from(value)]);
const padding = (length: number): number => (alignment - (length % alignment)) % alignment;

function encoded(setting: Setting): Buffer[] {
  if (typeof setting === "string") return [uint32(types.string), text(setting)];
  if (typeof setting === "boolean") return [uint32(types.boolean), Buffer.of(Number(setting))];
  if (typeof setting === "number") return [uint32(types.uint32), uint32(setting)];
  if ("float" in setting) return [uint32(types.float32), bytesOf(Float32Array.of(setting.float))];
  const list = (type: number, items: Buffer) => [uint32(types.array), uint32(type), uint64(setting.length), items];
  if (Array.isArray(setting)) return list(types.string, Buffer.concat(setting.map(text)));
  if (setting instanceof Int32Array) return list(types.int32, bytesOf(setting));
  return list(setting instanceof Float32Array ? types.float32 : types.uint8, bytesOf(setting));
}

export function writeGguf(path: string, settings: Record<string, Setting>, tensors: Map<string, Tensor>): void {
  const entries = Object.entries(settings);
  const head = [Buffer.from("GGUF"), uint32(3), uint64(tensors.size), uint64(entries.length)];
  head.push(...entries.flatMap(([name, setting]) => [text(name), ...encoded(setting)]));
  let offset = 0;
  for (const [name, { shape, values }] of tensors) {
    // GGUF lists dimensions innermost first, and its type 0 is a 32-bit float.
    head.push(text(name), uint32(shape.length), ...shape.toReversed().map(uint64), uint32(0), uint64(offset));
    offset += values.byteLength + padding(values.byteLength);
  }
  const file = openSync(path, "w");
  for (const block of [Buffer.concat(head), ...[...tensors.values()].map(({ values }) => bytesOf(values))]) {
    writeFileSync(file, block);
    writeFileSync(file, Buffer.alloc(padding(block.length)));
  }
  closeSync(file);
}
