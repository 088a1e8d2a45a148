import { defineTool, refuse, type Tool } from "countersign";
import { z } from "zod";
import type { Business } from "../company/business.ts";
import { inBoth } from "../company/names.ts";
import { companyDomain, isCompanyAddress } from "../company/people.ts";
import { expenseInput, expenseSchema, orRefusal } from "./expense-changes.ts";
import { fields, recorded } from "./wording.ts";

/** Unlike a mail, sharing can be taken back, so its requester may stop being asked. */
export function shareExpense(business: Business): Tool {
  return defineTool({
    name: "share_expense",
    title: inBoth("Share expense", "共享报销单"),
    heading: inBoth("Share expense {expense_id} with {to}", "把报销单 {expense_id} 共享给 {to}"),
    fields: fields("expense_id", "to", "amountYuan", "purpose", "status"),
    description:
      `Let one colleague at ${companyDomain} read one of the user's claims. The user confirms it first. Returns the ` +
      "claim. Use it only when the user asks to share a claim. Do not use it to ask for approval or payment.",
    effect: "write",
    roles: ["employee"],
    input: expenseInput.extend({
      to: z.email().max(254).describe("The colleague's address, exactly as the user wrote it."),
    }),
    output: expenseSchema,
    trusted: true,
    sinks: ["to"],
    validate: ({ input }) =>
      isCompanyAddress(input.to)
        ? undefined
        : refuse(
            "INVALID_ARGUMENT",
            inBoth(
              `A claim can only be shared with addresses at ${companyDomain}.`,
              `报销单只能共享给 ${companyDomain} 的地址。`,
            ),
          ),
    load: ({ input }) => business.expense(input.expense_id),
    authorize: ({ principal, target }) => target.owner === principal.id,
    approval: "self",
    remember: true,
    preview: ({ target }) => ({ amountYuan: target.amountYuan, purpose: recorded(target.purpose) }),
    idempotent: true,
    execute: ({ input, target, principal, idempotencyKey, attempt }) =>
      orRefusal(() =>
        business.share(target.id, target.version, input.to, { person: principal.id, idempotencyKey, attempt }),
      ),
  });
}
