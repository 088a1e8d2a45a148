import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { record, replyTo } from "../../sources/mcp/digits-server.fixture.mjs";
import { mcpServer } from "../../sources/mcp/http-server.fixture.ts";
import { scratchFolder } from "../../sources/mcp/seats.fixture.ts";
import { main } from "../command-line.fixture.ts";
import { serveConfig } from "../serve.fixture.ts";

const sent = '{"id":2064875200729235458,"code":"2064875200729235458"}';
const envelope =
  '"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}}';
const request = (name, args) =>
  `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"${name}","arguments":${args},${envelope}}}`;

async function expectDigitsKept(call) {
  const got = await call("get", "{}");
  expect(got).toContain(`"structuredContent":${record}`);
  expect(got).toContain(JSON.stringify(record));
  for (const args of [sent, sent.replace(/(\d+),/, '"$1",')])
    expect(await call("echo", args)).toContain(JSON.stringify(sent));
}

test.each([
  ["application/json", (reply) => reply],
  ["text/event-stream", (reply) => `event: message\r\ndata: ${reply}\r\n\r\n`],
])("long numbers keep their digits both ways over HTTP, as %s", async (type, framed) => {
  const upstream = await mcpServer([]);
  upstream.intercept = async (incoming) => {
    const reply = incoming.method === "POST" && replyTo(await incoming.text());
    return reply
      ? new Response(framed(reply), { headers: { "content-type": type } })
      : new Response(null, { status: reply === false ? 405 : 202 });
  };
  const tools = { get: { effect: "read" }, echo: { effect: "read" } };
  const gateway = await serveConfig({ sources: { own: { url: upstream.url, tools } } });
  const headersFor = (name) => ({ "mcp-protocol-version": "2026-07-28", "mcp-method": "tools/call", "mcp-name": name });
  await expectDigitsKept(async (name, args) =>
    (await gateway.post("alice", request(name, args), headersFor(name))).text(),
  );
  await expectDigitsKept(async (name, args) =>
    (await gateway.post("alice", request(name, args).replace(`,${envelope}`, ""))).text(),
  );
});

test("and over stdio", async () => {
  const server = [
    process.execPath,
    fileURLToPath(new URL("../../sources/mcp/digits-server.fixture.mjs", import.meta.url)),
    "stdio",
  ];
  const options = ["--store", join(scratchFolder(), "gateway.db"), "--read", "*"];
  const child = spawn(process.execPath, [...main, "gateway", ...options, "--", ...server], {
    stdio: ["pipe", "pipe", "ignore"],
  });
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  try {
    await expectDigitsKept(async (name, args) => {
      child.stdin.write(`${request(name, args)}\n`);
      return (await lines.next()).value;
    });
  } finally {
    child.stdin.end();
  }
  expect(await once(child, "exit")).toEqual([0, null]);
});
