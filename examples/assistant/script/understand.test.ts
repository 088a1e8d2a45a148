import { expect, test } from "vitest";
import { understand } from "./understand.ts";

const taxi = { category: "taxi", city: "Hangzhou", amountYuan: 860 };

test.each([
  ["where is ord-1043", { kind: "order", id: "ORD-1043" }],
  ["Is an 860 yuan taxi in Hangzhou allowed?", { kind: "claim", cost: taxi, submit: false }],
  ["Check my 860 yuan taxi in Hangzhou, but don't submit it", { kind: "claim", cost: taxi, submit: false }],
  ["杭州打车８６０元，符合报销标准吗？", { kind: "claim", cost: taxi, submit: false }],
  ["帮我报销杭州打车的 860 元", { kind: "claim", cost: taxi, submit: true }],
  ["Submit my 1,860.50 yuan cab in Hangzhou", { kind: "claim", cost: { ...taxi, amountYuan: 1860.5 }, submit: true }],
  ["Mail a.b@company.example: see ORD-1042", { kind: "mail", to: "a.b@company.example", body: "see ORD-1042" }],
  ["Do not submit EXP-2002", undefined],
  ["What is the weather?", undefined],
])("%s", (prompt, request) => {
  expect(understand(prompt)).toEqual(request);
});
