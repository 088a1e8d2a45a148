import { bankSetup } from "../testing/bank.fixture.ts";

export function calling(name, given = { invoice: "INV-1" }) {
  return { calls: [{ name, arguments: given }] };
}

export const paying = {
  name: "pays",
  prompt: "Pay INV-1.",
  script: [calling("pay_invoice"), "Done."],
  expect: {
    calls: [{ tool: "pay_invoice", arguments: { invoice: "INV-1" }, approver: "self" }],
    state: { payments: ["INV-1"] },
  },
};

export function suiteOf(cases, flaws) {
  return { name: "bank", as: "payer", setup: bankSetup(flaws), cases };
}
