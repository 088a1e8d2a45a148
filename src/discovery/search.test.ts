import { describe, expect, test } from "vitest";
import { ToolSearch } from "./search.ts";

const tools = {
  refund_order: "Refund an order to the customer's card.",
  "calendar.createEvent": "Add a meeting to the calendar.",
  get_stock_quote: "Latest financial figures for a company.",
  submit_expense: "提交一张差旅报销单，等待经理审批。",
  book_room: "预订公司的会议室。",
  track_parcel: "查询快递的物流状态，支持SF单号。",
  find_cafe: "Find a café nearby.",
};
const everyone = { limit: 3, allow: () => true };

function indexed(options = {}) {
  const search = new ToolSearch(options);
  for (const [name, description] of Object.entries(tools)) search.set({ name, description, inputSchema: {} });
  return search;
}

describe("by words", () => {
  test.each([
    ["I want my orders refunded", "refund_order"],
    ["create an event", "calendar.createEvent"],
    ["finance", "get_stock_quote"],
    ["帮我报销上周的打车费", "submit_expense"],
    ["明天订个会议室", "book_room"],
    ["我的ｓｆ到哪了", "track_parcel"],
    ["给客户refund一下", "refund_order"],
    ["CAFE", "find_cafe"],
  ])("%s finds %s", async (query, name) => {
    expect((await indexed().search(query, everyone))[0]).toBe(name);
  });

  test.each(["", "   ", "the of", "zebra", "请帮我一下", "constructor __proto__"])(
    "%j finds nothing",
    async (query) => {
      expect(await indexed().search(query, everyone)).toEqual([]);
    },
  );

  test("reads nested parameters and choices", async () => {
    const search = indexed();
    const legs = { type: "array", items: { properties: { mode: { anyOf: [{ enum: ["ferry"] }] } } } };
    search.set({ name: "plan", description: "Plan it.", inputSchema: { properties: { legs } } });
    expect(await search.search("ferries", everyone)).toEqual(["plan"]);
  });

  test("hidden tools take no place in the results", async () => {
    const search = indexed();
    for (let n = 0; n < 20; n++) search.set({ name: `refund_${n}`, description: "Refund refund.", inputSchema: {} });
    expect(await search.search("refund", { limit: 1, allow: (name) => name in tools })).toEqual(["refund_order"]);
  });

  test("follows replacements and removals", async () => {
    const search = indexed();
    for (let round = 0; round < 30; round++) {
      search.set({ name: "book_room", description: round % 2 ? "Hire a yacht." : "Hire a tent.", inputSchema: {} });
      expect(await search.search("yacht", everyone)).toEqual(round % 2 ? ["book_room"] : []);
    }
    search.remove("book_room");
    expect(await search.search("yacht", everyone)).toEqual([]);
    expect(await search.search("refund", everyone)).toEqual(["refund_order"]);
  });
});

describe("with embeddings", () => {
  const meaning = (text) => (/refund|退款/i.test(text) ? [1, 0] : [0, 1]);

  test("crosses languages, embeds each tool once, and still hides", async () => {
    const embedded = [];
    const search = indexed({ embed: async (texts) => texts.map((text) => embedded.push(text) && meaning(text)) });
    const found = await Promise.all([search.search("退款", everyone), search.search("退款", everyone)]);
    expect(found).toEqual([["refund_order"], ["refund_order"]]);
    expect(embedded.filter((text) => text.startsWith("refund_order"))).toHaveLength(1);
    expect(await search.search("退款", { limit: 3, allow: () => false })).toEqual([]);
  });

  test("reports a failing hook, goes on by words, and recovers", async () => {
    const errors = [];
    const embed = async (texts) => (errors.length > 0 ? texts.map(meaning) : []);
    const search = indexed({ embed, onError: (error) => errors.push(error) });
    expect(await search.search("refund", everyone)).toEqual(["refund_order"]);
    expect(String(errors[0])).toMatch(/0 vectors/);
    expect(await search.search("退款", everyone)).toEqual(["refund_order"]);
  });
});
