import { expect, test } from "vitest";
import { batchesOf } from "./batches.ts";

function totalsOf(fields, ...calls) {
  const approvals = calls.map((given) => ({
    tool: "pay",
    requirements: [],
    preview: { arguments: given, details: null, notes: [], wording: { fields } },
  }));
  return batchesOf(approvals).map(({ totals }) =>
    totals.map(({ name, sum, currency }) => `${name} ${sum} ${currency}`),
  );
}

test("a total is in whole units of the declared currency, and currencies are kept apart", () => {
  const fields = { n: { currencyField: "ccy", decimals: 2 } };
  const calls = [{ n: 150_001, ccy: "CNY" }, { n: 5, ccy: "USD" }, { n: "250000", ccy: "cny" }, { n: 7 }];
  expect(totalsOf(fields, ...calls)).toEqual([["n 4000.01 CNY"], ["n 0.05 USD"], []]);
});

test("two fields that swap currencies are not added up", () => {
  const fields = { n: { currencyField: "ccy" } };
  const [yuan, dollars] = [
    { n: 1, ccy: "CNY" },
    { n: 1, ccy: "USD" },
  ];
  expect(totalsOf(fields, { sell: yuan, buy: dollars }, { sell: dollars, buy: yuan })).toEqual([[]]);
});

test("no name makes a field an amount, and a price for one or a balance is not added up", () => {
  const money = { currency: "CNY" };
  const call = { cost_center: "4100", feedback: 2, amount: 3, unitPrice: 20, 单价: 20, balance: 9, paid: 0.1 };
  const fields = { unitPrice: money, 单价: money, balance: money, paid: money };
  expect(totalsOf(fields, call, call, call)).toEqual([["paid 0.3 CNY"]]);
});
