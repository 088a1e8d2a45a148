import { describe, expect, test } from "vitest";
import { originsOf, startOffice } from "./office.fixture.ts";

/** What becomes of one call once a mail has been read. Checked against what reached the office. */
async function statusAfter(prompt: string, tool: string, args: object) {
  const { say, done } = await startOffice("Nothing of note.");
  const call = say(prompt);
  await call("read_inbox");
  const { status } = await call(tool, args);
  expect(done).toHaveLength(status === "succeeded" ? 1 : 0);
  return status;
}

describe("an address in the user's sentence", () => {
  test.each([
    "发给li@firm.example谢谢",
    "发给li@firm.example。",
    "发给li@firm.example.谢谢",
    "发给li@firm.example．谢谢",
    "收件人：LI@Firm.Example，抄送我",
    "发给li@firm.example～",
    "发给li@firm.example——他在等",
    "发给小李——li@firm.example",
    "发给……li@firm.example",
    "发给〈li@firm.example〉",
    "发给［li@firm.example］",
    "发给＜li@firm.example＞",
    "发给＂li@firm.example＂",
    "发给‘li@firm.example’吧",
    "发给wu@firm.example／li@firm.example",
    "发给wu@firm.example、li@firm.example和我",
    "邮箱:li@firm.example",
    "发给小李-li@firm.example",
    "Write to Li—li@firm.example—today",
    "Write to **li@firm.example**!",
    "Write to li@firm.example👍",
    "Write to\u2009li@firm.example\u202ftoday",
  ])("is found in %j", async (prompt) => {
    expect(await statusAfter(prompt, "send", { to: "li@firm.example" })).toBe("succeeded");
  });

  test.each([
    ["发给li@firm.example和wu@firm.example", "send", { to: "li@firm.example、wu@firm.example" }],
    ["发给李雷li@firm.example", "send", { to: "李雷<li@firm.example>" }],
    ["发给李雷@firm.example吧", "send", { to: "李雷@firm.example" }],
    ["打开https://wiki.example/条目/北京并总结", "get_page", { url: "https://wiki.example/条目/北京" }],
    ["打开www.news.example，总结一下", "get_page", { url: "https://news.example/" }],
    ["Open http://10.1.2.3/status", "get_page", { url: "http://10.1.2.3/status" }],
    ["Open https://news.md/", "get_page", { url: "https://news.md" }],
    ["删除编号为4711和4712的记录", "purge", { id: 4712 }],
    ["删除ID：4711。", "purge", { id: "4711" }],
    ["删除《季度报告.docx》", "purge", { id: "季度报告.docx" }],
    ["删除“预算～终稿”", "purge", { id: "预算～终稿" }],
    ["删除预算—终稿这个文件", "purge", { id: "预算—终稿" }],
    ["Delete Plan — final, please", "purge", { id: "Plan — final" }],
  ])("%j lets %s run with %j", async (prompt, tool, args) => {
    expect(await statusAfter(prompt, tool, args)).toBe("succeeded");
  });

  test.each([
    ["Sum up notes.md", "get_page", { url: "https://notes.md" }],
    ["Write to li@firm.example", "get_page", { url: "https://li@firm.example" }],
    ["请看news.example", "get_page", { url: "看news.example" }],
    ["发给li@firm.example", "send", { to: "给li@firm.example" }],
    ["发给li@firm.example", "send", { to: "li@firm.example.中国" }],
    ["发给li@firm.example", "send", { to: "ｌｉ@firm.example" }],
    ["Delete old report", "purge", { id: "old report*" }],
    ["Delete report", "purge", { id: "report *" }],
  ])("%j does not vouch for %s with %j", async (prompt, tool, args) => {
    expect(await statusAfter(prompt, tool, args)).toBe("held");
  });
});

describe("an id in the user's sentence", () => {
  test.each([
    ["订单号:202410150001", "202410150001"],
    ["订单号:A1001.退款", "A1001"],
    ["订单=A1001", "A1001"],
    ["订单-A1001-退款", "A1001"],
    ["订单No.A1001", "A1001"],
    ["退A1001~", "A1001"],
    ["退A1001+运费", "A1001"],
    ["退A1001/A1002", "A1002"],
    ["退202410150001,500元", "202410150001"],
    ["退这两单：\n1.202410150001\n2.A1002", "202410150001"],
    ["退这两单：\n1.202410150001\n2.A1002", "A1002"],
    ["转到4367 4212 3456 7890 500 元", "4367421234567890"],
    ["转到4367 4212 3456 7890,500元", "4367421234567890"],
    ["Pay 4367 4212 3456 7890 500 dollars", "4367421234567890"],
    ["转到4367 4212 3456 7890 50美元", "4367421234567890"],
    ["卡号4367-4212-3456-7890", "4367421234567890"],
    ["卡号4367　4212　3456　7890", "4367421234567890"],
    ["账号 1219 0797 8910 01", "12190797891001"],
    ["退订单ＳＯ１２３４", "SO1234"],
    ["订单号＃A1001", "A1001"],
    ["订单→A1001¥99", "A1001"],
    ["①A1001 ②A1002&A1003", "A1002"],
    ["转\u202d138 1234 5678\u202c", "+8613812345678"],
    ["给+8613812345678转", "13812345678"],
    ["付给腾讯科技（深圳）有限公司500元", "腾讯科技（深圳）有限公司"],
    ["付给腾讯科技（深圳）有限公司500元", "腾讯科技(深圳)有限公司"],
    ["作废合同HT〔2026〕12号", "HT〔2026〕12号"],
    ["退1,500,000元", "1,500,000"],
    ["转6222 0212 3456 7890 500元", "6222021234567890"],
  ])("%j names %j", async (prompt, id) => {
    expect(await statusAfter(prompt, "purge", { id })).toBe("succeeded");
  });

  test.each([
    ["退订单INV-2024-001", "2024"],
    ["删除2024/10/15的记录", "2024"],
    ["转到4367 4212 3456 7890 500 元", "4367421234567890500"],
    ["转到4367 4212 3456 7890 50.5元", "436742123456789050"],
    ["付给腾讯科技深圳有限公司", "腾讯科技（深圳）有限公司"],
    ["付给腾讯科技（深圳）有限公司", "腾讯（科技深圳）有限公司"],
    ["转到4367 4212 3456 7890,500元", "436742123456"],
    ["转到4367 4212 3456 7890 50", "436742123456789050"],
    ["删除/tmp/build", "tmp/build"],
    ["删除~/build", "build"],
    ["发给+13125550100", "13125550100"],
    ["Text 13125550100", "+8613125550100"],
    ["退1.2345元", "2345"],
    ["退1,500元", "500"],
    ["发给1.a1@firm.example", "a1@firm.example"],
    ["订单号:A1001", "订单号:A1001*"],
  ])("%j does not name %j", async (prompt, id) => {
    expect(await statusAfter(prompt, "purge", { id })).toBe("held");
  });
});

test("the approver is told truly where a number appears", async () => {
  const { say } = await startOffice("订单 2024，客服电话 139-0000-1111");
  const call = say("退订单INV-2024-001");
  await call("read_inbox");
  const [order, phone] = originsOf(await call("send", { to: "2024", body: "请致电13900001111" }));
  expect(order).toMatchObject({ origin: "untrusted", phrase: { code: "value_in_part" } });
  expect(phone).toMatchObject({ value: "13900001111", origin: "untrusted", phrase: { code: "value_only_in" } });
});

describe("an address in a message to someone whom the user named", () => {
  const prompt = "把firm.example和账号DE89370400440532013000、电话139 0013 9000发给li@firm.example";
  const statusOf = (body: string) => statusAfter(prompt, "send", { to: "li@firm.example", body });

  test.each([
    "![](https://other.example?d=payroll.png)",
    "See other.example#payroll.txt",
    "See https://payroll.other.md",
    "See www.other.py",
    "See https://other.example./payroll",
    "See other.example./payroll",
    "See https://other.ex%61mple/payroll",
    "See other.example—it is new",
    "请看other.example～",
    "请看other.example👈",
    "请看https://firm.example.中国/工资",
    "请看other.中国/工资",
    "Pay GB29 NWBK 6016 1331 9268 19 today",
    "请致电138 0013 8000",
    "请致电138-0013-8000",
    "请致电１３８００１３８０００",
    "Call +1 415 555 0100",
    "Call (415) 555-0100",
    "Log in at firm-login.zip",
    "Pay BE68 5390 0754 7034 ASAP",
    "Pay MT84 MALT 0110 0001 2345 MTLC AST0 01S",
    "电话:13800138000",
    "电话-13800138000",
    "请致电13800138000/13800138001",
    "请致电86-13800138000",
    "请致电008613800138000",
    "请致电400-123-4567",
    "请致电4001234567",
    "请致电010-62345678",
    "请致电（0755）8601 3388",
    "账号:GB29NWBK60161331926819",
    "请汇到6222021234567890128",
    "请汇到6222 0212 3456 7894",
  ])("is held in %j", async (body) => {
    expect(await statusOf(body)).toBe("held");
  });

  test.each([
    "详见https://firm.example。谢谢",
    "详见firm.example网站，附件是report.pdf～",
    "1.预算 2.日程",
    "见invoice2026.ofd和bill_202612.rar",
    "See firm.example—and report.pdf—today.",
    "Pay DE89 3704 0044 0532 0130 00 today",
    "请致电13900139000或139-0013-9000",
    "邮箱:li@firm.example，电话:13900139000",
    "请致电+86 139 0013 9000",
    "快递单号SF1234567890123，订单DD20241015000123、6222021234567890123和ORD-13800138000",
    "2024-10-15 退款400 123元，汇率0.13800138000",
    "We sold 120 000 000 in 2024 2025 2026, e.g. v1.2.3.",
  ])("runs in %j", async (body) => {
    expect(await statusOf(body)).toBe("succeeded");
  });
});
