import { execFile } from "node:child_process";
import { fileURLToPath } from "node:url";
import { onTestFinished } from "vitest";
import type { Store } from "../../core/model/store.ts";
import { createRuntime, defineTool } from "../../index.ts";

const main = fileURLToPath(new URL("../main.ts", import.meta.url));

/** Runs the command in a process of its own. */
export function countersign(
  args: string[],
  variables: Record<string, string> = {},
): Promise<{ status: number; stdout: string; stderr: string }> {
  const flags = ["--conditions=countersign-source", "--import", "tsx", main, ...args];
  const env = { ...process.env, COUNTERSIGN_STORE: undefined, COUNTERSIGN_SECRET: undefined, ...variables };
  return new Promise((resolve) => {
    execFile(process.execPath, flags, { env }, (error, stdout, stderr) => {
      resolve({ status: error ? Number(error.code) : 0, stdout, stderr });
    });
  });
}

/** A running process whose one tool pays. Over 500 it needs a manager, and to "nowhere" its reply is lost. */
export async function startPayments(store: Store, secret?: string) {
  const paid: string[] = [];
  const pay = defineTool({
    name: "pay",
    description: "Pay someone.",
    effect: "write",
    input: { type: "object", properties: { to: { type: "string" }, cents: { type: "integer" } } },
    authorize: () => true,
    approval: ({ input }) => (input.cents > 500 ? { role: "manager" } : "never"),
    preview: ({ input }) => ({ fee: input.cents / 100 }),
    execute({ input }) {
      paid.push(input.to);
      if (input.to === "nowhere") throw new Error("socket hang up");
      return { receipt: paid.length };
    },
  });
  const runtime = createRuntime({ tools: [pay], store, secret, principal: (id) => ({ id, tenant: "acme" }) });
  await runtime.start();
  onTestFinished(() => runtime.close());
  const propose = (to: string, cents: number, principal = "alice") =>
    runtime
      .as(principal)
      .turn({ conversation: to, prompt: `Pay ${to}.` })
      .call({ name: "pay", arguments: { to, cents } });
  return { runtime, paid, propose };
}
