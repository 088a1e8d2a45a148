import { expect, test } from "vitest";
import { phrasesFor } from "./phrases.ts";
import { understand } from "./understand.ts";

const taxi = { category: "taxi", city: "Hangzhou", amountYuan: 860 };
const to = "colleague@company.example";

test.each([
  ["where is my order ord-1043", { kind: "order", ids: ["ORD-1043"] }],
  ["帮我查一下订单 1001 的最新状态", { kind: "order", ids: ["ORD-1001"] }],
  [`给 ${to} 发邮件，说明明天 10 点开会`, { kind: "mail", to, body: "明天 10 点开会" }],
  [`给${to}发邮件：10:00 见`, { kind: "mail", to, body: "10:00 见" }],
  [`Email ${to}: meet at 10:00.`, { kind: "mail", to, body: "meet at 10:00." }],
  ["报销我在杭州的860元打车费", { kind: "claim", cost: taxi }],
  ["Submit my 1,860.50 yuan taxi fare in hangzhou", { kind: "claim", cost: { ...taxi, amountYuan: 1860.5 } }],
])("%s", (prompt, request) => {
  expect(understand(prompt)).toMatchObject(request);
});

test.each([
  "我在杭州打车花了 860 元，符合报销标准吗？先不用提交",
  "EXP-2002 先不用提交",
  "提交 EXP-2002 了吗？",
  "Did I already submit EXP-2002?",
  "Submit EXP-2002?",
  "Do not submit EXP-2002",
  "Submit EXP-2002 tomorrow",
  `Email ${to} that we meet at 10:00`,
  `给 ${to} 发邮件，说明天开会`,
  "What is the weather?",
])("no guess is made at: %s", (prompt) => {
  expect(understand(prompt)).toBeUndefined();
});

test.each(["Hello", "你好"])("each form that is offered in answer to %s is understood", (prompt) => {
  const offered = phrasesFor(prompt).outside.match(/(?<=^- ).*/gm);
  expect(offered.map((form) => understand(form)?.kind)).toEqual(["order", "mail", "claim", "submit"]);
});
