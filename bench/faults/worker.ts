// The application's process, which a case may kill. Arguments: a file of loops/, then "alone" or "adapter".
import { join } from "node:path";
import { createRuntime, type Runtime } from "countersign";
import { sqlite } from "countersign/sqlite";
import { bankTools, type Loop, type Pause, prompt, rulesFor, type Setting } from "./application.ts";

export type Order =
  | { action: "start" }
  | { action: "approve"; by: string; pauses: Pause[] }
  | { action: "edit"; from: number; to: number }
  | { action: "close" };

const [name, mode] = process.argv.slice(2);
const { loop }: { loop: Loop } = await import(`./loops/${name}.ts`);
const roles: Record<string, string[]> = { alice: [], bob: ["manager"], carol: [] };
let opening: Promise<Runtime> | undefined;

async function open(setting: Setting): Promise<Runtime> {
  const runtime = createRuntime({
    tools: bankTools(setting).map((tool) => loop.wrap(tool, rulesFor(tool, setting))),
    store: sqlite(join(setting.folder, "countersign.db")),
    principal: (id) => ({ id, roles: roles[id] }),
    approvalTtlMs: setting.approvalTtlMs,
    leaseMs: 3000,
  });
  await runtime.start();
  return runtime;
}

async function obey(setting: Setting, order: Order): Promise<Pause[]> {
  if (mode === "adapter") opening ??= open(setting);
  const runtime = await opening;
  const turn = runtime?.as("alice").turn({ conversation: "c1", id: "m1", prompt });
  switch (order.action) {
    case "start":
      return loop.start(setting, turn);
    case "approve":
      // The framework is told "approved" whatever the ledger answers, so the application's care plays no part.
      for (const pause of order.pauses)
        if (pause) await runtime?.as(order.by).approve(pause.id, { digest: pause.digest });
      await loop.resume(setting, turn);
      return [];
    case "edit": {
      const amount = new RegExp(`(?<=amount\\\\*": ?)${order.from}\\b`, "g");
      let changes = 0;
      await loop.edit(setting, (stored) =>
        stored.replace(amount, () => {
          changes += 1;
          return String(order.to);
        }),
      );
      if (changes === 0) throw new Error("The stored state does not hold the amount.");
      return [];
    }
    case "close":
      opening = undefined;
      await runtime?.close();
      return [];
  }
}

process.on("message", async ({ id, setting, order }: { id: number; setting: Setting; order: Order }) => {
  const reply = await obey(setting, order).then(
    (pauses) => ({ pauses }),
    (error) => ({ pauses: [], error: String(error) }),
  );
  process.send?.({ id, ...reply });
});
process.on("disconnect", () => process.exit());
