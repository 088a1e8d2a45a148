import { expect, onTestFinished, test } from "vitest";
import { startPostgres } from "../../test/support/postgres.ts";
import { data, mcpServer, tool } from "../sources/mcp/http-server.fixture.ts";
import { serveConfig } from "./serve.fixture.ts";

test("two nodes share one question, and the call runs once", async () => {
  const server = await startPostgres();
  onTestFinished(() => server.stop());
  const upstream = await mcpServer([tool("pay", { cents: "number" }, data)]);
  const settings = {
    store: await server.createDatabase(),
    secret: "a secret that both nodes are given",
    sources: { bank: { url: upstream.url } },
    mcp: { elicitFrom: ["alice-agent"] },
  };
  const nodes = await Promise.all([serveConfig(settings), serveConfig(settings)]);
  const clients = await Promise.all(nodes.map((node) => node.connect("alice", { manual: true })));
  const pay = (client, more) => client.call("pay", { cents: 5 }, { allowInputRequired: true }, more);

  const { requestState } = await pay(clients[0]);
  const answer = {
    requestState,
    inputResponses: { countersign_approval: { action: "accept", content: { approve: true } } },
  };
  const results = await Promise.all(clients.map((client) => pay(client, answer)));
  expect(results.map((result) => result.structuredContent)).toEqual([{ cents: 5 }, { cents: 5 }]);
  expect(upstream.count("pay")).toBe(1);
});
