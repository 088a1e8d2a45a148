import { type Category, categories } from "../company/business.ts";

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
  | { kind: "claim"; cost: Cost; submit: boolean }
  | { kind: "receipts"; category?: Category };

const categoryWords: Record<Category, RegExp> = {
  taxi: /taxi|\bcab\b|打车|出租车/i,
  meal: /meal|lunch|dinner|餐|饭/i,
  train: /train|火车|高铁/i,
  hotel: /hotel|住宿|酒店/i,
};

const cityWords = { Hangzhou: /hangzhou|杭州/i, Shanghai: /shanghai|上海/i, Suzhou: /suzhou|苏州/i };

function categoryIn(text: string): Category | undefined {
  return categories.find((category) => categoryWords[category].test(text));
}

export function costIn(text: string): Cost | undefined {
  const category = categoryIn(text);
  const city = Object.entries(cityWords).find(([, words]) => words.test(text))?.[0];
  const amount = /(?<![\d,.])(\d{1,3}(?:,\d{3})+|\d+)(\.\d+)?\s?(?:yuan|元|块)/i.exec(text.normalize("NFKC"));
  if (!category || !city || !amount) return undefined;
  return { category, city, amountYuan: Number(`${amount[1]}${amount[2] ?? ""}`.replaceAll(",", "")) };
}

/** Matches keywords. It is no model, and gives up on anything else. */
export function understand(prompt: string): Request | undefined {
  const text = prompt.slice(0, 2000);
  const mail = /([\w.+-]+@[\w-]+(?:\.[\w-]+)+)[^:：]*[:：]\s*(\S.*)/s.exec(text);
  if (mail && /mail|邮件/i.test(text)) return { kind: "mail", to: mail[1] as string, body: mail[2] as string };

  const order = /ORD-\d+/i.exec(text)?.[0].toUpperCase();
  if (order) return { kind: "order", id: order };

  const declined = /\b(?:don['’]?t|not|never) (?:submit|claim)|(?:不要|别|先不)(?:提交|报销)/i.test(text);
  const submit = !declined && /submit|^claim|提交|^(?:请|帮我)?报销/i.test(text);
  const ids = [...new Set(text.toUpperCase().match(/EXP-\d+/g))];
  const to = /[\w.+-]+@[\w-]+(?:\.[\w-]+)+/.exec(text)?.[0];
  if (ids.length > 0 && to && /^share|共享给/i.test(text)) return { kind: "share", ids, to };
  const isTwice = /then .*again|twice|，.*再提交|两次/i.test(text);
  if (ids.length > 0) return submit ? { kind: "submit", ids: isTwice ? [...ids, ...ids] : ids } : undefined;

  const cost = costIn(text);
  if (cost) return { kind: "claim", cost, submit };
  return /receipt|票据|发票|收据/i.test(text) ? { kind: "receipts", category: categoryIn(text) } : undefined;
}
