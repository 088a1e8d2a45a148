import { createHash } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { onTestFinished } from "vitest";
import { stringify } from "yaml";
import { storeAt } from "../cli/open-store.ts";
import { scratchFolder } from "../sources/mcp/seats.fixture.ts";
import { readConfig } from "./config/file.ts";
import { storeLocation } from "./config/runtime-settings.ts";
import { jsonLog } from "./http/log.ts";
import { clientOf } from "./http/server.fixture.ts";
import { serve } from "./serve.ts";

export const patiently = { timeout: 20_000 };
export const eras = ["legacy", "modern"];

export const principals = {
  alice: { tenant: "acme", attributes: { limit: 100 } },
  bob: { tenant: "acme", roles: ["manager"] },
  eve: { tenant: "other" },
};
export const keyOf = (id) => `cs_test_key_of_${id}_0123456789abcdefghij`;
const hashOf = (id) => `sha256:${createHash("sha256").update(keyOf(id)).digest("hex")}`;
export const apiKeys = Object.keys(principals).flatMap((id) => [
  { name: `${id}-agent`, principal: id, hash: hashOf(id) },
  { name: `${id}-person`, principal: id, hash: hashOf(`${id}-person`), canApprove: true },
]);

/** An MCP client. With `answer`, it can be asked questions, and `questions` records them. */
export function mcpClient({ era = "modern", answer, manual = false, modes = { form: {} } } = {}) {
  const client = new Client(
    { name: "test", version: "1" },
    {
      versionNegotiation: { mode: era === "modern" ? "auto" : "legacy" },
      capabilities: answer || manual ? { elicitation: modes } : {},
      inputRequired: { autoFulfill: !manual },
    },
  );
  const questions = [];
  if (answer) {
    client.setRequestHandler("elicitation/create", ({ params }) => {
      questions.push(params);
      return answer(params);
    });
  }
  onTestFinished(() => client.close());
  return Object.assign(client, {
    questions,
    call: (name, args = {}, options = {}, more = {}) => client.callTool({ name, arguments: args, ...more }, options),
    toolNames: async () => (await client.listTools()).tools.map(({ name }) => name),
  });
}

export const outcomeOf = (result) => result._meta["countersign/outcome"];

export function writeConfig(settings, files = {}, folder = scratchFolder()) {
  const all = { ...files, "countersign.yaml": stringify(settings) };
  for (const [name, content] of Object.entries(all)) writeFileSync(join(folder, name), content);
  return join(folder, "countersign.yaml");
}

/** Serves these settings on a free port, with an API key for each of alice, bob (a manager) and eve (another tenant). */
export async function serveConfig(settings, { files, folder = scratchFolder() } = {}) {
  const all = { server: { port: 0 }, auth: { principals, apiKeys }, ...settings };
  const config = await readConfig(writeConfig(all, files, folder));
  const logs = [];
  const store = await storeAt(storeLocation(config));
  const served = await serve(config, store, jsonLog({ write: (line) => logs.push(JSON.parse(line)) }));
  onTestFinished(served.close);
  const headersOf = (id) => (id ? { authorization: `Bearer ${keyOf(id)}` } : {});
  async function connect(id, options) {
    const client = mcpClient(options);
    await client.connect(
      new StreamableHTTPClientTransport(new URL(`${served.url}/mcp`), {
        requestInit: { headers: { ...headersOf(id), ...options?.headers } },
      }),
    );
    return client;
  }
  function post(id, body, headers = {}) {
    return fetch(`${served.url}/mcp`, {
      method: "POST",
      headers: {
        "content-type": "application/json",
        accept: "application/json, text/event-stream",
        ...headersOf(id),
        ...headers,
      },
      body: typeof body === "string" ? body : JSON.stringify({ jsonrpc: "2.0", id: 1, ...body }),
    });
  }
  async function approveAs(id) {
    const [approval] = await served.runtime.as(id).approvals();
    return served.runtime.as(id).approve(approval.id, { digest: approval.digest });
  }
  const api = (id, kind) => clientOf(served.url, headersOf(kind ? `${id}-${kind}` : id));
  /** Reloads, with these sections in place of the first config's. */
  const change = async (sections) => served.reload(await readConfig(writeConfig({ ...all, ...sections }, {}, folder)));
  return { ...served, api, change, store, folder, logs, headersOf, connect, post, approveAs };
}
