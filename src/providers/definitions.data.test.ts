import { Ajv2020 } from "ajv/dist/2020.js";
import { defineTool } from "countersign";
import { openaiChat } from "countersign/openai";
import { describe, expect, test } from "vitest";
import { formats } from "./loopback.fixture.ts";
import { readData, startRuntime } from "./runtime.fixture.ts";
import { nodesOf, strictFaults, withNulls } from "./schema/rules.fixture.ts";

const ajv = new Ajv2020({ strict: false });
const listingAll = { discovery: { threshold: 100_000 } };
const echo = (name, description, input) =>
  defineTool({ name, description, input, effect: "read", execute: (call) => call.input });

/** Definitions of one name cannot share a runtime, so they are dealt into as few groups as that allows. */
function groupsOf(definitions) {
  const groups = [];
  const counts = new Map();
  for (const definition of definitions) {
    const count = counts.get(definition.name) ?? 0;
    counts.set(definition.name, count + 1);
    groups[count] ??= [];
    groups[count].push(definition);
  }
  return groups;
}

/** A turn for each definition's id, on a runtime that has it. */
async function register(definitions) {
  const turns = new Map();
  for (const group of groupsOf(definitions)) {
    const runtime = await startRuntime(
      group.map((one) => echo(one.name, one.description ?? "", one.parameters)),
      listingAll,
    );
    for (const { id, name } of group)
      turns.set(id, () => runtime.as("alice").turn({ conversation: crypto.randomUUID(), tools: [name] }));
    turns.set(group, () => runtime.as("alice").turn({ conversation: "all" }));
  }
  return turns;
}

const bfcl = readData("bfcl/tools.jsonl.gz");
const mcp = readData("mcp-tools/tools.jsonl").map(({ id, tool }) => ({ id, ...tool, parameters: tool.inputSchema }));

test.each([
  ["bfcl", 3105, bfcl],
  ["mcp-tools", 189, mcp],
])("%s: all %d definitions register, and convert for all three formats", async (set, count, definitions) => {
  expect(definitions).toHaveLength(count);
  const strict = Object.fromEntries(Object.keys(formats).map((name) => [name, 0]));
  for (const [key, open] of await register(definitions)) {
    for (const [name, format] of Object.entries(formats)) {
      const tools = format.toolsIn(await open().tools(format.codec));
      const strictOnes = tools.filter((tool) => tool.strict);
      if (Array.isArray(key)) {
        expect(new Set(tools.map((tool) => tool.name)).size).toBe(key.length);
        if (format.client !== "anthropic") continue;
        const nodes = strictOnes.flatMap(({ schema }) => nodesOf(schema));
        const optional = nodes.flatMap((node) =>
          Object.keys(node.properties ?? {}).filter((one) => !node.required.includes(one)),
        );
        expect(strictOnes.length).toBeLessThanOrEqual(20);
        expect(optional.length).toBeLessThanOrEqual(24);
        expect(nodes.filter((node) => node.anyOf || Array.isArray(node.type)).length).toBeLessThanOrEqual(16);
        continue;
      }
      expect(tools, key).toMatchObject([{ name: expect.stringMatching(/^[\w-]{1,64}$/), schema: { type: "object" } }]);
      expect(ajv.validateSchema(tools[0].schema), key).toBe(true);
      expect(
        strictOnes.flatMap(({ schema }) => strictFaults(schema, format.client)),
        key,
      ).toEqual([]);
      strict[name] += strictOnes.length;
    }
  }
  console.log(`${set}: of ${count} definitions, strict in`, strict);
  for (const strictCount of Object.values(strict)) expect(strictCount / count).toBeGreaterThan(0.85);
});

describe("bfcl's ground-truth calls", () => {
  const calls = readData("bfcl/cases.jsonl.gz").flatMap(({ id, calls: own }) =>
    own.map((call, n) => ({ ...call, id: `${id}/${n}` })),
  );
  const byId = new Map(bfcl.map((definition) => [definition.id, definition]));

  test("at least 99% are accepted, plain or as strict mode writes them, and none without a required argument", async () => {
    const turns = await register([...new Set(calls.map(({ tool }) => byId.get(tool)))]);
    const refused = [];
    let removals = 0;
    for (const { id, tool, arguments: given } of calls) {
      const turn = turns.get(tool)();
      const [{ function: wire }] = await turn.tools(openaiChat);
      const required = (byId.get(tool).parameters.required ?? []).filter((name) => name in given);
      const lacking = required.map((name) => ({ ...given, [name]: undefined }));
      const forms = [given, wire.strict ? withNulls(given, wire.parameters) : given, ...lacking];
      const reply = formats["openai-chat"].reply({
        calls: forms.map((form, n) => [`c${n}`, wire.name, JSON.stringify(form)]),
      });
      const [plain, strict, ...incomplete] = (await turn.handle(openaiChat, reply)).outcomes;

      if (plain.status === "succeeded") expect(strict.output, id).toEqual(plain.output);
      else refused.push(id);
      for (const outcome of incomplete) expect(outcome.error?.code, id).toBe("INVALID_ARGUMENT");
      removals += incomplete.length;
    }
    console.log(
      `bfcl: ${calls.length - refused.length} of ${calls.length} calls accepted; ${removals} removals refused`,
    );
    expect(calls).toHaveLength(2243);
    expect(1 - refused.length / calls.length).toBeGreaterThanOrEqual(0.99);
  });
});
