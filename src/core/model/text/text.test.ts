import { readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { languageFor, localize, renderMessage, renderPreview, renderValue } from "./index.ts";
import { catalogues } from "./phrase.ts";

const bare = { tool: "pay", arguments: {}, details: null, irreversible: false, notes: [], origins: [] };

test.each([
  [860, { currency: "CNY" }, "¥860"],
  [0.125, { currency: "CNY" }, "¥0.125"],
  [-5, { currency: "CNY", decimals: 2 }, "-¥0.05"],
  ["90071992547409931", { currency: "CNY", decimals: 2 }, "¥900,719,925,474,099.31"],
  [12, { currencyField: "unit" }, "US$12"],
  [12, { currencyField: "other" }, "12"],
  [1e-30, { currency: "CNY" }, "1e-30"],
  ["all of it", { currency: "CNY" }, "all of it"],
])("the amount %s with %j reads %s", (amount, field, text) => {
  const shown = renderValue({ amount, unit: "usd", other: "points" }, "zh-CN", { fields: { amount: field } });
  expect(shown.fields[0].text).toBe(text);
});

test("a nested value's text holds all of it, and a label by path outranks one by name", () => {
  const fields = { "rows.n": { label: "Count" }, n: { label: "Number" } };
  expect(renderValue({ n: null, rows: [{ n: 1, constructor: true }, { n: 2 }] }, "en", { fields }).text).toBe(
    "Number: None\nRows: \n  1. Count: 1\n    Constructor: Yes\n  2. Count: 2",
  );
});

test("a heading keeps a long value to one line, and gives way to the title if a value is missing", () => {
  const wording = { title: "Pay", heading: "Pay {to}, now", summary: "It goes to {to}." };
  const shown = (args) => renderPreview({ ...bare, arguments: args, wording }, "en");
  expect(shown({ to: `a\n${"b".repeat(99)}` }).heading).toBe(`Pay a ${"b".repeat(58)}…, now`);
  expect(shown({}).heading).toBe("Pay");
  expect(shown({ to: "x" }).details.text).toBe("What this does: It goes to x.");
});

test("what was stored without codes, or with a newer version's, shows its text", () => {
  const origins = [{ path: "to", value: "x", origin: "unknown", suspicious: true, explanation: "Odd." }];
  const { warnings } = renderPreview({ ...bare, origins, notes: [{ kind: "policy", message: "Large." }] }, "zh-CN");
  expect(warnings.map(({ text }) => text)).toEqual(["Odd.", "Large."]);
  expect(renderMessage({ message: "New.", phrase: { code: "toString" } }, "zh-CN")).toBe("New.");
});

test("a reader gets the closest language that there is", () => {
  expect(["zh", "zh-Hans-CN", "en-GB", "fr", undefined].map(languageFor)).toEqual(["zh-CN", "zh-CN", "en", "en", "en"]);
  const texts = [{ en: "a", zh: "甲" }, { ja: "い", en: "b" }, { en: "c", und: "丙" }, { ja: "え" }];
  expect(texts.map((text) => localize(text, "zh-CN"))).toEqual(["甲", "b", "丙", "え"]);
});

test("no sentence of the Chinese catalogue was left in English", () => {
  const entries = Object.entries(catalogues["zh-CN"].phrases).filter(([code]) => code !== "own_words");
  expect(entries.filter(([, entry]) => !/\p{Script=Han}/u.test(String(entry)))).toEqual([]);
});

test("the folder imports nothing that a browser lacks", () => {
  const folder = new URL(".", import.meta.url);
  const imported = readdirSync(folder)
    .filter((name) => !name.endsWith(".test.ts"))
    .flatMap((name) => [...readFileSync(new URL(name, folder), "utf8").matchAll(/^import (?!type )[^;]*"([^"]+)";/gm)]);
  expect(imported.map(([, from]) => from).filter((from) => !from.startsWith("./"))).toEqual(["../approval-rule.ts"]);
});
