import { type ApprovalRule, defineTool, localized, type Refusal, refuse, type Tool } from "countersign";
import { z } from "zod";
import {
  type Business,
  Declined,
  type Expense,
  expenseStatuses,
  financeApprovalAboveYuan,
  managerApprovalAboveYuan,
  notADraft,
} from "../company/business.ts";
import { categoryNames, inBoth, inChinese } from "../company/names.ts";
import { nameOf } from "../company/people.ts";
import { fields, recorded } from "./wording.ts";

export const expenseSchema = z.object({
  id: z.string(),
  status: z.enum(expenseStatuses),
  amountYuan: z.number(),
  reference: z.string().nullable(),
});

export const expenseInput = z.object({
  expense_id: z
    .string()
    .regex(/^EXP-\d{4}$/)
    .describe("The claim's id, EXP- and four digits, from the user, create_expense_draft or list_my_receipts."),
});

/** Only the business system's own "no" proves that nothing happened. Any other error leaves the outcome unknown. */
export function orRefusal(change: () => Expense): Expense | Refusal {
  try {
    return change();
  } catch (error) {
    if (!(error instanceof Declined)) throw error;
    return refuse(error.reason === "not_yours" ? "FORBIDDEN" : "CONFLICT", error.words);
  }
}

function closing({ output }: { output: Expense }): { name: string; arguments: object } {
  return { name: "close_expense", arguments: { expense_id: output.id } };
}

function approvalFor({ amountYuan }: Expense): ApprovalRule {
  if (amountYuan > financeApprovalAboveYuan) return { steps: [{ role: "manager" }, { role: "finance" }] };
  return amountYuan > managerApprovalAboveYuan ? { role: "manager" } : "self";
}

export function createExpenseDraft(business: Business): Tool {
  return defineTool({
    name: "create_expense_draft",
    title: inBoth("Create expense draft", "起草报销单"),
    heading: inBoth(
      "Draft a claim for {receipt_id}, {preview.amountYuan}",
      "为票据 {receipt_id} 起草报销单，{preview.amountYuan}",
    ),
    fields: fields("receipt_id", "purpose", "amountYuan", "category", "city", "status"),
    description:
      "Create a draft expense claim from one of the user's receipts; the amount comes from the receipt. Returns " +
      "the draft's id. Use it once the policy allows the amount. It does not ask for payment: submit_expense does.",
    effect: "draft",
    roles: ["employee"],
    input: z.object({
      receipt_id: z
        .string()
        .regex(/^RCP-\d{3,}$/)
        .describe("The receipt's id, exactly as list_my_receipts gave it."),
      purpose: z.string().min(1).max(200).describe("The business reason, in one sentence."),
    }),
    output: expenseSchema,
    trusted: true,
    sinks: ["receipt_id"],
    resource: ({ input }) => `receipt:${input.receipt_id}`,
    load: ({ input }) => business.receipt(input.receipt_id),
    authorize: ({ principal, target }) => target.owner === principal.id,
    check: ({ target }) =>
      target.expenseId
        ? refuse(
            "CONFLICT",
            inBoth(
              `That receipt is already on the claim ${target.expenseId}.`,
              `该票据已用于报销单 ${target.expenseId}。`,
            ),
          )
        : undefined,
    // Runs unasked, unless third-party text may have chosen the receipt or written the purpose.
    approval: "if-influenced",
    preview: ({ target }) => ({
      amountYuan: target.amountYuan,
      category: target.category,
      city: recorded(target.city),
    }),
    // The business system itself refuses a receipt that is on another claim.
    idempotent: { conditional: true },
    execute: ({ input, principal, idempotencyKey, attempt }) =>
      orRefusal(() =>
        business.createDraft(input.receipt_id, input.purpose, { person: principal.id, idempotencyKey, attempt }),
      ),
    undo: closing,
  });
}

export function submitExpense(business: Business): Tool {
  return defineTool({
    name: "submit_expense",
    title: inBoth("Submit expense", "提交报销"),
    heading: inBoth("Submit expense {expense_id}, {preview.amountYuan}", "提交报销 {expense_id}，{preview.amountYuan}"),
    fields: fields(
      "expense_id",
      "amountYuan",
      "policyLimitYuan",
      "purpose",
      "receipt",
      "payee",
      "version",
      "scope",
      "status",
    ),
    description:
      `Submit one of the user's draft claims for payment. The user confirms it, or above ${managerApprovalAboveYuan} ` +
      `yuan a manager approves it, and above ${financeApprovalAboveYuan} finance too. Returns the payment reference. ` +
      "Use it only when the user asks to submit. Do not use it before there is a draft.",
    effect: "write",
    roles: ["employee"],
    input: expenseInput,
    output: expenseSchema,
    trusted: true,
    sinks: ["expense_id"],
    // A claim is submitted once, whichever turn or conversation asks again.
    key: ({ input }) => input.expense_id,
    resource: ({ input }) => `expense:${input.expense_id}`,
    load: ({ input }) => business.expense(input.expense_id),
    authorize: ({ principal, target }) => target.owner === principal.id,
    check: ({ target }) => {
      if (target.status !== "draft") return refuse("CONFLICT", notADraft(target));
      const limitYuan = business.limitYuan(target.category, target.city);
      return target.amountYuan > limitYuan
        ? refuse("CONFLICT", inBoth(`The policy allows ${limitYuan} yuan.`, `报销标准为 ${limitYuan} 元。`))
        : undefined;
    },
    approval: ({ target }) => approvalFor(target),
    preview: ({ target }) => ({
      amountYuan: target.amountYuan,
      policyLimitYuan: business.limitYuan(target.category, target.city),
      purpose: recorded(target.purpose),
      receipt: localized(
        inBoth(
          `${target.receiptId}: ${target.category}, ${target.city}`,
          `${target.receiptId}：${categoryNames[target.category]["zh-CN"]}，${inChinese(target.city)}`,
        ),
      ),
      payee: localized(nameOf(target.owner)),
      version: target.version,
      scope: localized(inBoth("One claim. It can be closed until it is paid.", "仅此一张报销单，付款之前可以关闭。")),
    }),
    execute: ({ target, principal, idempotencyKey, attempt }) =>
      orRefusal(() => business.submit(target.id, target.version, { person: principal.id, idempotencyKey, attempt })),
    reconcile: ({ idempotencyKey, attempt }) => {
      const output = business.enquire({ idempotencyKey, attempt });
      return output ? { status: "applied", output } : { status: "absent" };
    },
    undo: closing,
  });
}

/** What the other two changes are undone with. */
export function closeExpense(business: Business): Tool {
  return defineTool({
    name: "close_expense",
    title: inBoth("Close expense", "关闭报销单"),
    heading: inBoth(
      "Close expense {expense_id}, {preview.amountYuan}",
      "关闭报销单 {expense_id}，{preview.amountYuan}",
    ),
    fields: fields("expense_id", "amountYuan", "status", "version"),
    description:
      "Close one of the user's unpaid claims, which frees its receipt. Returns the closed claim. Use it when the " +
      "user drops a draft or withdraws a submitted claim. Do not use it to change an amount.",
    effect: "write",
    roles: ["employee"],
    input: expenseInput,
    output: expenseSchema,
    trusted: true,
    sinks: ["expense_id"],
    resource: ({ input }) => `expense:${input.expense_id}`,
    load: ({ input }) => business.expense(input.expense_id),
    authorize: ({ principal, target }) => target.owner === principal.id,
    check: ({ target }) =>
      target.status === "closed" ? refuse("CONFLICT", inBoth("It is already closed.", "该报销单已关闭。")) : undefined,
    approval: ({ target }) => (target.status === "submitted" ? "self" : "if-influenced"),
    preview: ({ target }) => ({ amountYuan: target.amountYuan, status: target.status, version: target.version }),
    // The request carries the claim's version, and the business system refuses a stale one.
    idempotent: { conditional: true },
    execute: ({ target, principal, idempotencyKey, attempt }) =>
      orRefusal(() =>
        business.closeExpense(target.id, target.version, { person: principal.id, idempotencyKey, attempt }),
      ),
  });
}
