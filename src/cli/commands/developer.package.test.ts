import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, lstatSync, readdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { parse } from "jsonc-parser";
import { expect, onTestFinished, test, vi } from "vitest";
import { browser } from "../../server/auth/browser.fixture.ts";
import { countersignWith, main, throughGateway } from "../../server/command-line.fixture.ts";
import { mcpClient, outcomeOf, patiently } from "../../server/serve.fixture.ts";
import { mcpServer, text, tool } from "../../sources/mcp/http-server.fixture.ts";
import { scratchFolder, seatServer } from "../../sources/mcp/seats.fixture.ts";

vi.setConfig({ testTimeout: 180_000 });

function developer() {
  const env = { HOME: scratchFolder() };
  const run = countersignWith(env);
  const waiting = async () => JSON.parse((await run("approvals", "list", "--json")).stdout);
  return { env, run, waiting };
}

const linesOf = (file) => (existsSync(file) ? readFileSync(file, "utf8").trim().split("\n") : []);

test("one entry in two project folders shares the default store, and each call runs where it was proposed", async () => {
  const { env, run, waiting } = developer();
  const { command, args } = seatServer().address;
  const folders = [scratchFolder(), scratchFolder()];
  // The second folder's server describes its tool differently, which must not look like a changed definition.
  writeFileSync(join(folders[1], "seats.txt.description"), "Books a seat here.");
  const [a, b] = await Promise.all(
    folders.map((cwd) => throughGateway(["--", command, args[0], "seats.txt"], { env, cwd })),
  );
  const held = [await a.call("book_seat", { seat: "1A" }), await b.call("book_seat", { seat: "1A" })];
  for (const seat of ["2A", "3A"]) await a.call("book_seat", { seat });
  expect(held[0].content[0].text).toContain(`approve ${outcomeOf(held[0]).approvalId}\``);
  const approvals = await waiting();
  expect(approvals.map(({ preview }) => preview.details.folder)).toEqual([
    folders[0],
    folders[1],
    folders[0],
    folders[0],
  ]);
  expect((await run("approvals", "list")).stdout).toContain(folders[1]);

  for (const { id } of approvals.toSpliced(1, 1)) expect((await run("approvals", "approve", id)).code).toBe(0);
  const booked = () => folders.map((folder) => linesOf(join(folder, "seats.txt")));
  await vi.waitFor(() => expect(booked()).toEqual([["1A", "2A", "3A"], []]), patiently);
  expect(outcomeOf(await b.call("book_seat", { seat: "1A" })).status).toBe("held");
  expect(statSync(join(env.HOME, ".countersign")).mode & 0o777).toBe(0o700);

  const child = spawn(process.execPath, [...main, "console"], { env, stdio: ["ignore", "pipe", "inherit"] });
  onTestFinished(() => void child.kill());
  const link = new URL(/http\S+/.exec(String((await once(child.stdout, "data"))[0]))[0]);
  expect((await fetch(`${link.origin}/api/approvals`)).status).toBe(401);
  const user = browser();
  await user.step(link.href);
  const page = await user.page(link.origin);
  const { id, digest } = approvals[1];
  expect(JSON.stringify(await page.ok("GET api/approvals"))).toContain(id);
  await page.ok(`POST api/approvals/${id}/approve`, { digest });
  await vi.waitFor(() => expect(booked()[1]).toEqual(["1A"]), patiently);
});

test("--read, --allow and --refusal govern a server at a URL", async () => {
  const { env, run } = developer();
  const failing = (message) => () => ({ ...text(message), isError: true });
  const { url, calls } = await mcpServer([
    tool("get_page", {}, () => text("page")),
    tool("page.save", {}, failing("Page 7 is locked")),
    tool("page.move", {}, failing("Disk full")),
    tool("drop", {}, () => text("dropped")),
  ]);
  const client = await throughGateway(
    ["--url", url, "--read", "get_*", "--allow", "page.*", "--refusal", "Page * is locked"],
    { env },
  );
  const statuses = [];
  for (const name of await client.toolNames()) statuses.push(outcomeOf(await client.call(name)).status);
  expect([statuses, calls.length]).toEqual([["succeeded", "failed", "unknown", "held"], 3]);
  expect(await run("gateway", "--url", url, "--allow", "page.sav")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('--allow page.sav: The server has no such tool. Did you mean "page.save"?'),
  });
});

test("imported settings start as they are written, and an undo gives back the very bytes", async () => {
  const { env, run } = developer();
  const upstream = await mcpServer([tool("peek", {}, () => text("ok"), { annotations: { readOnlyHint: true } })]);
  const mcpServers = {
    seats: { ...seatServer().address, env: { NAMED: "1" } },
    far: { type: "http", url: upstream.url, headers: { "X-Api-Key": "k-123456" } },
  };
  const original = `\uFEFF// mine\n${JSON.stringify({ mcpServers }, null, 4)}\n`.replaceAll("\n", "\r\n");
  const folder = scratchFolder();
  const file = join(folder, "mcp.json");
  writeFileSync(join(folder, "real.json"), original, { mode: 0o640 });
  symlinkSync("real.json", file);

  const { stdout } = await run("import", file);
  expect(readFileSync(file, "utf8")).toBe(original);
  for (const _twice of [1, 2]) expect((await run("import", file, "--write")).code).toBe(0);
  expect(readFileSync(file, "utf8")).toBe(`\uFEFF${stdout}`);
  expect(readdirSync(folder)).toEqual(["mcp.json", "mcp.json.countersign-backup", "real.json"]);
  expect([lstatSync(file).isSymbolicLink(), statSync(file).mode & 0o777]).toEqual([true, 0o640]);

  const [seats, far] = await Promise.all(
    Object.values(parse(stdout).mcpServers).map(async (entry) => {
      const client = mcpClient({ era: "legacy" });
      await client.connect(
        new StdioClientTransport({ ...entry, env: { ...entry.env, ...env }, cwd: folder, stderr: "ignore" }),
      );
      return client;
    }),
  );
  expect((await seats.call("variables")).structuredContent.names).toContain("NAMED");
  await far.call("peek");
  expect(upstream.calls).toMatchObject([{ headers: { "x-api-key": "k-123456" } }]);

  expect((await run("import", file, "--undo")).code).toBe(0);
  expect([readFileSync(file, "utf8"), readdirSync(folder)]).toEqual([original, ["mcp.json", "real.json"]]);
});
