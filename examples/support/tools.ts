import { type ApprovalRule, accepted, type Budget, defineTool, refuse } from "countersign";
import type { ChatMessage } from "countersign/ai-sdk";
import { z } from "zod";
import type { Bank, Shop } from "./shop.ts";

const order = z.string().describe("The order's number, such as 1001.");
const amountYuan = z.number().positive().multipleOf(0.01);
const yuan = (label: string) => ({ label, currency: "CNY" });

function approvalOfRefund(amount: number): ApprovalRule {
  return amount > 1000 ? { steps: [{ role: "supervisor" }, { role: "finance" }] } : "self";
}

/** Support staff confirm their own refunds, so without this a large one could be split into several. */
export const dailyRefunds: Budget = {
  name: "daily refunds",
  amounts: { refund: ({ input }) => (input.amountYuan > 1000 ? 0 : input.amountYuan) },
  limit: 300,
  window: { day: "Asia/Shanghai" },
  over: { role: "supervisor" },
};

/** Each tool under its name. */
export function supportTools(shop: Shop, bank: Bank) {
  const onOrder = {
    roles: ["support"],
    load: ({ input }: { input: { order: string } }) => structuredClone(shop.orders.get(input.order)),
    authorize: () => true,
  };
  return {
    get_order: defineTool({
      ...onOrder,
      name: "get_order",
      title: "Look up an order",
      description: "Read an order: its item, what was paid and what has been refunded.",
      effect: "read",
      input: z.object({ order }),
      execute: ({ target }) => target,
    }),

    refund: defineTool({
      ...onOrder,
      name: "refund",
      heading: "Refund {amountYuan} on order {order}",
      fields: { amountYuan: yuan("Amount"), refundableYuan: yuan("Still refundable") },
      description: "Refund part or all of an order to the customer's card. An order can have several refunds.",
      effect: "write",
      input: z.object({ order, amountYuan, reason: z.string().min(1).max(200) }),
      resource: ({ input }) => `order:${input.order}`,
      check: ({ input, target }) => {
        const left = Math.round((target.paidYuan - target.refundedYuan) * 100) / 100;
        return input.amountYuan > left
          ? refuse("CONFLICT", `Only ¥${left} of this order is left to refund.`)
          : undefined;
      },
      preview: ({ target: { customer, item, paidYuan, refundedYuan } }) => ({
        customer,
        item,
        refundableYuan: Math.round((paidYuan - refundedYuan) * 100) / 100,
      }),
      approval: ({ input }) => approvalOfRefund(input.amountYuan),
      // Two equal partial refunds may both be meant.
      repeats: "ask",
      idempotent: true,
      execute: ({ input, idempotencyKey }) => shop.refund(idempotencyKey, input.order, input.amountYuan),
    }),

    repay_postage: defineTool({
      ...onOrder,
      name: "repay_postage",
      heading: "Repay {amountYuan} of postage on order {order}",
      fields: { amountYuan: yuan("Amount") },
      description:
        "Repay what a customer spent on returning an order, by bank transfer, once for each order. Use it only when " +
        "the postage receipt is attached. The bank confirms later.",
      effect: "write",
      input: z.object({ order, amountYuan: amountYuan.max(100) }),
      key: ({ input }) => input.order,
      preview: ({ target: { customer, item } }) => ({ customer, item }),
      approval: "self",
      irreversible: true,
      idempotent: true,
      execute: ({ input, idempotencyKey }) =>
        accepted({ reference: bank.startPayout(idempotencyKey, input.amountYuan) }),
    }),
  };
}

export type SupportMessage = ChatMessage<ReturnType<typeof supportTools>>;
