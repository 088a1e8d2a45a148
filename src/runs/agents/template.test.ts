import fc from "fast-check";
import { expect, it } from "vitest";
import { fillTemplate, templateOf } from "./template.ts";

const stored = (value) => JSON.parse(JSON.stringify(value));
const text = fc.string({
  unit: fc.constantFrom("n", "u", "\\", "\n", '"', "字", "\ud83d", "\ude00"),
  maxLength: 40,
  size: "max",
});

it("a stored template gives the very same text, whichever of its values the messages hold", () => {
  const parts = fc.array(fc.tuple(text, fc.oneof(text, fc.object({ maxDepth: 2 })), fc.boolean()));
  fc.assert(
    fc.property(parts, (all) => {
      const messages = all.map(([before, value, isHeld]) => ({
        content: !isHeld ? before : typeof value === "string" ? before + value : value,
      }));
      const values = all.map(([, value]) => value);
      const filled = fillTemplate(stored(templateOf(messages, values)), stored(values));
      expect(JSON.stringify(filled)).toBe(JSON.stringify(messages));
    }),
    { seed: 7, numRuns: 500 },
  );
});

it("arguments are taken out whether a provider gives them as text or as an object", () => {
  const given = { invoice: "INV-2041", note: '给 "供应商"' };
  for (const input of [given, JSON.stringify(given)])
    expect(JSON.stringify(templateOf([{ type: "tool_use", input }], [input]))).not.toContain("INV-2041");
});
