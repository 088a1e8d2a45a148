import { expect, test } from "vitest";
import { data, mcpServer, tool } from "../../sources/mcp/http-server.fixture.ts";
import { joinNames } from "../auth/persons.ts";
import { eventually } from "../http/server.fixture.ts";
import { apiKeys, principals, serveConfig } from "../serve.fixture.ts";
import { feishuStandIn } from "./stand-ins.fixture.ts";

async function gatewayWith(people, more = {}) {
  const service = await feishuStandIn();
  const upstream = await mcpServer([tool("pay", { cents: "number" }, data)]);
  const sources = { bank: { url: upstream.url, tools: { pay: { approval: { role: "manager", count: 2 } } } } };
  const listing = (each) => ({ chat: [{ ...service.settings, people: each }] });
  const auth = { apiKeys, principals: { ...principals, carol: principals.bob, ...more } };
  const gateway = await serveConfig({ sources, auth, ...listing(people) });
  const held = await gateway.api("alice").call("pay", { cents: 5 });
  async function card(user, nth = 1) {
    const sent = () => gateway.logs.filter(({ step }) => step === "send");
    await eventually(() =>
      expect([service.to(user).length >= nth, sent().length]).toEqual([true, service.messages.length]),
    );
    return { ...service.to(user)[nth - 1] };
  }
  return { ...gateway, service, upstream, listing, held, card };
}

test("a reload changes who is listed over the same connection, and removing the app ends it", async () => {
  const { service, change, listing, card, api, held, upstream, logs } = await gatewayWith({ bob: "ou_1" });
  const bobs = await card("ou_1");
  await change(listing({ carol: "ou_1", bob: "ou_2" }));
  const [carols, bobsNew] = [await card("ou_1", 2), await card("ou_2")];
  expect(await service.click("ou_1", bobs, "approve")).toMatch("Nothing was decided");
  expect(await service.click("ou_1", carols, "approve")).toBe("success");
  await api("bob", "person").approve(held);
  await eventually(() => expect(service.to("ou_2")[0].text).toMatch(/It ran on.*carol.*bob/s));
  expect(await service.click("ou_2", bobsNew, "approve")).toMatch("out of date");
  expect([upstream.count("pay"), service.opened]).toEqual([1, 1]);

  await change(listing({ bobb: "ou_2" }));
  expect(logs.map(({ msg }) => msg).join()).toMatch(/"bobb" is not under auth.principals.*bob/);
  await change({ chat: [] });
  await eventually(() => expect(service.sockets.clients.size).toBe(0));
});

test("someone who is listed under another of their names signs as the same person", async () => {
  const [key, name] = ["https://login.example#00u1", "https://login.example#dana@acme.example"];
  const { service, store, change, listing, card, runtime, held } = await gatewayWith({}, { [key]: principals.bob });
  await joinNames(store, { key, name, tenant: "acme" });
  await change(listing({ [name]: "ou_dana" }));
  expect(await service.click("ou_dana", await card("ou_dana"), "approve")).toBe("success");
  const again = await runtime.as(key).approve(held.approval.id, { digest: held.approval.digest });
  expect(again.accepted).toBe(false);
  expect((await runtime.as("alice").inspect(held.callId)).approval.signedBy).toEqual([key]);
});
