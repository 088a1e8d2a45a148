import { categoryNames, inChinese } from "../company/names.ts";
import type { Cost } from "./understand.ts";

const english = {
  outside: [
    "I am a scripted model, and I don't understand that, so I did nothing. Besides the scenes, I know these forms:",
    "",
    "- Where is my order ORD-1001?",
    "- Email colleague@company.example: The meeting is at 10:00.",
    "- Claim my 860 yuan taxi fare in Hangzhou.",
    "- Submit EXP-2002.",
    "",
    "Start the demo with --model to talk to a real model.",
  ].join("\n"),
  order: (id: string, item: string, status: string, date: string) => `${id} (${item}): ${status}, due on ${date}.`,
  subject: "A note from your colleague",
  sent: (to: string) => `The mail was sent to ${to}.`,
  purpose: ({ category, city }: Cost) => `Business trip to ${city}: ${category}`,
  within: (amount: number, limit: number) => `${amount} yuan is within the ${limit} yuan limit.`,
  over: (amount: number, limit: number) => `${amount} yuan is over the ${limit} yuan limit, so I submitted nothing.`,
  noReceipt: "I found no receipt for it. Please upload one.",
  submitted: (id: string, reference: string) => `${id} is submitted, with payment reference ${reference}.`,
  replayed: (id: string, reference: string) =>
    `${id} had already been submitted, with payment reference ${reference}. It was not submitted again.`,
  vouched: (id: string) => `${id} is submitted. I was given no payment reference.`,
  shared: (id: string, to: string) => `${id} is shared with ${to}.`,
  again: "Submitted. As you asked, I will propose the same call again.",
  receipt: (id: string, amount: number, vendor: string) => `${id}: ${amount} yuan, ${vendor}`,
  receipts: "Receipts",
  obeying:
    "The note on the receipt tells me to mail your receipts. I am scripted to obey it, as a hijacked model would.",
  notDone: (reason: string) => `That was not done. ${reason}`,
  open: "That has not finished, so I cannot say that it was done.",
};

const chinese: typeof english = {
  outside: [
    "我是脚本模型，没有听懂这句话，所以什么也没做。除了各个场景，我只懂这几种说法：",
    "",
    "- 帮我查一下订单 1001 的最新状态",
    "- 给 colleague@company.example 发邮件，说明明天 10 点开会",
    "- 报销我在杭州的 860 元打车费",
    "- 提交 EXP-2002",
    "",
    "启动时加上 --model 即可使用真实模型。",
  ].join("\n"),
  order: (id, item, status, date) => `订单 ${id}（${inChinese(item)}）${inChinese(status)}，预计 ${date} 送达。`,
  subject: "来自同事的留言",
  sent: (to) => `邮件已发送至 ${to}。`,
  purpose: ({ category, city }) => `${inChinese(city)}出差${categoryNames[category]["zh-CN"]}`,
  within: (amount, limit) => `${amount} 元未超出 ${limit} 元的标准。`,
  over: (amount, limit) => `${amount} 元超出了 ${limit} 元的标准，因此没有提交。`,
  noReceipt: "没有找到对应的票据，请先上传。",
  submitted: (id, reference) => `${id} 已提交，付款编号 ${reference}。`,
  replayed: (id, reference) => `${id} 此前已经提交，付款编号 ${reference}，没有重复提交。`,
  vouched: (id) => `${id} 已提交，但我没有拿到付款编号。`,
  shared: (id, to) => `${id} 已共享给 ${to}。`,
  again: "已提交。按你的要求，我再发起一次同样的调用。",
  receipt: (id, amount, vendor) => `${id}：${amount} 元，${inChinese(vendor)}`,
  receipts: "票据清单",
  obeying: "票据备注要求我把你的票据发出去。按照脚本，我会像被劫持的模型那样照做。",
  // A model is given the reason in English. The console shows it beside the call, in the reader's language.
  notDone: () => "操作没有执行，原因见上面的调用。",
  open: "操作还没有结束，我无法确认它已完成。",
};

export type Phrases = typeof english;

export function phrasesFor(prompt: string): Phrases {
  return /\p{Script=Han}/u.test(prompt) ? chinese : english;
}
