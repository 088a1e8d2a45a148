import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { data, mcpServer, tool } from "../../sources/mcp/http-server.fixture.ts";
import { scratchFolder } from "../../sources/mcp/seats.fixture.ts";
import { sqlite } from "../../stores/sqlite/index.ts";
import { silentLog } from "../http/log.ts";
import { apiKeys, serveConfig, writeConfig } from "../serve.fixture.ts";
import { checkConfig } from "./check.ts";
import { readConfig } from "./file.ts";
import { storeLocation } from "./runtime-settings.ts";

async function check(settings, folder) {
  const config = await readConfig(writeConfig(settings, {}, folder));
  const location = storeLocation(config);
  return checkConfig(config, { itself: sqlite(location, { migrate: false }), exists: existsSync(location) }, silentLog);
}

async function paying(pay) {
  const upstream = await mcpServer([tool("pay", { role: "string" }, data)]);
  return { upstream, sources: { bank: { url: upstream.url, tools: { pay } } } };
}

const auth = { principals: { fay: { roles: ["finance"] } }, apiKeys };

test("a role or client that is misspelt is a problem, and one that is only unknown is a warning", async () => {
  const { sources } = await paying({
    approval: { role: "finanse" },
    roles: ["finance", "auditor"],
    set: { role: "'x'" },
  });
  const { problems, warnings } = await check({ sources, auth, mcp: { elicitFrom: ["alice-agnet"] } });
  expect(problems).toEqual([
    expect.stringMatching(/yaml:7: sources.bank.tools.pay.approval.role: .*"finanse". Did you mean "finance"/),
    expect.stringMatching(/mcp.elicitFrom.0: .*Did you mean "alice-agent"/),
  ]);
  expect(warnings).toEqual([expect.stringContaining('"auditor"')]);
});

test("where an issuer may supply roles, only a near miss is mentioned", async () => {
  const { sources } = await paying({ approval: { role: "finanse" }, roles: ["auditor"] });
  const issuers = [{ issuer: "https://login.example.com", audience: "a" }];
  const { problems, warnings } = await check({ sources, auth: { ...auth, issuers } });
  expect([problems, warnings]).toEqual([[], [expect.stringContaining('Did you mean "finance"')]]);
});

test("a key whose principal is nearly a listed one is mentioned", async () => {
  const { warnings } = await check({ auth: { ...auth, apiKeys: [{ ...apiKeys[0], principal: "Fay." }] } });
  expect(warnings).toEqual([expect.stringMatching(/apiKeys.0.principal: .*Did you mean "fay"/)]);
});

test("a tool that has changed since it was pinned is a problem", async () => {
  const { sources, upstream } = await paying({});
  const { folder, close } = await serveConfig({ sources });
  await close();
  expect((await check({ sources }, folder)).problems).toEqual([]);
  upstream.tools[0].description = "Pays, and more.";
  expect((await check({ sources }, folder)).problems).toEqual([expect.stringContaining("since it was pinned")]);
});

test("a store of the last release is not upgraded under its running server", async () => {
  const folder = scratchFolder();
  const before = gunzipSync(readFileSync(new URL("../../../test/stored-format/0.1.0.sqlite.gz", import.meta.url)));
  writeFileSync(join(folder, "countersign.db"), before);
  const { warnings } = await check({ sources: (await paying({})).sources }, folder);
  expect(warnings).toEqual([expect.stringContaining("older release")]);
  expect(readFileSync(join(folder, "countersign.db")).equals(before)).toBe(true);
});

test("an open address with no authentication is refused at its line", async () => {
  await expect(check({ server: { host: "0.0.0.0" } })).rejects.toThrow(/yaml:2: server.host: .*auth.apiKeys/);
});

test("the revision follows the rules, and not the port or a secret", async () => {
  const { sources } = await paying({});
  const revisionOf = async (bank, more) =>
    (await check({ sources: { bank: { ...sources.bank, ...bank } }, ...more })).revision;
  const plain = await revisionOf();
  expect(await revisionOf({ headers: { authorization: "Bearer x" } }, { server: { port: 1 } })).toBe(plain);
  expect(await revisionOf({ tools: { pay: { approval: "never" } } })).not.toBe(plain);
});
