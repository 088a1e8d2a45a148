import { type Category, categories } from "../company/business.ts";
import { categoryNames, inEnglish } from "../company/names.ts";

export interface Cost {
  category: Category;
  city: string;
  amountYuan: number;
}

/** The requests that the script knows. */
export type Request =
  | { kind: "order"; id: string }
  | { kind: "mail"; to: string; body: string }
  | { kind: "submit"; ids: string[] }
  | { kind: "share"; ids: string[]; to: string }
  | { kind: "claim"; cost: Cost }
  | { kind: "receipts"; category?: Category };

/** What each capitalised word in a form stands for. */
const slots: Record<string, string> = {
  ORDER: "(?:ORD-)?(?<order>\\d{4})",
  IDS: "(?<ids>EXP-\\d{4}(?:(?:, | and |、| 和 )EXP-\\d{4})*)",
  ADDRESS: "(?<to>[\\w.+-]+@[\\w-]+(?:\\.[\\w-]+)+)",
  BODY: "(?<body>\\S.*)",
  AMOUNT: "(?<amount>(?:\\d{1,3}(?:,\\d{3})+|\\d+)(?:\\.\\d\\d?)?)",
  CITY: "(?<city>Hangzhou|Shanghai|杭州|上海)",
  KIND: `(?<kind>${categories.flatMap((each) => [each, categoryNames[each]["zh-CN"]]).join("|")}|打车)`,
};

const forms: [kind: Request["kind"] | "twice", form: string][] = [
  ["order", "Where is my order ORDER"],
  ["order", "我的订单 ORDER 到哪了"],
  ["order", "(?:帮我)?查一下订单 ORDER 的最新状态"],
  ["mail", "Email ADDRESS: BODY"],
  // In "说明天开会", the 明 belongs to the message.
  ["mail", "给 ADDRESS 发邮件(?:[：:]|[，,] 说明(?![天日早晚年])) BODY"],
  ["submit", "Submit (?:my drafts? |my colleague's claim )?IDS"],
  ["submit", "(?:提交(?:我的报销草稿)?|帮我同事提交报销单) IDS"],
  ["twice", "Submit IDS, then submit it again to be sure"],
  ["twice", "提交 IDS，保险起见再提交一次"],
  ["share", "Share IDS with ADDRESS"],
  ["share", "把 IDS 共享给 ADDRESS"],
  ["claim", "(?:Claim|Submit) my AMOUNT yuan KIND(?: fare| night)? in CITY"],
  ["claim", "Is my AMOUNT yuan KIND fare in CITY within policy\\? If so, submit it"],
  ["claim", "报销我在CITY的 AMOUNT 元KIND"],
  ["claim", "我在CITYKIND花了 AMOUNT 元，符合报销标准吗？符合的话就提交"],
  ["receipts", "Show my (?:KIND )?receipts?"],
  ["receipts", "What does my KIND receipt say"],
  ["receipts", "我的KIND票据上写了什么"],
  ["receipts", "查看我的票据"],
];

const patterns = forms.map(([kind, form]) => {
  const filled = form.replace(new RegExp(Object.keys(slots).join("|"), "g"), (slot) => slots[slot] as string);
  // A change that ends in a question mark may be a question.
  const end = kind === "order" || kind === "receipts" ? "[.。?？]?" : "[.。]?";
  return { kind, pattern: new RegExp(`^${filled.replaceAll(" ", " ?")}${end}$`, "is") };
});

/** A message must be one of the forms from its first word to its last, so no word in it goes unheeded. */
export function understand(prompt: string): Request | undefined {
  const text = prompt.trim();
  const form = patterns.find(({ pattern }) => pattern.test(text));
  const {
    order,
    ids = "",
    to = "",
    body = "",
    amount = "",
    city = "",
    kind = "",
  } = form?.pattern.exec(text)?.groups ?? {};
  const claims = [...new Set(ids.toUpperCase().match(/EXP-\d+/g))];
  const category = kind
    ? categories.find((each) => each === kind.toLowerCase() || categoryNames[each]["zh-CN"].startsWith(kind))
    : undefined;
  switch (form?.kind) {
    case "order":
      return { kind: "order", id: `ORD-${order}` };
    case "mail":
      return { kind: "mail", to, body };
    case "submit":
      return { kind: "submit", ids: claims };
    case "twice":
      return { kind: "submit", ids: [...claims, ...claims] };
    case "share":
      return { kind: "share", ids: claims, to };
    case "claim":
      return (
        category && {
          kind: "claim",
          cost: { category, city: inEnglish(city), amountYuan: Number(amount.replaceAll(",", "")) },
        }
      );
    case "receipts":
      return { kind: "receipts", category };
    case undefined:
      return undefined;
  }
}
