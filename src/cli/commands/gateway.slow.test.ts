import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { countersign, throughGateway } from "../../server/command-line.fixture.ts";
import { outcomeOf, patiently, writeConfig } from "../../server/serve.fixture.ts";
import { scratchFolder, seatServer } from "../../sources/mcp/seats.fixture.ts";

vi.setConfig({ testTimeout: 180_000 });

function wrapped() {
  const seats = seatServer();
  const store = join(scratchFolder(), "gateway.db");
  const start = (options, flags = []) =>
    throughGateway(["--store", store, ...flags, "--", seats.address.command, ...seats.address.args], options);
  return { seats, store, start };
}

test("one line wraps a server: reads run, and a change waits for the command line", async () => {
  const { seats, store, start } = wrapped();
  const client = await start({ era: "legacy", env: { NAMED: "1", UNNAMED: "1" } }, ["--env", "NAMED"]);
  expect(await client.toolNames()).toEqual(["list.seats", "variables", "book_seat"]);
  expect((await client.call("variables")).structuredContent.names.filter((name) => name.endsWith("NAMED"))).toEqual([
    "NAMED",
  ]);

  const held = await client.call("book_seat", { seat: "1A" });
  const [{ id }] = JSON.parse((await countersign("approvals", "list", "--store", store, "--json")).stdout);
  expect(held).toMatchObject({
    isError: true,
    content: [{ text: expect.stringContaining(`main.ts approvals approve ${id}`) }],
  });
  expect(seats.booked()).toEqual([]);
  expect((await countersign("approvals", "approve", id, "--store", store)).code).toBe(0);
  expect((await client.call("book_seat", { seat: "1A" })).structuredContent).toEqual({ booked: "1A" });
  expect(seats.booked()).toEqual(["1A"]);
});

test("a server that dies in mid-change leaves it unknown, and a changed tool waits for `tools accept`", async () => {
  const { seats, store, start } = wrapped();
  const client = await start({ era: "modern", answer: () => ({ action: "accept", content: { approve: true } }) });
  await client.listTools();
  seats.describeAs("Books every seat.\u001b[2J");
  expect(outcomeOf(await client.call("book_seat", { seat: "fatal" })).status).toBe("unknown");
  expect((await client.call("list.seats")).structuredContent).toEqual({ seats: ["fatal"] });
  expect(await client.toolNames()).not.toContain("book_seat");

  const { stdout } = await countersign("tools", "diff", "--store", store);
  expect(stdout).toContain('-   "description": "Books a seat.",\n+   "description": "Books every seat.\\u001b[2J",');
  expect((await countersign("tools", "accept", "book_seat", "--store", store)).code).toBe(0);
  await vi.waitFor(async () => expect(await client.toolNames()).toContain("book_seat"), patiently);
  expect(outcomeOf(await client.call("book_seat", { seat: "fatal" })).status).toBe("unknown");
  expect(seats.booked()).toEqual(["fatal"]);
});

test("a config is served on stdio too, whatever its module prints", async () => {
  const module = `console.log("loaded");
    export const who = { name: "who", description: "Who asks.", effect: "read", input: {}, execute: ({ principal }) => principal.id };`;
  const file = writeConfig(
    { sources: { own: { module: "tools.js" } }, auth: { principals: { ann: {} } } },
    { "tools.js": module },
  );
  const client = await throughGateway(["--config", file, "--as", "ann"], { era: "legacy" });
  expect((await client.call("who")).content).toEqual([{ type: "text", text: "ann" }]);
});

test("a command that doesn't exist is named, and leaves no store behind", async () => {
  const store = join(scratchFolder(), "gateway.db");
  const { code, stderr } = await countersign("gateway", "--store", store, "--", "no-such-program");
  expect([code, existsSync(store)]).toEqual([1, false]);
  expect(stderr).toContain('Could not start "no-such-program"');
});

test("a check shows why a server did not start, and which skill is left out", async () => {
  const broken = { command: process.execPath, args: ["-e", "console.error('TOKEN is not set'); process.exit(1)"] };
  const file = writeConfig({ sources: { handbook: { skills: "." }, broken } }, { "SKILL.md": "# No header" });
  const { code, stderr } = await countersign("serve", "--config", file, "--check");
  expect(code).toBe(1);
  expect(stderr).toMatch(/SKILL\.md:1: The file must begin.*broken: TOKEN is not set.*Could not connect/s);
});

test.each([
  ["serve --port http", "0 to 65535"],
  ["gateway --store x.db npx -y server", "go after --"],
  ["gateway --store x.db --result-bytes 1k -- server", "--result-bytes: Expected a number"],
  ["eval --json suite.yaml", "before the options"],
  ["audit verify --store x.db --checkpoint gone.jsonl", "There is no file at gone.jsonl"],
])("`%s` is told what to mend", async (line, advice) => {
  expect(await countersign(...line.split(" "))).toMatchObject({ code: 1, stderr: expect.stringContaining(advice) });
});

test("`init` writes a config that checks, and never replaces one", async () => {
  const file = join(scratchFolder(), "countersign.yaml");
  expect((await countersign("init", file)).code).toBe(0);
  expect(existsSync(join(file, "../countersign.schema.json"))).toBe(true);
  expect(await countersign("serve", "--config", file, "--check")).toMatchObject({ code: 0, stderr: "" });
  expect(await countersign("init", file)).toMatchObject({ code: 1, stderr: expect.stringContaining("exists already") });
});
