import { expect, test } from "vitest";
import { formatValue } from "./reports/tables.ts";
import { allPass, newcombe, percentile, wilson } from "./statistics.ts";

const rounded = (interval) => interval.map((end) => Number(end.toFixed(4)));

// Worked examples in Newcombe's two papers of 1998, on single proportions and on their differences.
test("intervals agree with the published examples", () => {
  expect(rounded(wilson({ hits: 81, of: 263 }))).toEqual([0.2553, 0.3662]);
  expect(rounded(wilson({ hits: 0, of: 20 }))).toEqual([0, 0.1611]);
  expect(rounded(newcombe({ hits: 48, of: 80 }, { hits: 56, of: 70 }))).toEqual([0.0524, 0.3339]);
});

test("pass^k counts the draws without replacement", () => {
  expect(allPass({ hits: 6, of: 8 }, 3)).toBeCloseTo(20 / 56);
  expect(allPass({ hits: 2, of: 8 }, 3)).toBe(0);
});

test("a percentile is a value that was seen, or nothing", () => {
  expect(
    percentile(
      Array.from({ length: 20 }, (_, index) => 20 - index),
      0.95,
    ),
  ).toBe(19);
  expect(percentile([], 0.95)).toBeUndefined();
});

test("no data and near misses never read as 100% or 0%", () => {
  const shown = [null, 0.99999, 0.00001, 1, 0].map((share) => formatValue("task", share));
  expect(shown).toEqual(["no data", "99.9%", "0.1%", "100%", "0%"]);
});
