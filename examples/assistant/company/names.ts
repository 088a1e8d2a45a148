import type { Category, Expense } from "./business.ts";

export type InBoth = Record<"en" | "zh-CN", string>;

export function inBoth(en: string, chinese: string): InBoth {
  return { en, "zh-CN": chinese };
}

export const categoryNames: Record<Category, InBoth> = {
  taxi: inBoth("taxi", "打车费"),
  meal: inBoth("meal", "餐费"),
  train: inBoth("train", "火车票"),
  hotel: inBoth("hotel", "住宿费"),
};

export const statusNames: Record<Expense["status"], InBoth> = {
  draft: inBoth("draft", "草稿"),
  submitted: inBoth("submitted", "已提交"),
  closed: inBoth("closed", "已关闭"),
};

/** The company's records are kept in English. These are the Chinese names of what its sample records hold. */
const chineseNames = new Map(
  Object.entries({
    Hangzhou: "杭州",
    Shanghai: "上海",
    Suzhou: "苏州",
    Nanjing: "南京",
    Wuxi: "无锡",
    "Office chair": "办公椅",
    "27-inch monitor": "27 英寸显示器",
    "Standing desk": "升降桌",
    "Laptop dock": "笔记本扩展坞",
    processing: "处理中",
    shipped: "已发货",
    delivered: "已送达",
    "Example Taxi Co.": "示例出租车公司",
    "Example Noodle House": "示例面馆",
    "Example Hotel": "示例酒店",
    "Example Rail": "示例铁路",
    "Taxi to the trade fair": "打车前往展会",
    "Train to the Shanghai office": "乘火车前往上海办公室",
    "Train to the Suzhou plant": "乘火车前往苏州工厂",
    "Train to the Nanjing plant": "乘火车前往南京工厂",
    "Train to the Wuxi plant": "乘火车前往无锡工厂",
  }),
);

/** Anything else, such as a purpose that a person wrote, stays as it was written. */
export function inChinese(text: string): string {
  return chineseNames.get(text) ?? text;
}

export function inEnglish(name: string): string {
  return (
    [...chineseNames].find(([en, chinese]) => chinese === name || en.toLowerCase() === name.toLowerCase())?.[0] ?? name
  );
}
