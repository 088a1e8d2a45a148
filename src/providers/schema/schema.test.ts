import { Ajv2020 } from "ajv/dist/2020.js";
import { expect, test } from "vitest";
import { z } from "zod";
import { anthropicStrict, openaiStrict, whyNotStrict } from "./dialects.ts";
import { looseForm } from "./loose.ts";
import { withoutStrictNulls } from "./restore.ts";
import { strictFaults } from "./rules.fixture.ts";

const json = (schema) => z.toJSONSchema(schema, { io: "input" });
const accepts = (schema, value) => new Ajv2020({ strict: false, validateFormats: false }).validate(schema, value);
const tree = z.object({
  name: z.string().optional(),
  get children() {
    return z.array(tree);
  },
});
const payment = z.discriminatedUnion("by", [
  z.object({ by: z.literal("card"), memo: z.string().optional() }),
  z.object({ by: z.literal("bank"), iban: z.string(), memo: z.string().nullable() }),
]);
const order = json(
  z.object({
    lines: z.array(z.object({ count: z.int().min(1), gift: z.boolean().optional() })).min(2),
    payment,
    link: z.url().optional(),
    coupon: z.string().nullable(),
  }),
);

test("meets each provider's rules, and tells the model of a constraint that had to go", () => {
  expect(strictFaults(openaiStrict(order).schema, "openai")).toEqual([]);
  expect(strictFaults(anthropicStrict(order).schema, "anthropic")).toEqual([]);
  expect(openaiStrict(order).schema.properties.link.description).toContain('format: "uri"');
  expect(anthropicStrict(order).schema.properties.lines.description).toContain("minItems: 2");
});

test("takes out the nulls that stand for absent properties, and keeps those that were meant", () => {
  const lines = [
    { count: 1, gift: null },
    { count: 2, gift: true },
  ];
  const byCard = { lines, payment: { by: "card", memo: null }, link: null, coupon: null };
  expect(accepts(openaiStrict(order).schema, byCard)).toBe(true);
  expect(withoutStrictNulls(byCard, order)).toEqual({
    lines: [{ count: 1 }, lines[1]],
    payment: { by: "card" },
    coupon: null,
  });
  const byBank = { by: "bank", iban: "X", memo: null };
  expect(withoutStrictNulls({ ...byCard, payment: byBank }, order).payment).toEqual(byBank);
});

test("follows recursion for OpenAI, and gives it up for Anthropic", () => {
  const given = { name: "a", children: [{ name: null, children: [] }] };
  expect(accepts(openaiStrict(json(tree)).schema, given)).toBe(true);
  expect(withoutStrictNulls(given, json(tree))).toEqual({ name: "a", children: [{ children: [] }] });
  expect(whyNotStrict(json(tree), "anthropic")).toContain("is recursive");
});

test.each([
  [z.object({ labels: z.record(z.string(), z.string()) }), '"labels" is an open object'],
  [z.object({ due: z.string().nullish() }), '"due" is both optional and nullable'],
  [z.object({ any: z.unknown() }), '"any" has no type'],
  [z.object({ pair: z.tuple([z.string(), z.number()]) }), '"pair" uses prefixItems'],
  [z.object({ code: z.enum(Array.from({ length: 1001 }, (_, n) => `c${n}`)) }), "1001 enum values"],
  [payment, "the root is a union"],
])("is not strict where that would change what a model can ask for: %#", (schema, reason) => {
  expect(whyNotStrict(json(schema), "openai")).toContain(reason);
});

test("flattens a union at the root into an object that accepts every branch", () => {
  const loose = looseForm(json(payment));
  expect(Object.keys(loose).sort()).toEqual(["description", "properties", "required", "type"]);
  expect(accepts(loose, { by: "card" })).toBe(true);
  expect(accepts(loose, { by: "bank", iban: "X", memo: null })).toBe(true);
  expect(accepts(loose, { by: "cash" })).toBe(false);
});

test("mends the arrays that providers refuse", () => {
  const properties = { bare: { type: "array" }, pair: { type: "array", items: [{ type: "string" }] } };
  expect(looseForm({ type: "object", properties }).properties).toEqual({
    bare: { type: "array", items: {} },
    pair: { type: "array", prefixItems: [{ type: "string" }], items: {} },
  });
});
