import type { Command } from "commander";
import type { Store } from "../../core/model/store.ts";
import type { DefinitionChange } from "../../sources/mcp/pins.ts";
import { operatorName, storeOption, withStore } from "../open-store.ts";
import { printable, printJson, printTable } from "../terminal.ts";

type Pins = typeof import("../../sources/mcp/pins.ts");

const marks = { same: " ", removed: "-", added: "+" };

function withPins(location: string, work: (pins: Pins, store: Store) => Promise<void>): Promise<void> {
  return withStore(location, async (store) => work(await import("../../sources/mcp/pins.ts"), store));
}

function printChange({ tool, source, seenAt, digest, diff }: DefinitionChange): void {
  console.log(printable(`${tool} (${source}) changed at ${seenAt}. Digest: ${digest}`));
  for (const { kind, text } of diff) console.log(`${marks[kind]} ${printable(text)}`);
}

export function register(program: Command): void {
  const tools = program.command("tools").description("review the pinned definitions of other systems' tools");
  tools
    .command("list")
    .description("list the pinned tools, and which are out of service")
    .addOption(storeOption())
    .option("--json", "print a JSON array")
    .action(({ store: location, json }: { store: string; json?: true }) =>
      withPins(location, async ({ pinnedDefinitions }, store) => {
        const pins = await pinnedDefinitions(store);
        if (json) return printJson(pins);
        const rows = pins.map(({ tool, source, pinnedAt, changed }) => [
          changed ? "changed" : "pinned",
          pinnedAt,
          source,
          tool,
        ]);
        printTable([["STATE", "PINNED", "SOURCE", "TOOL"], ...rows]);
      }),
    );
  tools
    .command("diff")
    .description("show how definitions differ from their pins")
    .argument("[tool]", "only this tool")
    .addOption(storeOption())
    .option("--json", "print a JSON array")
    .action((name: string | undefined, { store: location, json }: { store: string; json?: true }) =>
      withPins(location, async ({ changedDefinitions }, store) => {
        const changes = (await changedDefinitions(store)).filter(({ tool }) => name === undefined || tool === name);
        if (json) return printJson(changes);
        if (changes.length === 0)
          console.log(printable(`No changed definition ${name ? `of "${name}" ` : ""}awaits acceptance.`));
        for (const change of changes) printChange(change);
      }),
    );
  tools
    .command("accept")
    .description("pin a tool's changed definition, which puts it back in service")
    .argument("<tool>")
    .addOption(storeOption())
    .option("--digest <digest>", "accept only the definition that `tools diff` showed with this digest")
    .action((tool: string, options: { store: string; digest?: string }) =>
      withPins(options.store, async ({ acceptDefinition, changedDefinitions }, store) => {
        const changes = (await changedDefinitions(store)).filter((each) => each.tool === tool);
        if (!options.digest && changes.some((each) => each.digest !== changes[0]?.digest)) {
          throw new Error(`Several servers have changed "${tool}". See \`tools diff\`, and give --digest.`);
        }
        const change = changes.find((each) => each.digest === options.digest) ?? changes[0];
        if (change) printChange(change);
        const digest = options.digest ?? change?.digest ?? "";
        const answer = await acceptDefinition(store, { tool, digest, by: operatorName(), at: Date.now() });
        if (!answer.accepted) throw new Error(answer.message);
        console.log(printable(`Accepted. "${tool}" is back in service.`));
      }),
    );
}
