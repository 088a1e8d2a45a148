import { parse } from "jsonc-parser";
import { describe, expect, test } from "vitest";
import { gatewayArguments } from "./entries.ts";
import { unwrapServers, wrapServers } from "./rewrite.ts";

process.argv[1] = new URL("../main.ts", import.meta.url).pathname;

const notes = { command: "npx", args: ["-y", "notes-server", "D:\\笔记"], env: { TOKEN: "t0p" } };
const tracker = { type: "sse", url: "https://tracker.example/sse", headers: { Authorization: "Bearer t0p" } };
const servers = { notes, tracker, bare: { command: "bare-server" } };

describe.each([
  ["Claude Desktop and Cursor", { theme: "dark", mcpServers: servers }, (all) => all.mcpServers],
  ["Claude Code", { projects: { "/a": { mcpServers: servers }, "/b": {} } }, (all) => all.projects["/a"].mcpServers],
  ["VS Code's mcp.json", { inputs: [], servers }, (all) => all.servers],
  ["VS Code's settings.json", { "editor.tabSize": 2, mcp: { servers } }, (all) => all.mcp.servers],
])("%s", (_client, settings, serversOf) => {
  const original = JSON.stringify(settings, null, 2);
  const { text } = wrapServers(original, "f");

  test("each server is wrapped, with its secrets off the command line", () => {
    const wrapped = serversOf(JSON.parse(text));
    expect(gatewayArguments(wrapped.notes)).toEqual(["--name", "notes", "--env", "TOKEN", "--", "npx", ...notes.args]);
    expect(wrapped.notes.env).toEqual(notes.env);
    expect(gatewayArguments(wrapped.tracker).slice(2)).toEqual([
      "--url",
      tracker.url,
      "--header",
      "Authorization=COUNTERSIGN_HEADER_AUTHORIZATION",
    ]);
    expect(wrapped.tracker).toEqual({
      type: "stdio",
      command: expect.any(String),
      args: expect.any(Array),
      env: { COUNTERSIGN_HEADER_AUTHORIZATION: "Bearer t0p" },
    });
  });

  test("a second import changes nothing, and an undo gives the same settings back", () => {
    expect(wrapServers(text, "f")).toEqual({ text, changed: [], left: [] });
    expect(JSON.parse(unwrapServers(text, "f", [original]).text)).toEqual(settings);
  });
});

test("comments, trailing commas, tabs and CRLF stay", () => {
  const original =
    '// mine\n{\n\t"servers": {\n\t\t"a": { // first\n\t\t\t"command": "x",\n\t\t\t"args": [\n\t\t\t\t"--ro", // why\n\t\t\t],\n\t\t},\n\t},\n}\n'.replaceAll(
      "\n",
      "\r\n",
    );
  const { text } = wrapServers(original, "f");
  expect(text.match(/\/\/ \w+/g)).toEqual(["// mine", "// first", "// why"]);
  expect(text).not.toMatch(/[^\r]\n|\n /);
  expect(unwrapServers(text, "f", []).text).toBe(original);
});

test("an undo keeps later edits, and a server that was wrapped by hand", () => {
  const own = { command: "countersign", args: ["gateway", "--name", "own", "--", "x"] };
  const original = JSON.stringify({ mcpServers: { notes, own } });
  const edited = wrapServers(original, "f").text.replace("t0p", "n3w").replace('"--env"', '"--allow", "x", "--env"');
  expect(parse(unwrapServers(edited, "f", [original]).text).mcpServers).toEqual({
    notes: { ...notes, env: { TOKEN: "n3w" } },
    own,
  });
});

test("what can't be wrapped is left and named, and another program's gateway is not taken for ours", () => {
  const mcpServers = {
    socket: { type: "ws", url: "wss://a.example" },
    signed: { url: "https://a.example", oauth: {} },
    joined: { command: "npx -y server" },
    docker: { command: "docker", args: ["mcp", "gateway", "run"] },
    skipped: notes,
  };
  const { changed, left } = wrapServers(JSON.stringify({ mcpServers }), "f", ["skipped"]);
  expect([changed, left].map((list) => list.map(({ name }) => name))).toEqual([
    ["docker"],
    ["socket", "signed", "joined"],
  ]);
});

test.each([
  ['{\n"mcpServers": {\n"a": {"command": "x"}\n"b": {}}}', "f:4: This is not valid JSON: comma expected"],
  [
    '{"mcpServers": {"a": {\n"command": "C:\\Users"}}}',
    "f:2: This is not valid JSON: invalid escape character. Write a backslash",
  ],
  ['{"mcpServers": {"a": {"command": "x",\n"args": ["--port", 80]}}}', "f:2: a.args.1: "],
  ['{"mcpServers": {"a": {"command": "x"},\n"a": {"command": "y"}}}', 'f:2: "a" is given twice'],
  ['{"mcpServers": []}', "f:1: The servers must be an object"],
  ['{"mcpservers": {}}', 'f has no "mcpServers"'],
  ["", 'f has no "mcpServers"'],
])("%j is told what to mend", (text, message) => {
  expect(() => wrapServers(text, "f")).toThrow(message);
});
