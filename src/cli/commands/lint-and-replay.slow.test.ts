import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { countersign, folderOf } from "./lint-and-replay.fixture.ts";

const files = {
  "tools.ts": `
    import { writeFileSync } from "node:fs";
    import { defineTool } from "countersign";
    import { z } from "zod";
    export const refund = defineTool({
      name: "refund_order",
      description: "Refunds an order that was already paid, and returns the reference.",
      effect: "write",
      input: z.object({ amount: z.number().describe("In yuan.") }),
      authorize: () => true,
      approval: "never",
      execute: () => writeFileSync(new URL("ran", import.meta.url), ""),
    });
    export const policy = ({ input }) => (input.amount > 500 ? "deny" : "allow");`,
  "countersign.yaml": `
sources:
  shop:
    module: ./tools.ts
    tools:
      refund_order:
        approval:
          - { when: "input.amount > 100.0", needs: self }
          - { needs: never }
`,
  "log.jsonl": [50, "bad", 200, 900]
    .map((amount) => {
      const content = [{ type: "tool_use", id: "t", name: "refund_order", input: { amount } }];
      return amount === "bad" ? "{not json" : JSON.stringify({ messages: [{ role: "assistant", content }] });
    })
    .join("\n"),
};

test("lint exits with 1 on an error, and with 0 once it is silenced or mended in the config", () => {
  const path = folderOf(files);
  const failed = countersign(["lint", path("tools.ts")]);
  expect(failed.stdout).toMatch(/^error write-unconfirmed\n {2}refund_order: .+\n {2}Why: .+\n {2}Fix: /);
  expect(failed.status).toBe(1);
  const silenced = countersign([
    "lint",
    path("tools.ts"),
    "--json",
    "--silence",
    "write-unconfirmed:refund_order=Capped.",
  ]);
  expect(JSON.parse(silenced.stdout)).toMatchObject({ errors: 0, warnings: 1, silenced: [{ reason: "Capped." }] });
  expect(silenced.status).toBe(0);
  expect(countersign(["lint", path("countersign.yaml")])).toMatchObject({
    status: 0,
    stdout: expect.stringContaining("0 errors"),
  });
});

test("lint does not let a tool's name write to the terminal", () => {
  const path = folderOf({ "tools.json": JSON.stringify([{ name: "x\u001b[2J" }]) });
  expect(countersign(["lint", path("tools.json")]).stdout).toContain("x\\u001b[2J: It has no description.");
});

test("replay takes its rules from a module or a config, names the bad line, and leaves no trace", () => {
  const path = folderOf(files);
  const byModule = countersign(["replay", path("log.jsonl"), "--tools", path("tools.ts"), "--json"]);
  expect(JSON.parse(byModule.stdout)).toMatchObject({ verdicts: { allowed: 2, refused: 1 }, badLines: 1 });
  expect(byModule).toMatchObject({ status: 0, stderr: expect.stringContaining("log.jsonl, line 2: not valid JSON") });
  const byConfig = countersign([
    "replay",
    path("log.jsonl"),
    "--config",
    path("countersign.yaml"),
    "--error-on-difference",
  ]);
  expect(byConfig).toMatchObject({ status: 1, stdout: expect.stringContaining("refund_order: 1 allowed → held") });
  expect(["ran", "countersign.db"].map(path).filter(existsSync)).toEqual([]);
});

test("a file of tools in another encoding is refused, not read as garbled text", () => {
  const path = folderOf({ "tools.json": Buffer.from('[{ "name": "get_menu", "description": "Café." }]', "latin1") });
  expect(countersign(["lint", path("tools.json")])).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("is not UTF-8 text"),
  });
});
