import { expect, test } from "vitest";
import { demo, press, see } from "./pages.fixture.ts";

/** Apart from ids, addresses and what is set as code. */
async function englishIn(card) {
  const text = await card.evaluate((article) => {
    const copy = article.cloneNode(true);
    for (const code of copy.querySelectorAll("code")) code.remove();
    for (const element of copy.querySelectorAll("*")) element.append(" ");
    return copy.textContent;
  });
  return text.replace(/[\w.-]+@[\w.]+|\b[A-Z]{3}-\d+/g, "").match(/[A-Za-z]+/g) ?? [];
}

test("a Chinese approver reads no English, from the request to its rejection", async () => {
  const { page, changes } = await demo({ locale: "zh-CN" });
  await press(page, "报销打车费");
  await press(page, "切换为 演示经理");
  const card = page.getByRole("article", { name: "提交报销 EXP-2003，¥860" });
  await see(card, "我在杭州打车花了 860 元");
  await see(card, "还需 1 位经理签署");
  expect(await englishIn(card)).toEqual([]);

  await press(card, "驳回");
  const dialog = page.getByRole("dialog");
  await dialog.getByRole("textbox").fill("缺少行程单");
  await press(dialog, /驳回|确认/);
  await dialog.waitFor({ state: "hidden" });
  await see(card, "缺少行程单");
  expect([await englishIn(card), changes()]).toEqual([[], ["EXP-2003 drafted"]]);
});
