import { defineTool, type Tool } from "countersign";
import { z } from "zod";
import type { Business } from "../company/business.ts";

export function getOrderStatus(business: Business): Tool {
  return defineTool({
    name: "get_order_status",
    description:
      "Look up one of the user's own purchase orders. Returns its item, status and expected delivery date. " +
      "Use it when the user asks where an order is. Do not use it for expense claims.",
    effect: "read",
    roles: ["employee"],
    input: z.object({
      order_id: z
        .string()
        .regex(/^ORD-\d{4}$/)
        .describe("The order's id as the user gave it, such as ORD-1042."),
    }),
    output: z.object({ id: z.string(), item: z.string(), status: z.string(), expectedOn: z.string() }),
    trusted: true,
    load: ({ input }) => business.order(input.order_id),
    authorize: ({ principal, target }) => target.owner === principal.id,
    execute: ({ target }) => target,
  });
}
