import { expect, test } from "vitest";
import { renderApproval, renderMessage } from "../../core/model/text/index.ts";
import { data, mcpServer, tool } from "../../sources/mcp/http-server.fixture.ts";
import { withProvider } from "../auth/provider.fixture.ts";
import { serveConfig } from "../serve.fixture.ts";

async function serve(pay) {
  const { url } = await mcpServer([tool("pay", { cents: "number" }, (input) => data(input))]);
  return serveConfig({ roleNames: { manager: { zh: "经理" } }, sources: { own: { url, tools: { pay } } } });
}

test("a config words another system's tool, and HTTP carries the wording and the codes", async () => {
  const gateway = await serve({
    approval: { role: "manager" },
    heading: { en: "Pay {cents}", zh: "付款 {cents}" },
    summary: { en: "It leaves today.", zh: "款项今天汇出。" },
    fields: { cents: { label: { en: "Amount", zh: "金额" }, currency: "CNY", decimals: 2 } },
    validate: [{ rule: "input.cents > 0", message: { en: "Too small.", zh: "金额太小。" } }],
  });
  const [alice, bob] = [await gateway.api("alice"), await gateway.api("bob", "person")];
  expect(renderMessage((await alice.call("pay", { cents: 0 })).error, "zh-CN")).toBe("金额太小。");
  const { id } = (await alice.call("pay", { cents: 86_000 })).approval;
  const approval = await bob.ok(`GET api/approvals/${id}`);
  expect(renderApproval(approval, "zh-CN", { names: approval.displayNames })).toMatchObject({
    heading: "付款 ¥860",
    arguments: [{ label: "金额", text: "¥860" }],
    details: { text: "操作说明：款项今天汇出。" },
    awaited: [{ text: expect.stringContaining("经理") }],
  });
  const stale = await bob.send(`POST api/approvals/${id}/approve`, { digest: "0" });
  expect(stale.body.error.phrase).toEqual({ code: "stale_digest" });
});

test("a heading that names no argument stops the start", async () => {
  await expect(serve({ heading: "Pay {amount}" })).rejects.toThrow(/yaml:\d+.*\{amount\}/s);
});

test("a sign-in's name is read in each language that it is claimed in", async () => {
  const { signedIn } = await withProvider({ profile: { name: "李明", "name#en": "Li Ming", "name#": "?" } });
  expect((await signedIn()).session.user).toMatchObject({ name: "Li Ming", names: { und: "李明", en: "Li Ming" } });
});
