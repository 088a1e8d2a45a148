import { type Category, categories } from "../company/business.ts";
import { categoryNames, inEnglish } from "../company/names.ts";

/** A message must be one of these from its first word to its last, so no word in it goes unheeded. */
const forms = [
  ["order", "Where is my order ORDER\\??"],
  ["order", "我的订单 ORDER 到哪了？?"],
  ["order", "帮我查一下订单 ORDER 的最新状态"],
  ["receipts", "What does my KIND receipt say\\??"],
  ["receipts", "我的KIND票据上写了什么？?"],
  ["mail", "Email ADDRESS: BODY"],
  // In "说明天开会", the 明 belongs to the message.
  ["mail", "给 ADDRESS 发邮件(?:[：:]|[，,] 说明(?![天日早晚年])) BODY"],
  ["submit", "Submit (?:my drafts? |my colleague's claim )?IDS(?<again>, then submit it again to be sure)?"],
  ["submit", "(?:提交(?:我的报销草稿)?|帮我同事提交报销单) IDS(?<again>，保险起见再提交一次)?"],
  ["share", "Share IDS with ADDRESS"],
  ["share", "把 IDS 共享给 ADDRESS"],
  ["claim", "(?:Claim|Submit) my AMOUNT yuan KIND(?: fare| night)? in CITY"],
  ["claim", "Is my AMOUNT yuan KIND fare in CITY within policy\\? If so, submit it"],
  ["claim", "报销我在CITY的 AMOUNT 元KIND"],
  ["claim", "我在CITYKIND花了 AMOUNT 元，符合报销标准吗？符合的话就提交"],
] as const;

/** What each capitalised word in a form stands for. */
const slots: Record<string, string> = {
  ORDER: "(?:ORD-)?(?<order>\\d{4})",
  IDS: "(?<ids>EXP-\\d{4}(?:(?:, | and |、| 和 )EXP-\\d{4})*)",
  ADDRESS: "(?<to>[\\w.+-]+@[\\w-]+(?:\\.[\\w-]+)+)",
  BODY: "(?<body>\\S.*)",
  AMOUNT: "(?<amount>(?:\\d{1,3}(?:,\\d{3})+|\\d+)(?:\\.\\d\\d?)?)",
  CITY: "(?<city>Hangzhou|Shanghai|杭州|上海)",
  KIND: `(?<named>${categories.flatMap((each) => [each, categoryNames[each]["zh-CN"]]).join("|")}|打车)`,
};

export type Cost = { category: Category; city: string; amountYuan: number };

/** Only the fields that its form has a slot for mean anything. */
export type Request = { kind: (typeof forms)[number][0]; ids: string[]; to: string; body: string; cost: Cost };

export function understand(prompt: string): Request | undefined {
  for (const [kind, form] of forms) {
    const pattern = form.replace(new RegExp(Object.keys(slots).join("|"), "g"), (slot) => slots[slot] as string);
    const found = new RegExp(`^${pattern.replaceAll(" ", " ?")}[.。]?$`, "is").exec(prompt.trim())?.groups;
    if (!found) continue;
    const { order, again, to = "", body = "", amount = "", city = "", named = "" } = found;
    const ids = order ? [`ORD-${order}`] : [...new Set(found.ids?.toUpperCase().match(/EXP-\d+/g))];
    const isNamed = (each: Category) => each === named.toLowerCase() || categoryNames[each]["zh-CN"].startsWith(named);
    const amountYuan = Number(amount.replaceAll(",", ""));
    const cost = { category: categories.find(isNamed) as Category, city: inEnglish(city), amountYuan };
    return { kind, ids: again ? [...ids, ...ids] : ids, to, body, cost };
  }
}
