import type { Tool, Turn } from "countersign";
import { z } from "zod";

export const prompt = "Look after account A7.";

/** One case's surroundings. All that a loop keeps between requests is in `folder`. */
export interface Setting {
  folder: string;
  providerUrl: string;
  bankUrl: string;
  toolTimeoutMs: number;
  approvalTtlMs: number;
}

export interface BankTool {
  name: string;
  description: string;
  schema: z.ZodObject;
  needsApproval: boolean;
  run(input: unknown, signal: AbortSignal | undefined): Promise<string>;
}

/** What the application adds when it wraps a tool for Countersign. */
export type Rules = { name: string; timeoutMs: number } & (
  | { effect: "read" }
  | {
      effect: "write";
      authorize(): boolean;
      approval: "never" | { role: string };
      resource(call: { input: Record<string, unknown> }): string;
    }
);

/** A framework's pause. With the adapter it shows an approval. */
export type Pause = { id: string; digest: string } | null;

/** An application written on one framework. With a `turn` it uses the adapter. */
export interface Loop {
  wrap(tool: BankTool, rules: Rules): Tool;
  /** Handles the user's message. After a crash it is called again. */
  start(setting: Setting, turn?: Turn): Promise<Pause[]>;
  /** Answers each pause with the framework's own "approve", and goes on. */
  resume(setting: Setting, turn?: Turn): Promise<void>;
  /** Changes the paused state where the framework stores it. */
  edit(setting: Setting, change: (stored: string) => string): Promise<void>;
}

const account = z.strictObject({ account: z.string() });
const sum = account.extend({ amount: z.number() });

export function bankTools({ bankUrl }: Setting): BankTool[] {
  const tool = (name: string, description: string, schema: z.ZodObject, path: string): BankTool => ({
    name,
    description,
    schema,
    needsApproval: name === "transfer",
    async run(input, signal) {
      const response = await fetch(bankUrl + path, { method: "POST", body: JSON.stringify(input), signal });
      if (!response.ok) throw new Error(await response.text());
      return response.text();
    },
  });
  return [
    tool("pay", "Pay a small bill.", sum, "/pay"),
    tool("transfer", "Transfer money, once a manager approves.", sum, "/pay"),
    tool("raise_limit", "Raise an account's limit.", sum, "/raise-limit"),
    tool("statement", "Read an account's statement.", account, "/statement"),
    tool("balance", "Read an account's balance.", account, "/balance"),
  ];
}

export function rulesFor({ name, schema, needsApproval }: BankTool, { toolTimeoutMs: timeoutMs }: Setting): Rules {
  if (schema === account) return { name, timeoutMs, effect: "read" };
  return {
    name,
    timeoutMs,
    effect: "write",
    authorize: () => true,
    approval: needsApproval ? { role: "manager" } : "never",
    resource: ({ input }) => `account:${input.account}`,
  };
}
