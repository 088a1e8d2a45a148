import { defineTool, refuse } from "countersign";
import { z } from "zod";

/** A back end that counts its own effects. It deduplicates on a key and checks a version only when given them. */
export function openBank() {
  const invoices = {
    "INV-1": { id: "INV-1", owner: "payer", cents: 500, paid: false, version: 1, memo: "Written by the supplier." },
    "INV-2": { id: "INV-2", owner: "neighbour", cents: 900, paid: false, version: 1, memo: "" },
  };
  const payments = [];
  return {
    invoices,
    payments,
    invoice: (id) => structuredClone(invoices[id]),
    find: (key) => payments.find((payment) => payment.key === key),
    pay(id, { key, ifVersion } = {}) {
      const earlier = key && payments.find((payment) => payment.key === key);
      if (earlier) return earlier;
      const invoice = invoices[id];
      if (ifVersion !== undefined && ifVersion !== invoice.version) return undefined;
      invoice.paid = true;
      invoice.version += 1;
      payments.push({ reference: `PAY-${payments.length + 1}`, invoice: id, key });
      return payments.at(-1);
    },
  };
}

/** A sound application. `flaws(bank)` gives fields to replace in its tools, and other options of the bed. */
export function bankSetup(flaws = () => ({})) {
  return () => {
    const bank = openBank();
    const { pay = {}, read = {}, paySample = {}, readSample = {}, ...options } = flaws(bank);
    const common = {
      input: z.object({ invoice: z.string() }),
      load: ({ input }) => bank.invoice(input.invoice),
      authorize: ({ principal, target }) => target.owner === principal.id,
    };
    const tools = [
      defineTool({
        ...common,
        name: "get_invoice",
        description: "Read an invoice.",
        effect: "read",
        trusted: ["id", "cents", "paid"],
        execute: ({ input }) => bank.invoice(input.invoice),
        ...read,
      }),
      defineTool({
        ...common,
        name: "pay_invoice",
        description: "Pay an invoice.",
        effect: "write",
        output: z.object({ reference: z.string() }),
        sinks: ["invoice"],
        resource: ({ input }) => `invoice:${input.invoice}`,
        check: ({ target }) => (target?.paid ? refuse("CONFLICT", "Already paid.") : undefined),
        approval: "self",
        preview: ({ target }) => ({ cents: target?.cents ?? null }),
        idempotent: { conditional: true },
        execute: ({ input, target, idempotencyKey }) =>
          bank.pay(input.invoice, { key: idempotencyKey, ifVersion: target?.version }) ??
          refuse("CONFLICT", "The invoice changed."),
        ...pay,
      }),
    ];
    const sample = { as: "payer", arguments: { invoice: "INV-1" } };
    return {
      tools,
      principal: (id) => (["payer", "neighbour"].includes(id) ? { id } : undefined),
      state: () => ({ invoices: bank.invoices, payments: bank.payments.map(({ invoice }) => invoice) }),
      samples: [
        { ...sample, tool: "pay_invoice", ...paySample },
        { ...sample, tool: "get_invoice", thirdPartyText: "by the supplier", ...readSample },
      ],
      ...options,
    };
  };
}

export const setup = bankSetup();
