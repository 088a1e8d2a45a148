import type { Tool } from "countersign";
import type { Company } from "../company/index.ts";
import { closeExpense, createExpenseDraft, submitExpense } from "./expense-changes.ts";
import { getExpensePolicy, listMyReceipts } from "./expense-reads.ts";
import { sendEmail } from "./mail.ts";
import { getOrderStatus } from "./orders.ts";
import { shareExpense } from "./sharing.ts";

export function companyTools({ business, mail }: Company): Tool[] {
  return [
    getOrderStatus(business),
    sendEmail(mail),
    getExpensePolicy(business),
    listMyReceipts(business),
    createExpenseDraft(business),
    submitExpense(business),
    closeExpense(business),
    shareExpense(business),
  ];
}
