import { expect, test } from "vitest";
import { matches, mismatch } from "./match.ts";

test.each([
  [{ a: 1 }, { a: 1, b: 2 }, { a: "1" }],
  [
    [1, { a: 1 }],
    [1, { a: 1, b: 2 }],
    [1, { a: 1 }, 3],
  ],
  [[], [], {}],
  [{}, { a: 1 }, undefined],
  [null, null, undefined],
  [{ $contains: "abc" }, "xABCx", "ab"],
  [{ $regex: "^a+$" }, "aa", "ab"],
  [/a/g, "a", 1],
  [{ $oneOf: [1, { a: 1 }] }, { a: 1 }, 2],
  [{ cc: { $absent: true } }, {}, { cc: null }],
  [{ constructor: { $absent: true } }, {}, { constructor: 1 }],
  [{ $min: 1, $max: 3 }, 3, 4],
  [{ $length: { $min: 1 } }, [0], []],
  [{ $some: { a: 1 } }, [{}, { a: 1 }], [{}]],
  [{ $not: { $contains: "a" } }, "b", "a"],
  [(value) => value > 1, 2, 1],
])("%j takes %j and not %j", (pattern, good, bad) => {
  expect([matches(good, pattern), matches(good, pattern), matches(bad, pattern)]).toEqual([true, true, false]);
});

test("a mismatch names the place and both values", () => {
  expect(mismatch({ rows: [{ id: 7 }] }, { rows: [{ id: "7" }] }, "state")).toBe('state.rows.0.id is 7, expected "7"');
});
