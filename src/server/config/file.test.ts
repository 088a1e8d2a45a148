// biome-ignore-all lint/suspicious/noTemplateCurlyInString: the config's variables are written this way
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { Ajv } from "ajv";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { scratchFolder } from "../../sources/mcp/seats.fixture.ts";
import { parseConfig, readConfig } from "./file.ts";
import { configJsonSchema } from "./settings.ts";
import { Source } from "./source.ts";
import { starterConfig } from "./starter.ts";

/** Reads the file and compiles its rules, which is all that can be done with no source running. */
function read(text, env = {}) {
  const { settings, place } = parseConfig(text, "c.yaml", env);
  for (const [name, source] of Object.entries(settings.sources)) {
    if (!source.skills) new Source(name, source, place.at("sources", name));
  }
  return settings;
}

const withRule = (rule) => `sources:\n  a:\n    command: x\n    tools:\n      pay:\n        ${rule}\n`;

test.each([
  ["stor: x.db", /^c\.yaml:1: stor: .*Did you mean "store"\?$/],
  ["sources:\n  a:\n    comand: x", /^c\.yaml:3: sources\.a\.comand: .*Did you mean "command"\?$/],
  ["sources:\n  a:\n    opnapi: x", /^c\.yaml:3: sources\.a\.opnapi: .*Did you mean "openapi"\?$/],
  ["sources:\n  a:\n    url: http://x\n    env: {}", /^c\.yaml:4: sources\.a\.env: This key is not known here/],
  ["sources:\n  a:\n    prefix: x", /^c\.yaml:2: sources\.a: .*"command", "url", "openapi", "module" or "skills"/],
  ["sources:\n  a:\n    command: x\n    args: -y x", /^c\.yaml:4: .*Expected a list/],
  ["server:\n\tport: 1", /^c\.yaml:2: .*Indent with spaces/],
  ["store: a\nstore: b", /^c\.yaml:2: .*Remove one/],
  ["store：a\nstage: read", /^c\.yaml:1: .*full-width/],
  ["store: a\n---\nstore: b", /^c\.yaml:2: .*Remove the "---"/],
  ["```yaml\nstore: a\n```", /^c\.yaml:1: Remove the Markdown fence/],
  ['{ "mcpServers": {} }', /^c\.yaml:1: mcpServers: .*under "sources"/],
  ["auth:\n  apiKeys:\n    - expiresAt: 01/02/2030", /c\.yaml:3: auth\.apiKeys\.0\.expiresAt: .*such as 2030-01-31/],
  ["# nothing\n", /^c\.yaml:1: .*countersign init/],
  ["store: a\nsecret: ${MISSING}", /^c\.yaml:2: The environment variable MISSING is not set/],
  ["masks: [${A}]", /^c\.yaml:1: .*put a variable in quotes/],
  ["secret: hunter2", /^c\.yaml:1: secret: (?!.*hunter2).*32 characters/],
  ["notify:\n  - type: slak", /^c\.yaml:2: notify\.0\.type: .*slack/],
  ["auth:\n  apiKeys:\n    - { name: a, principal: b }", /^c\.yaml:3: auth\.apiKeys\.0\.hash: It is required/],
  [withRule("aproval: self"), /^c\.yaml:6: sources\.a\.tools\.pay\.aproval: .*Did you mean "approval"\?$/],
  [withRule("approval: slef"), /^c\.yaml:6: .*Did you mean "self"\?$/],
  [withRule("approval: { rol: manager }"), /^c\.yaml:6: .*approval\.rol: .*Did you mean "role"\?$/],
  [withRule("approval: [{ when: 'true', needs: never }]"), /^c\.yaml:6: .*except the last/],
  [withRule("approval:"), /^c\.yaml:6: .*approval: /],
  [withRule("roles:"), /^c\.yaml:6: .*Expected a list/],
  [withRule("timeoutMs: 30s"), /^c\.yaml:6: .*milliseconds, with no unit/],
  [withRule("irreversible: yes"), /^c\.yaml:6: .*Expected true or false/],
  [withRule("allow: !input.secret"), /^c\.yaml:6: .*single quotes/],
  [withRule("allow: 'boss' in principal.roles"), /^c\.yaml:6: .*quotes/],
  [withRule("allow: input.a = 1"), /^c\.yaml:6: .*not valid CEL.*==/],
  [withRule("allow: inptu.a == 1"), /^c\.yaml:6: .*no variable "inptu".*Did you mean "input"\?/],
  [withRule("allow: principal.role == 'x'"), /^c\.yaml:6: .*Did you mean "roles"\?$/],
  [withRule("allow: input.a.startWith('x')"), /^c\.yaml:6: .*Did you mean "startsWith"\?$/],
  [withRule("refusals: [{ match: '(' }]"), /^c\.yaml:6: .*refusals\.0\.match: /],
])("%j is refused with its line and a fix", (text, message) => {
  expect(() => read(text)).toThrow(message);
});

test("every mistake is reported at once, in the file's order", () => {
  expect(() => read("stag: read\nserver:\n  prot: 1\nleaseMs: -1")).toThrow(
    /^c\.yaml:1: .*\nc\.yaml:3: .*\nc\.yaml:4: .*$/,
  );
});

test("variables fill values, and can't add keys", () => {
  const text = 'store: ${A}\nserver:\n  port: ${PORT}\n  host: ${HOST:-::1}\noperatorRole: "$${A}"';
  const settings = read(text, { A: "x\nstage: read", PORT: "81" });
  expect(settings).toMatchObject({ store: "x\nstage: read", server: { port: 81, host: "::1" }, operatorRole: "${A}" });
  expect(settings.stage).toBeUndefined();
});

test("text that looks like a number keeps its spelling, and an empty entry has no rules", () => {
  const { a } = read(
    "sources:\n  a:\n    command: x\n    args: [1.10, 007]\n    env: { DEBUG: true }\n    tools:\n      pay:",
  ).sources;
  expect(a).toMatchObject({ args: ["1.10", "007"], env: { DEBUG: "true" }, tools: { pay: {} } });
});

test("a byte-order mark and CRLF change nothing, and another encoding is named", async () => {
  const text = `${withRule("description: |\n          付款\n          twice")}`;
  const file = join(scratchFolder(), "c.yaml");
  writeFileSync(file, `\ufeff${text.replaceAll("\n", "\r\n")}`);
  expect((await readConfig(file)).settings).toEqual(read(text));
  writeFileSync(file, `\ufeff${text}`, "utf16le");
  await expect(readConfig(file)).rejects.toThrow("Save it as UTF-8");
});

test("the starter is valid as written and with its examples uncommented, to the loader and to editors", () => {
  const uncommented = starterConfig.replace(/^( *)# (?!yaml-)/gm, "$1");
  const env = { TRACKER_TOKEN: "t", SHOP_TOKEN: "s", SLACK_WEBHOOK_URL: "https://hooks.invalid/x" };
  expect(read(starterConfig).sources).toEqual({});
  expect(Object.keys(read(uncommented, env).sources)).toEqual(["tracker", "shop", "own", "handbook"]);
  const fits = new Ajv({ strict: false, validateFormats: false }).compile(configJsonSchema());
  expect([starterConfig, uncommented, withRule("aproval: self")].map((text) => fits(parse(text)))).toEqual([
    true,
    true,
    false,
  ]);
});
