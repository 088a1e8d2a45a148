import { once } from "node:events";
import type { Server } from "node:http";
import type { AddressInfo } from "node:net";
import { serve } from "@hono/node-server";
import type { LanguageModel } from "ai";
import { createRuntime } from "countersign";
import { chat } from "countersign/ai-sdk";
import { sqlite } from "countersign/sqlite";
import { Hono } from "hono";
import { pageFiles } from "./bundle.ts";
import { people } from "./people.ts";
import { scriptedModel } from "./scripted-model.ts";
import { Bank, Shop } from "./shop.ts";
import { dailyRefunds, supportTools } from "./tools.ts";

const instructions =
  "You help a shop's support staff with orders, refunds and return postage. Say only what the tools' results show.";

export async function openSupportDesk({
  port = 0,
  model = scriptedModel,
}: {
  port?: number;
  model?: LanguageModel;
} = {}) {
  const [shop, bank] = [new Shop(), new Bank()];
  const runtime = createRuntime({
    tools: Object.values(supportTools(shop, bank)),
    budgets: [dailyRefunds],
    store: sqlite(":memory:"),
    principal: (id) => people.find((person) => person.id === id),
  });
  await runtime.start();

  const app = new Hono();
  // The demo has no sign-in, and believes the address. Yours takes the user from its session.
  app.post("/api/chat/:user", ({ req }) =>
    chat(req.raw, { actor: runtime.as(req.param("user")), model, instructions }),
  );

  app.post("/webhooks/bank", async ({ req }) => {
    const body = await req.text();
    if (!bank.hasSigned(body, req.header("signature") ?? "")) return new Response(null, { status: 401 });
    const { reference, paidYuan } = JSON.parse(body);
    const { accepted } = await runtime.complete("repay_postage", reference, { output: { reference, paidYuan } });
    return new Response(null, { status: accepted ? 204 : 409 });
  });

  for (const { path, type, content } of await pageFiles(Object(model).modelId)) {
    app.get(path, () => new Response(content, { headers: { "content-type": type } }));
  }
  const server = serve({ fetch: app.fetch, hostname: "127.0.0.1", port }) as Server;
  await once(server, "listening");
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return {
    url,
    shop,
    bank,
    settlePayouts: () => bank.settle(`${url}/webhooks/bank`),
    async close() {
      server.close().closeAllConnections();
      await runtime.close();
    },
  };
}
