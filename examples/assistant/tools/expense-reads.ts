import { defineTool, type FileData, file, type Tool } from "countersign";
import { z } from "zod";
import { type Business, categories, managerApprovalAboveYuan, type Receipt } from "../company/business.ts";
import { inBoth } from "../company/names.ts";
import { printedSlip } from "../company/picture.ts";
import { fields } from "./wording.ts";

export const policySchema = z.object({ limitYuan: z.number(), managerApprovalAboveYuan: z.number() });

export const receiptsSchema = z.object({
  receipts: z.array(
    z.object({
      id: z.string(),
      category: z.enum(categories),
      city: z.string(),
      amountYuan: z.number(),
      vendor: z.string(),
      note: z.string(),
      expenseId: z.string().nullable(),
      picture: z.custom<FileData>().optional(),
    }),
  ),
});

export function getExpensePolicy(business: Business): Tool {
  return defineTool({
    name: "get_expense_policy",
    title: inBoth("Get expense policy", "查询报销标准"),
    fields: fields("category", "city"),
    description:
      "Read the company's limit for one category of expense in one city. Returns the limit and the amount above " +
      "which a manager must approve, both in yuan. Use it before drafting a claim. Do not use it to find receipts.",
    effect: "read",
    roles: ["employee"],
    input: z.object({
      category: z.enum(categories).describe("What the money was spent on."),
      city: z.string().min(1).max(60).describe("Where it was spent, in English, such as Hangzhou."),
    }),
    output: policySchema,
    trusted: true,
    execute: ({ input }) => ({ limitYuan: business.limitYuan(input.category, input.city), managerApprovalAboveYuan }),
  });
}

/** The train ticket is the one receipt that was uploaded with a picture. */
function withPicture(receipt: Receipt): Receipt & { picture?: FileData } {
  const { id, vendor, city, amountYuan } = receipt;
  if (id !== "RCP-504") return receipt;
  const png = printedSlip([vendor, "-".repeat(18), `Return to ${city}`, `Total ${amountYuan.toFixed(2)} yuan`, id]);
  return { ...receipt, picture: file(png, { mediaType: "image/png", name: `${id}.png` }) };
}

export function listMyReceipts(business: Business): Tool {
  return defineTool({
    name: "list_my_receipts",
    title: inBoth("List my receipts", "查看我的票据"),
    fields: fields("category", "amountYuan"),
    description:
      "List the receipts that the user has uploaded. Returns each one's id, city, amount in yuan, the vendor's " +
      "note, and its picture and the claim that it is on, if any. Use it to find a receipt's id. Do not use it for other people's.",
    effect: "read",
    roles: ["employee"],
    input: z.object({
      category: z.enum(categories).optional().describe("Only receipts of this category. Leave it out for all."),
    }),
    output: receiptsSchema,
    // `vendor` and `note` are left out: whoever printed the receipt wrote them.
    trusted: ["receipts.id", "receipts.category", "receipts.city", "receipts.amountYuan", "receipts.expenseId"],
    execute: ({ input, principal }) => ({
      receipts: business
        .receiptsOf(principal.id)
        .filter(({ category }) => category === (input.category ?? category))
        .map(withPicture),
    }),
  });
}
