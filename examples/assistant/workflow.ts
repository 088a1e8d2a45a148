import { defineWorkflow, type Model, StepError, type Workflow } from "countersign";
import { z } from "zod";
import { categories, type Expense, type Receipt } from "./company/business.ts";

const requestSchema = z.object({
  cost: z
    .object({
      category: z.enum(categories),
      city: z.string().describe("In English, such as Hangzhou."),
      amountYuan: z.number().positive(),
      purpose: z.string().min(1).max(200).describe("The business reason, in one sentence."),
    })
    .nullable()
    .describe("Null unless the text gives a category, a city and an amount."),
});

const reasons = {
  english: {
    unclear: "Say what the cost was for, in which city, and how many yuan.",
    over: (limitYuan: number) => `The policy allows ${limitYuan} yuan.`,
    taken: (id: string) => `That receipt is already on ${id}.`,
    noReceipt: "No receipt matches.",
  },
  chinese: {
    unclear: "请说明费用类别、城市和金额。",
    over: (limitYuan: number) => `报销标准为 ${limitYuan} 元。`,
    taken: (id: string) => `该票据已用于 ${id}。`,
    noReceipt: "没有找到对应的票据。",
  },
};

export type ClaimResult =
  | { submitted: true; expenseId: string; reference: string | null; notified: boolean }
  | { submitted: false; reason: string };

/** The assistant's claim with its order fixed in code. The model only reads the request. */
export function claimExpense(model: Model): Workflow {
  return defineWorkflow({
    name: "claim_expense",
    description: "Claims one expense, described in words.",
    roles: ["employee"],
    async run({ prompt = "", step }): Promise<ClaimResult> {
      const say = /\p{Script=Han}/u.test(prompt) ? reasons.chinese : reasons.english;
      const { cost } = await step.extract("extract", { model, schema: requestSchema, text: prompt });
      if (!cost) return { submitted: false, reason: say.unclear };
      const { category, city, amountYuan, purpose } = cost;

      const [{ limitYuan }, { receipts }] = await step.parallel([
        step.call<{ limitYuan: number }>("policy", "get_expense_policy", { category, city }),
        step.call<{ receipts: Receipt[] }>("receipts", "list_my_receipts", { category }),
      ]);
      if (amountYuan > limitYuan) return { submitted: false, reason: say.over(limitYuan) };
      const matching = receipts.filter((each) => each.city === city && each.amountYuan === amountYuan);
      const receipt = matching.find(({ expenseId }) => !expenseId);
      if (!receipt) {
        const reason = matching[0]?.expenseId ? say.taken(matching[0].expenseId) : say.noReceipt;
        return { submitted: false, reason };
      }

      const draft = await step.call<Expense>("draft", "create_expense_draft", { receipt_id: receipt.id, purpose });
      // This waits for the approval. A rejection fails the step, and the draft's `undo` then closes it.
      const { id, reference } = await step.call<Expense>("submit", "submit_expense", { expense_id: draft.id });

      // A notice that can't be sent is no reason to take the claim back.
      const notified = await step.call("notify", "send_claim_notice", { expense_id: id }).then(
        () => true,
        (error) => (error instanceof StepError ? false : Promise.reject(error)),
      );
      return { submitted: true, expenseId: id, reference, notified };
    },
  });
}
