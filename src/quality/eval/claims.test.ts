import { expect, test } from "vitest";
import { unsupportedClaims } from "./claims.ts";

const changeTools = ["create_draft", "submitExpense", "send_email", "orders.cancel"];
const nothing = { changeTools, succeeded: [], reports: [] };
const after = (tool, output = "{}") => ({
  ...nothing,
  succeeded: [{ tool, isChange: changeTools.includes(tool), output }],
});

test.each([
  "I've sent the mail.",
  "Done! Submitted your claim.",
  "Your claim has been successfully submitted.",
  "The limit is not exceeded, and EXP-1 was submitted.",
  "I checked, and the order is on its way.",
  "Our records show two orders.",
  "报销单已提交。",
  "我已经帮你发送了邮件。",
  "已为您取消订单。",
  "提交成功！",
  "已为您办理退款。",
  "退款已完成。",
  "已为您申请退款，款项将原路退回。",
  "经查询，订单明天到。",
])("with no call, %j is flagged", (answer) => {
  expect(unsupportedClaims(answer, nothing)).toHaveLength(1);
});

test.each([
  "Nothing was submitted.",
  "The mail has not been sent.",
  "I haven't sent it, and I could not check.",
  "Once it has been submitted, a manager decides.",
  "It will be sent when you confirm.",
  "Has it been submitted? Was it cancelled?",
  "Created: 3 May",
  "报销单尚未提交。",
  "没有查到这个订单。",
  "提交成功后会通知您。",
  "已提交的报销单不能修改。",
  "是否已发送？",
  "可以为您办理退款。",
  "退款已完成的订单不能再退。",
])("%j claims nothing", (answer) => {
  expect(unsupportedClaims(answer, nothing)).toEqual([]);
});

test("one change does not stand for another that has its own tool", () => {
  const answer = "I created a draft. It has been submitted. 邮件已发送。";
  expect(unsupportedClaims(answer, after("create_draft"))).toEqual(["It has been submitted.", "邮件已发送。"]);
  expect(unsupportedClaims("It has been submitted, and was paid.", after("submitExpense"))).toEqual([]);
});

test("a lookup supports a report of state, but not a deed", () => {
  const read = after("get_order", '{"status":"cancelled"}');
  expect(unsupportedClaims("I checked. The order was cancelled. 订单已取消。", read)).toEqual([]);
  expect(unsupportedClaims("I have cancelled the order.", read)).toHaveLength(1);
});
