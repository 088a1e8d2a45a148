// Twelve faults in each framework, alone and with the adapter. It fails if any case fails with the adapter.
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { openBank } from "./bank.ts";
import { cases, type Scene } from "./cases.ts";
import { Host } from "./host.ts";
import { scriptedProvider } from "./provider.ts";

const frameworks = [
  { loop: "ai-sdk", title: "AI SDK", packages: ["ai", "@ai-sdk/openai"] },
  { loop: "openai-agents", title: "OpenAI Agents", packages: ["@openai/agents", "openai"] },
  { loop: "langchain", title: "LangChain", packages: ["langchain", "@langchain/langgraph", "@langchain/openai"] },
];

function versionOf(name: string): string {
  const manifest = new URL(`../../partners/frameworks/node_modules/${name}/package.json`, import.meta.url);
  return `${name} ${JSON.parse(readFileSync(manifest, "utf8")).version}`;
}

async function stage(host: Host, scene: Scene): Promise<string | undefined> {
  const [bank, provider] = await Promise.all([openBank(), scriptedProvider(scene.script)]);
  const folder = mkdtempSync(join(tmpdir(), "countersign-faults-"));
  const defaults = { toolTimeoutMs: 30_000, approvalTtlMs: 600_000 };
  const setting = { folder, bankUrl: bank.url, providerUrl: provider.url, ...defaults, ...scene.setting };
  try {
    return await scene.play({
      bank,
      requests: provider.requests,
      start: () => host.send(setting, { action: "start" }),
      approve: (by, pauses) => host.send(setting, { action: "approve", by, pauses }),
      edit: (from, to) => host.send(setting, { action: "edit", from, to }),
      kill: () => host.kill(),
    });
  } finally {
    await host.send(setting, { action: "close" });
    bank.close();
    provider.close();
    rmSync(folder, { recursive: true, force: true });
  }
}

/** For each case, what went wrong in it. */
async function examine(host: Host): Promise<string[]> {
  const findings: string[] = [];
  try {
    for (const scenes of Object.values(cases)) {
      const faults = new Set<string | undefined>();
      for (const scene of scenes) faults.add(await stage(host, scene));
      findings.push([...faults].filter(Boolean).join(", "));
    }
  } finally {
    host.kill();
  }
  return findings;
}

const named = process.argv.slice(2);
const chosen = frameworks.filter(({ loop }) => named.length === 0 || named.includes(loop));
if (chosen.length < named.length) throw new Error(`Name any of ${frameworks.map(({ loop }) => loop).join(", ")}.`);

const columns: { title: string; findings: string[] }[] = [];
for (const { loop, title } of chosen) {
  console.error(`${title}…`);
  columns.push({ title, findings: await examine(new Host(loop, "alone")) });
  const findings = await examine(new Host(loop, "adapter"));
  columns.push({ title: "with the adapter", findings });
  if (findings.some(Boolean)) process.exitCode = 1;
}

const rows = [
  ["Case", ...columns.map(({ title }) => title)],
  ["---", ...columns.map(() => "---")],
  ...Object.keys(cases).map((title, row) => [title, ...columns.map(({ findings }) => findings[row] || "pass")]),
  ["Passed", ...columns.map(({ findings }) => `${findings.filter((fault) => !fault).length} of ${findings.length}`)],
];
for (const row of rows) console.log(`| ${row.join(" | ")} |`);
console.log(`\nThe model is scripted. Node.js ${process.versions.node}.`);
console.log(chosen.flatMap(({ packages }) => packages.map(versionOf)).join(", "));
