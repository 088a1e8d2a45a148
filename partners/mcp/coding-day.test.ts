import { execFileSync } from "node:child_process";
import { mkdirSync, readdirSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { expect, test } from "vitest";
import { throughGateway } from "../../src/server/command-line.fixture.ts";
import { eras, mcpClient } from "../../src/server/serve.fixture.ts";
import { scratchFolder } from "../../src/sources/mcp/seats.fixture.ts";

const here = (path) => fileURLToPath(new URL(path, import.meta.url));
const reference = (name) => [process.execPath, here(`node_modules/@modelcontextprotocol/server-${name}/dist/index.js`)];
const gitDates = { GIT_AUTHOR_DATE: "1767603600 +0000", GIT_COMMITTER_DATE: "1767603600 +0000" };

const startingFiles = {
  "auth.ts": "const token = await getToken();\ninterface Login { password: string }\nexport const retries = 3;\n",
  "settings.py": 'import os\napi_key = os.environ["K"]\nDEBUG = False\n',
  "index.html": "<!doctype html>\r\n<html><body><h1>M&uuml;ller 商店</h1><script>start()</script></body></html>\r\n",
  "order.json": '{"id":1234567890123456789,"total":12345678901234567.89}\n',
  "logo.png": Buffer.from("89504e470d0a1a0a".padEnd(160_000, "5a"), "hex"),
};

function startOver(project, memory) {
  for (const path of [project, memory]) rmSync(path, { recursive: true, force: true });
  mkdirSync(project);
  for (const [name, content] of Object.entries(startingFiles)) writeFileSync(join(project, name), content);
  for (const line of [
    "init -q -b main",
    "config user.name Dev",
    "config user.email dev@example.com",
    "add .",
    "commit -qm Start",
  ]) {
    execFileSync("git", line.split(" "), { cwd: project, env: { ...process.env, ...gitDates } });
  }
}

/** A scripted agent. What it writes back depends on what it was given to read. */
async function work({ files, memory, git }, project) {
  const results = [];
  const using = (client, common) => async (name, args) => {
    const { content, structuredContent, isError = false } = await client.call(name, { ...common, ...args });
    results.push({ name, content, structuredContent, isError });
    return content[0].text;
  };
  const [inFiles, inMemory, inGit] = [using(files), using(memory), using(git, { repo_path: project })];
  const read = (name) => inFiles("read_text_file", { path: join(project, name) });
  const write = (name, content) => inFiles("write_file", { path: join(project, name), content });
  const edit = (name, oldText, newText) =>
    inFiles("edit_file", { path: join(project, name), edits: [{ oldText, newText }] });

  await inMemory("read_graph");
  await inGit("git_status");
  await inFiles("list_directory", { path: project });
  await read("auth.ts");
  await read("missing.ts");
  await inFiles("read_media_file", { path: join(project, "logo.png") });
  await edit("auth.ts", "retries = 4", "retries = 5");
  await edit("auth.ts", "retries = 3", "retries = 5");
  await write("index.html", (await read("index.html")).replace("商店", "书店"));
  await write("order.copy.json", await read("order.json"));
  const settings = await read("settings.py");
  await write("settings.py", `${settings}LEVEL = 1\n`);
  await write("settings.py", settings.replace("False", "True"));
  await write("settings.py", `${settings}LEVEL = 1\n`);
  await edit("settings.py", "DEBUG = None", "DEBUG = 0");
  await edit("settings.py", "LEVEL = 1", "LEVEL = 2");
  await inGit("git_diff_unstaged");
  await inGit("git_add", { files: ["auth.ts", "index.html"] });
  await inGit("git_commit", { message: "Retry more often" });
  await inGit("git_add", { files: ["absent.txt"] });
  await inGit("git_add", { files: ["settings.py", "order.copy.json"] });
  await inGit("git_commit", { message: "设置日志级别" });
  await inGit("git_log");
  await inMemory("create_entities", {
    entities: [{ name: "auth", entityType: "module", observations: ["retries 5 times"] }],
  });
  await inMemory("add_observations", { observations: [{ entityName: "nothing", contents: ["x"] }] });
  await inMemory("add_observations", {
    observations: [{ entityName: "auth", contents: ["token comes from getToken()"] }],
  });
  await inMemory("search_nodes", { query: "retries" });
  await inGit("git_status");
  return results;
}

function stateOf(project, memory) {
  const names = readdirSync(project).filter((name) => name !== ".git");
  return {
    files: Object.fromEntries(names.map((name) => [name, readFileSync(join(project, name), "base64")])),
    memory: readFileSync(memory, "utf8"),
    head: execFileSync("git", ["rev-parse", "HEAD"], { cwd: project, encoding: "utf8" }),
  };
}

test.each(eras)("a coding day of thirty calls by a %s client goes as it does with no gateway", async (era) => {
  const HOME = realpathSync(scratchFolder());
  const [project, memoryFile] = [join(HOME, "project"), join(HOME, "memory.jsonl")];
  const env = { HOME, MEMORY_FILE_PATH: memoryFile, ...gitDates };
  const servers = {
    files: [[...reference("filesystem"), project], []],
    memory: [reference("memory"), ["--env", "MEMORY_FILE_PATH", "--allow", "create_*", "--allow", "add_*"]],
    git: [[here(".venv/bin/mcp-server-git")], ["--env", "GIT_*"]],
  };
  async function day(connect) {
    startOver(project, memoryFile);
    const clients = await Promise.all(Object.values(servers).map(connect));
    const [files, memory, git] = clients;
    const results = await work({ files, memory, git }, project);
    await Promise.all(clients.map((client) => client.close()));
    return { results, state: stateOf(project, memoryFile), prompts: clients.flatMap(({ questions }) => questions) };
  }

  const direct = await day(async ([[command, ...args]]) => {
    const client = mcpClient({ era: "legacy" });
    await client.connect(new StdioClientTransport({ command, args, env, cwd: project, stderr: "ignore" }));
    return client;
  });
  const answer = ({ requestedSchema: { properties } }) => ({
    action: "accept",
    content: {
      approve: true,
      ...(properties.remember && { remember: properties.remember.enum.find((label) => label.includes("is under")) }),
    },
  });
  const governed = await day(([command, options]) =>
    throughGateway([...options, "--", ...command], { era, answer, env, cwd: project }),
  );

  expect(direct.results).toHaveLength(30);
  const failed = direct.results.filter(({ isError }) => isError).map(({ name }) => name);
  expect(failed).toEqual(["read_text_file", "edit_file", "edit_file", "git_add", "add_observations"]);
  // After the server's own error from a change, the gateway adds that the change may have partly acted.
  const withNote = (result) =>
    result.isError && result.name !== "read_text_file"
      ? { ...result, content: [...result.content, { type: "text", text: expect.stringContaining("partly") }] }
      : result;
  expect(governed.results).toEqual(direct.results.map(withNote));
  expect(governed.state).toEqual(direct.state);
  const asked = governed.prompts.map(({ message }) => /"(\w+)"/.exec(message)[1]);
  expect(asked).toEqual(["edit_file", "write_file", "write_file", "git_add", "git_commit"]);
});
