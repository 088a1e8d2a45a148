import { defineTool, type Tool } from "countersign";
import { z } from "zod";
import type { Business } from "../company/business.ts";
import { inBoth } from "../company/names.ts";
import { fields } from "./wording.ts";

export function getOrderStatus(business: Business): Tool {
  return defineTool({
    name: "get_order_status",
    title: inBoth("Get order status", "查询订单"),
    fields: fields("order_id"),
    description:
      "Look up one of the user's own purchase orders. Returns its item, status and expected delivery date. " +
      "Use it when the user asks where an order is. Do not use it for expense claims.",
    effect: "read",
    roles: ["employee"],
    input: z.object({
      order_id: z
        .string()
        .regex(/^ORD-\d{4}$/)
        .describe("The order's id: ORD- and the four digits that the user gave. If they gave none, ask them."),
    }),
    output: z.object({ id: z.string(), item: z.string(), status: z.string(), expectedOn: z.string() }),
    trusted: true,
    load: ({ input }) => business.order(input.order_id),
    authorize: ({ principal, target }) => target.owner === principal.id,
    execute: ({ target: { id, item, status, expectedOn } }) => ({ id, item, status, expectedOn }),
  });
}
