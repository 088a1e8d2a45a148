import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { openaiChat } from "../../providers/openai/chat.ts";
import { defaultLimits as limits } from "../model/limits.ts";
import { parseExact, quoteLongNumbers } from "../model/numbers.ts";
import { readAndMend } from "./arguments-read.ts";
import { stringifyExact } from "./exact-json.ts";
import { compileSchema } from "./schema.ts";

const order = z.object({
  id: z.string(),
  amount: z.number().optional(),
  count: z.int().optional(),
  dry: z.boolean().optional(),
  coupon: z.string().optional(),
  day: z.iso.date().optional(),
  size: z.union([z.number(), z.literal("all")]).optional(),
  either: z.union([z.number(), z.string()]).optional(),
  cover: z.enum(["None", "Full"]).optional(),
  lines: z.array(z.object({ quantity: z.int(), note: z.string().optional() })).optional(),
  pay: z
    .discriminatedUnion("by", [
      z.object({ by: z.literal("card"), ref: z.string() }),
      z.object({ by: z.literal("points"), ref: z.number() }),
    ])
    .optional(),
});

/** Reads and validates, as the pipeline does. */
async function read(definition, raw, { effect = "write", codec = undefined, longNumbers = false } = {}) {
  const schema = compileSchema(definition, "input");
  const result = await readAndMend(raw, { tool: { effect, longNumbers }, schema, limits, codec });
  const validation = await schema.validate(result.arguments);
  if ("issues" in validation) throw new Error(JSON.stringify(validation.issues));
  return result;
}

describe.each([
  ["a Standard Schema", order],
  ["JSON Schema", z.toJSONSchema(order, { io: "input", reused: "ref" })],
])("with %s", (_name, schema) => {
  test("slips with one reading are mended and listed", async () => {
    const sent = {
      id: 1001,
      amount: "12.50",
      dry: "false",
      coupon: null,
      size: "3",
      lines: [{ quantity: "2", note: null }],
    };
    expect(await read(schema, JSON.stringify(sent))).toEqual({
      arguments: { id: "1001", amount: 12.5, dry: false, size: 3, lines: [{ quantity: 2 }] },
      mended: [
        { path: "coupon", kind: "omitted" },
        { path: "lines.0.note", kind: "omitted" },
        { path: "id", kind: "string" },
        { path: "amount", kind: "number" },
        { path: "dry", kind: "boolean" },
        { path: "size", kind: "number" },
        { path: "lines.0.quantity", kind: "number" },
      ],
    });
  });

  test("valid values are left alone", async () => {
    const sent = { id: "500", coupon: "", either: "7", cover: "None", lines: [{ quantity: 1, note: "null" }] };
    expect(await read(schema, sent)).toEqual({ arguments: sent });
  });

  test("a union's tag says how its fields are read", async () => {
    const pay = async (by, ref) => (await read(schema, { id: "a", pay: { by, ref } })).arguments.pay;
    expect([await pay("card", 42), await pay("points", "42")]).toEqual([
      { by: "card", ref: "42" },
      { by: "points", ref: 42 },
    ]);
  });

  test.each([
    { amount: "1,000" },
    { amount: "007" },
    { amount: " 5" },
    { amount: "1e3" },
    { amount: "null" },
    { count: "1.5" },
    { dry: "yes" },
    { dry: 1 },
    { id: 1.1 },
    { id: true },
    { id: null },
  ])("%j is refused", async (slip) => {
    await expect(read(schema, { id: "a", ...slip }, { effect: "read" })).rejects.toThrow(Object.keys(slip)[0]);
  });

  test.each([{ amount: "" }, { day: "" }, { cover: "" }, { amount: "None" }])(
    "%j is omitted in a read and refused in a change",
    async (blank) => {
      const mended = [{ path: Object.keys(blank)[0], kind: "omitted" }];
      expect(await read(schema, { id: "a", ...blank }, { effect: "read" })).toEqual({ arguments: { id: "a" }, mended });
      await expect(read(schema, { id: "a", ...blank })).rejects.toThrow(/is not a value for this field/);
    },
  );

  test('under strict mode null and "null" mean absent, and only the second is a slip', async () => {
    const strict = { codec: openaiChat };
    expect(await read(schema, { id: "null", amount: null, coupon: "null", cover: "None" }, strict)).toEqual({
      arguments: { id: "null", cover: "None" },
      mended: [{ path: "coupon", kind: "omitted" }],
    });
    await expect(read(schema, { id: "a", coupon: "None" }, strict)).rejects.toThrow(/^coupon: "None"/);
    const asRead = await read(schema, { id: "a", coupon: "None" }, { ...strict, effect: "read" });
    expect(asRead.arguments).toEqual({ id: "a" });
    const loose = await read(schema, { id: "a", coupon: "null" }, { codec: openaiChat.with({ strict: false }) });
    expect(loose.arguments.coupon).toBe("null");
  });

  test("too many values, or too many empty rows, are refused before validation", async () => {
    const rows = (count) => `{"id":"a","lines":[${Array(count).fill("{}")}]}`;
    await expect(read(schema, rows(340_000))).rejects.toThrow("limit of 100000 values");
    await expect(read(schema, rows(99_000))).rejects.toThrow("More than 1000 required fields or rows");
    await expect(read(schema, { id: "a", lines: Array(99_000).fill(0) })).rejects.toThrow("More than 1000");
    const lines = Array(40_000).fill({ quantity: 1 });
    expect((await read(schema, { id: "a", lines })).arguments.lines).toHaveLength(40_000);
  });
});

test("a null that the schema takes is kept", async () => {
  expect(await read(z.object({ note: z.string().nullish() }), { note: null })).toEqual({ arguments: { note: null } });
});

describe("long numbers", () => {
  const schema = {
    type: "object",
    properties: {
      id: { type: "integer", format: "int64", maximum: "9223372036854775807" },
      count: { type: "integer" },
      price: { type: "number" },
      label: { type: "string" },
      ids: { type: "array", items: { type: "integer" } },
    },
  };

  test.each(['{"id":2064875200729235458}', '{"id":"2064875200729235458"}', { id: 2064875200729235458n }])(
    "an int64 given as %o keeps its digits",
    async (raw) => {
      const { arguments: args } = await read(schema, raw);
      expect(stringifyExact(args, schema)).toBe('{"id":2064875200729235458}');
    },
  );

  test("they are written bare only where the schema wants a number", async () => {
    const text = '{"price":12345678901234567.89,"label":"2064875200729235458","ids":[1,9007199254740993]}';
    expect(stringifyExact((await read(schema, text, { longNumbers: true })).arguments, schema)).toBe(text);
  });

  test("a tool that takes JavaScript numbers is never given a silently rounded one", async () => {
    await expect(read(schema, '{"count":9007199254740993}')).rejects.toThrow("too many digits");
    await expect(read(schema, '{"price":1234567890123456.78}')).rejects.toThrow("too many digits");
    await expect(read(schema, '{"id":9223372036854775808}')).rejects.toThrow("outside the range");
    await expect(read(schema, '{"count":12345678901234567.5}', { longNumbers: true })).rejects.toThrow("whole");
    expect(await read(schema, '{"price":3.14159265358979323846}')).toEqual({
      arguments: { price: Math.PI },
      mended: [{ path: "price", kind: "rounded" }],
    });
  });

  test.each([schema, z.object({ price: z.number() })])("an output schema lets them through", async (output) => {
    const value = { price: "12345678901234567.89" };
    expect(await compileSchema(output, "output").validate(value)).toEqual({ value });
  });

  test("any number survives being read and written", () => {
    const literal = fc.tuple(fc.bigInt(-(10n ** 30n), 10n ** 30n), fc.option(fc.bigInt(0n, 10n ** 20n)));
    fc.assert(
      fc.property(literal, ([whole, fraction]) => {
        const digits = fraction === null ? `${whole}` : `${whole}.${fraction}1`;
        const text = `{"price":${digits},"label":"see ${digits}"}`;
        fc.pre(!digits.startsWith("0.000000"));
        expect(stringifyExact(parseExact(text), schema)).toBe(text);
        expect(JSON.parse(quoteLongNumbers(text))).toEqual(parseExact(text));
      }),
      { seed: 1, numRuns: 500 },
    );
  });
});
