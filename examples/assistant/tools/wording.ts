import { type FieldWording, localized } from "countersign";
import { categoryNames, inBoth, inChinese, statusNames } from "../company/names.ts";

const allFields = {
  expense_id: { label: inBoth("Claim", "报销单") },
  receipt_id: { label: inBoth("Receipt", "票据") },
  receipt: { label: inBoth("Receipt", "票据") },
  order_id: { label: inBoth("Order", "订单") },
  amountYuan: { label: inBoth("Amount", "金额"), currency: "CNY" },
  policyLimitYuan: { label: inBoth("Policy limit", "报销标准"), currency: "CNY" },
  category: { label: inBoth("Category", "类别"), values: categoryNames },
  status: { label: inBoth("Status", "状态"), values: statusNames },
  city: { label: inBoth("City", "城市") },
  purpose: { label: inBoth("Purpose", "事由") },
  payee: { label: inBoth("Payee", "收款人") },
  version: { label: inBoth("Version", "版本") },
  scope: { label: inBoth("Scope", "范围") },
  to: { label: inBoth("To", "接收人") },
  from: { label: inBoth("From", "发件人") },
  subject: { label: inBoth("Subject", "主题") },
  body: { label: inBoth("Body", "正文") },
} satisfies Record<string, FieldWording>;

/** A tool's `fields`. A field has the same label in every tool. */
export function fields(...names: (keyof typeof allFields)[]): Record<string, FieldWording> {
  return Object.fromEntries(names.map((name) => [name, allFields[name]]));
}

/** Text from the company's records, for a preview. */
export function recorded(text: string): object {
  return localized(inBoth(text, inChinese(text)));
}
