import { toStandardJsonSchema } from "@valibot/to-json-schema";
import * as v from "valibot";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import type { Schema } from "../model/tool.ts";
import { compileSchema } from "./schema.ts";

const check = async (schema: Schema, value: unknown) => compileSchema(schema, "input").validate(value);
const shown = async (schema: Schema, value: unknown) => compileSchema(schema, "output").validate(value);
const withField = (field: object, rest = {}) => ({ type: "object", properties: { field }, ...rest });

describe.each([
  ["Zod", z.object({ amount: z.number().min(1), note: z.string().optional() })],
  [
    "Valibot",
    toStandardJsonSchema(v.object({ amount: v.pipe(v.number(), v.minValue(1)), note: v.optional(v.string()) })),
  ],
  [
    "JSON Schema",
    {
      type: "object",
      properties: { amount: { type: "number", minimum: 1 }, note: { type: "string" } },
      required: ["amount"],
    },
  ],
])("%s", (_, schema) => {
  test("accepts valid arguments, and lists the schema as closed", async () => {
    expect(await check(schema, { amount: 5 })).toEqual({ value: { amount: 5 } });
    expect(compileSchema(schema, "input").json).toMatchObject({ required: ["amount"], additionalProperties: false });
  });

  test.each([{}, { amount: -5 }, { amount: "5" }])("names the field at fault in %j", async (value) => {
    expect(await check(schema, value)).toMatchObject({ issues: [{ path: "amount" }] });
  });

  test("refuses an undeclared argument, and suggests the nearest", async () => {
    expect(await check(schema, { amount: 5, ntoe: "x", user_id: "root" })).toEqual({
      issues: [
        { path: "ntoe", message: 'Unknown field. Did you mean "note"?' },
        { path: "user_id", message: "Unknown field. Remove it. Known fields: amount, note." },
      ],
    });
  });

  test("as an output, drops what it does not declare", async () => {
    expect(await shown(schema, { amount: 5, salary: 9 })).toEqual({ value: { amount: 5 } });
  });
});

describe("arguments", () => {
  test("extras pass only where the schema allows them outright", async () => {
    for (const schema of [z.looseObject({}), { type: "object", additionalProperties: true }]) {
      expect(await check(schema, { extra: 1 })).toEqual({ value: { extra: 1 } });
    }
    expect(await check({ type: "object" }, { extra: 1 })).toHaveProperty("issues");
  });

  test("a library's defaults, transforms and asynchronous rules apply", async () => {
    const schema = z.object({
      unit: z.string().default("CNY"),
      id: z
        .string()
        .trim()
        .refine(async (id) => id !== ""),
    });
    expect(await check(schema, { id: " e7 " })).toEqual({ value: { unit: "CNY", id: "e7" } });
    expect(await check(schema, { id: " " })).toMatchObject({ issues: [{ path: "id" }] });
  });

  test("a field of another branch of a union is refused, not dropped", async () => {
    const schema = z.discriminatedUnion("by", [
      z.object({ by: z.literal("card"), last4: z.string() }),
      z.object({ by: z.literal("bank"), iban: z.string() }),
    ]);
    expect(await check(schema, { by: "card", last4: "1234" })).toHaveProperty("value");
    expect(await check(schema, { by: "card", last4: "1234", iban: "x" })).toMatchObject({ issues: [{ path: "iban" }] });
  });

  test("fields that allOf and $ref declare are not taken for extras", async () => {
    const schema = { allOf: [{ $ref: "#/$defs/base" }], $defs: { base: withField({ type: "string" }) } };
    expect(await check(schema, { field: "a" })).toHaveProperty("value");
    expect(await check(schema, { field: 1 })).toHaveProperty("issues");
    expect(await check(schema, { other: 1 })).toHaveProperty("issues");
  });

  test.each([
    [{ type: "array", items: [{ type: "string" }] }, ["a"], [1]],
    [{ type: "array", prefixItems: [{ type: "string" }] }, ["a"], [1]],
    [{ type: "number", multipleOf: 0.01 }, 19.99, 19.995],
    [{ type: "string", format: "date" }, "2026-02-28", "2026-02-30"],
    [{ type: "string", pattern: "^[\\w\\-]+$" }, "a-b", "a b"],
    [{ type: "string", pattern: "^(?!root).+$" }, "alice", "root"],
    [{ type: "string", pattern: "^\\d+$" }, "12", "12\n"],
    [{ type: "string", pattern: "^(a+)+$" }, "aa", `${"a".repeat(5000)}!`],
    [{ type: "string", pattern: "^(?=a)(a+)+$" }, "aa", `${"a".repeat(64)}!`],
  ])("%j", async (field, good, bad) => {
    expect(await check(withField(field), { field: good })).toHaveProperty("value");
    expect(await check(withField(field), { field: bad })).toHaveProperty("issues");
  });

  test("an inherited property does not meet a requirement", async () => {
    expect(await check({ type: "object", required: ["toString"] }, {})).toMatchObject({
      issues: [{ path: "toString" }],
    });
  });

  test("messages say what was expected, and there are at most ten", async () => {
    const schema = withField({ type: "array", items: { enum: ["taxi", "meal"] } });
    const issues = Array.from({ length: 10 }, (_, at) => ({
      path: `field.${at}`,
      message: 'Expected one of "taxi","meal".',
    }));
    expect(await check(schema, { field: Array(50).fill("car") })).toEqual({ issues });
  });

  test("two schemas with one $id keep their own rules", async () => {
    const [text, number] = ["string", "number"].map((type) => withField({ type }, { $id: "urn:example:same" }));
    const results = await Promise.all([check(text as Schema, { field: "a" }), check(number as Schema, { field: 1 })]);
    expect(results).toEqual([{ value: { field: "a" } }, { value: { field: 1 } }]);
  });

  test("schemas that compile at the same time keep linear-time patterns", async () => {
    const patterns = ["^(a+)+$", "^(b+)+$"];
    const results = await Promise.all(
      patterns.map((pattern) => check(withField({ pattern }), { field: `${pattern[2]?.repeat(64)}!` })),
    );
    for (const result of results) expect(result).toMatchObject({ issues: [{ path: "field" }] });
  });

  test("a later change to the host's schema has no effect", async () => {
    const field = { type: "number", maximum: 5 };
    const compiled = compileSchema(withField(field), "input");
    field.maximum = 500;
    expect(await compiled.validate({ field: 100 })).toHaveProperty("issues");
  });
});

test.each([
  [withField({ type: "float" }), /properties.field.type is "float"/],
  [withField({ type: "string", required: true }), /required must be an array/],
  [withField({ pattern: "(" }), /not a valid regular expression/],
  [withField({ $ref: "#/$defs/gone" }), /not in this schema/],
  [withField({ $ref: "https://schemas.example/a.json" }), /not in this schema/],
  [withField(z.string()), /schema library's object inside/],
  [{ $async: true, type: "object" }, /\$async is not supported/],
  [z.string(), /Wrap it in an object/],
  [z.object({ at: z.date() }), /cannot be written as JSON Schema/],
  [v.object({}), /toStandardJsonSchema/],
])("a bad schema is refused when it is defined: %#", (schema, message) => {
  expect(() => compileSchema(schema, "input")).toThrow(message);
});

describe("the output allow-list", () => {
  test("holds at every depth, through references and unions", async () => {
    const schema = {
      type: "array",
      items: {
        anyOf: [{ $ref: "#/$defs/public" }, { properties: { kind: { const: "own" }, pay: {} }, required: ["kind"] }],
      },
      $defs: { public: { properties: { kind: { const: "public" }, owner: withField({ type: "string" }) } } },
    };
    const rows = [
      { kind: "public", pay: 1, owner: { field: "a", phone: "b" } },
      { kind: "own", pay: 2, extra: 3 },
    ];
    expect(await shown(schema, rows)).toEqual({
      value: [
        { kind: "public", owner: { field: "a" } },
        { kind: "own", pay: 2 },
      ],
    });
  });

  test("keeps a map's entries, and drops rather than refuses under a strict schema", async () => {
    const schema = z.strictObject({ byId: z.record(z.string(), z.object({ name: z.string() })) });
    const value = { byId: { e7: { name: "a", pay: 1 } }, extra: 1 };
    expect(await shown(schema, value)).toEqual({ value: { byId: { e7: { name: "a" } } } });
  });

  test("takes a Date whether the schema says date or string", async () => {
    for (const at of [z.date(), z.string()]) {
      expect(await shown(z.object({ at }), { at: new Date(0) })).toEqual({ value: { at: "1970-01-01T00:00:00.000Z" } });
    }
  });
});
