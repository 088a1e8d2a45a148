import { expect, test } from "vitest";
import { z } from "zod";
import { renderMessage } from "../model/text/index.ts";
import { say } from "../model/text/phrase.ts";
import { compileSchema } from "./schema.ts";

async function inChinese(schema, value) {
  const { issues } = await compileSchema(schema, "input").validate(value);
  return renderMessage(say("invalid_arguments", { tool: "付款", faults: issues }), "zh-CN");
}

test.each([
  [z.string(), undefined, "必须填写"],
  [z.number(), "x", "须为数字"],
  [z.int(), 1.5, "须为整数"],
  [z.number().positive(), 0, "须大于 0"],
  [z.number().max(9.5), 10, "不能大于 9.5"],
  [z.number().multipleOf(5), 7, "须为 5 的整数倍"],
  [z.string().min(2), "a", "至少 2 个字符"],
  [z.array(z.number()).max(1), [1, 2], "最多 1 项"],
  [z.enum(["a", "b"]), "c", "须为以下之一："],
  [z.literal("a"), "c", '须为 "a"'],
  [z.email(), "a", "不是有效的邮箱地址"],
  [z.url(), "a", "不是有效的网址"],
  [z.iso.date(), "a", "不是有效的日期"],
  [z.string().regex(/^E\d$/), "a", "格式须符合 "],
])("a fault reads the same in Chinese from Zod and from JSON Schema: %#", async (field, value, words) => {
  const input = z.object({ field });
  for (const schema of [input, { ...z.toJSONSchema(input) }]) {
    expect(await inChinese(schema, value === undefined ? {} : { field: value })).toContain(`field：${words}`);
  }
});

test("an author's own message is left as it is", async () => {
  const schema = z.object({ cents: z.number().min(1, "Pay at least a cent.") });
  expect(await inChinese(schema, { cents: 0 })).toBe("“付款”的参数无效。cents：Pay at least a cent.");
});
