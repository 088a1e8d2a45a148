import { existsSync, readFileSync, realpathSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { describe, expect, test } from "vitest";
import { countersign, throughGateway } from "../../src/server/command-line.fixture.ts";
import { eras, mcpClient, outcomeOf, serveConfig } from "../../src/server/serve.fixture.ts";
import { scratchFolder } from "../../src/sources/mcp/seats.fixture.ts";

const programOf = (name) =>
  fileURLToPath(new URL(`node_modules/@modelcontextprotocol/server-${name}/dist/index.js`, import.meta.url));

async function wrap(name, args, options, flags = []) {
  const store = join(scratchFolder(), "gateway.db");
  const direct = mcpClient({ era: "legacy" });
  await direct.connect(
    new StdioClientTransport({ command: process.execPath, args: [programOf(name), ...args], stderr: "ignore" }),
  );
  const client = await throughGateway(
    ["--store", store, ...flags, "--", process.execPath, programOf(name), ...args],
    options,
  );
  expect(await client.toolNames()).toEqual(await direct.toolNames());
  return { client, direct, store };
}

describe.each(eras)("a %s client", (era) => {
  test("uses server-filesystem, and a write waits for the command line", async () => {
    const folder = realpathSync(scratchFolder());
    const [note, copy] = [join(folder, "笔记.txt"), join(folder, "copy.txt")];
    writeFileSync(note, "第一行\nsecond line\n");
    const { client, direct, store } = await wrap("filesystem", [folder], { era });
    for (const [name, path] of [
      ["read_text_file", note],
      ["list_directory", folder],
      ["directory_tree", folder],
    ]) {
      const { content, structuredContent } = await direct.call(name, { path });
      expect(await client.call(name, { path })).toMatchObject({ content, structuredContent });
    }
    expect(await client.call("read_text_file", { path: copy })).toMatchObject({
      isError: true,
      content: [{ text: expect.stringContaining("ENOENT") }],
    });

    const write = () => client.call("write_file", { path: copy, content: "once" });
    expect([outcomeOf(await write()).status, existsSync(copy)]).toEqual(["held", false]);
    const [{ id }] = JSON.parse((await countersign("approvals", "list", "--store", store, "--json")).stdout);
    await countersign("approvals", "approve", id, "--store", store);
    expect([outcomeOf(await write()).status, readFileSync(copy, "utf8")]).toEqual(["succeeded", "once"]);
    writeFileSync(copy, "edited by hand");
    expect([outcomeOf(await write()).replayed, readFileSync(copy, "utf8")]).toEqual([true, "edited by hand"]);
  });

  test("uses server-memory, and is asked in place", async () => {
    const file = join(scratchFolder(), "memory.jsonl");
    const answer = ({ message }) => ({
      action: message.includes("delete_entities") ? "decline" : "accept",
      content: { approve: true },
    });
    const { client } = await wrap("memory", [], { era, answer, env: { MEMORY_FILE_PATH: file } }, [
      "--env",
      "MEMORY_FILE_PATH",
    ]);
    const entities = [{ name: "Ann", entityType: "person", observations: ["likes tea"] }];
    expect((await client.call("create_entities", { entities })).structuredContent).toEqual({ entities });
    expect(outcomeOf(await client.call("delete_entities", { entityNames: ["Ann"] })).code).toBe("REJECTED");
    expect((await client.call("read_graph")).structuredContent).toEqual({ entities, relations: [] });
    expect(readFileSync(file, "utf8")).toContain("likes tea");
  });

  test("uses server-everything's tools, prompts and resources, and it sees none of our variables", async () => {
    const { client, direct } = await wrap("everything", [], {
      era,
      answer: () => ({ action: "accept", content: { approve: true } }),
      env: { OURS_ALONE: "1" },
    });
    for (const [name, args] of [
      ["get-sum", { a: 2, b: 3 }],
      ["get-tiny-image", {}],
      ["get-structured-content", { location: "Chicago" }],
    ]) {
      expect((await client.call(name, args)).content).toEqual((await direct.call(name, args)).content);
    }
    const variables = Object.keys(JSON.parse((await client.call("get-env")).content[0].text));
    expect([variables.includes("PATH"), variables.includes("OURS_ALONE")]).toEqual([true, false]);

    const progress = [];
    await client.call(
      "trigger-long-running-operation",
      { duration: 1, steps: 4 },
      { onprogress: (step) => progress.push(step) },
    );
    expect(progress[0]).toMatchObject({ progress: 1, total: 4 });

    expect((await client.listPrompts()).prompts).toEqual((await direct.listPrompts()).prompts);
    const prompt = { name: "args-prompt", arguments: { city: "Xi'an" } };
    expect((await client.getPrompt(prompt)).messages).toEqual((await direct.getPrompt(prompt)).messages);
    const { resources } = await client.listResources();
    expect(resources).toEqual((await direct.listResources()).resources);
    expect((await client.readResource(resources[0])).contents).toEqual(
      (await direct.readResource(resources[0])).contents,
    );
  });
});

test("one config serves all three over HTTP, with a rule and an undo", async () => {
  const folder = realpathSync(scratchFolder());
  const server = (name, args, more) => ({
    command: process.execPath,
    args: [programOf(name), ...args],
    trustAnnotations: true,
    ...more,
  });
  const undo = { tool: "delete_entities", arguments: { entityNames: "output.entities.map(entity, entity.name)" } };
  const gateway = await serveConfig({
    sources: {
      files: server("filesystem", [folder], {
        tools: { write_file: { allow: "input.path.endsWith('.md')", approval: "never" } },
      }),
      memory: server("memory", [], {
        env: { MEMORY_FILE_PATH: join(folder, "memory.jsonl") },
        defaults: { approval: "never" },
        tools: { create_entities: { undo } },
      }),
      everything: server("everything", [], { prefix: "demo_", tools: { "get-env": { hidden: true } } }),
    },
  });
  const client = await gateway.connect("alice");
  await expect.poll(() => client.toolNames(), { timeout: 60_000 }).toHaveLength(14 + 9 + 12);
  for (const name of ["a.md", "a.sh"]) await client.call("write_file", { path: join(folder, name), content: "x" });
  expect(["a.md", "a.sh"].map((name) => existsSync(join(folder, name)))).toEqual([true, false]);

  const created = await client.call("create_entities", {
    entities: [{ name: "Ann", entityType: "person", observations: [] }],
  });
  expect((await gateway.runtime.as("alice").undo(outcomeOf(created).callId)).status).toBe("succeeded");
  expect((await client.call("read_graph")).structuredContent.entities).toEqual([]);
});
