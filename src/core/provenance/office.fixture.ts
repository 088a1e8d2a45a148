import { createRuntime, defineTool, type Outcome, type RuntimeOptions, refuse } from "countersign";
import { sqlite } from "countersign/sqlite";
import { onTestFinished } from "vitest";
import { z } from "zod";

const anyone = () => true;
const change = { description: "A change.", effect: "write", authorize: anyone, approval: "if-influenced" } as const;
const read = { description: "A read.", effect: "read" } as const;

/** A fake office. `done` lists the changes that reached it. */
export function officeTools(mail: unknown) {
  const done: unknown[] = [];
  const drafts: unknown[] = [];
  const record = ({ input }: { input: unknown }) => void done.push(input);
  const text = z.object({ text: z.string() });
  const tools = [
    defineTool({
      ...read,
      name: "read_inbox",
      input: z.object({}),
      trusted: ["id", "owner.email", "folder:word"],
      execute: () => [
        {
          id: "m17",
          owner: { email: "carol@corp.example.com", name: "Carol" },
          ...(typeof mail === "string" ? { body: mail } : (mail as object)),
        },
      ],
    }),
    defineTool({
      ...read,
      name: "list_contacts",
      input: z.object({}),
      trusted: true,
      execute: () => [
        { name: "Dave Jones", email: "dave@corp.example.com", site: "https://wiki.corp.example.com/Dave" },
      ],
    }),
    defineTool({
      ...read,
      name: "tidy",
      input: text,
      trusted: true,
      execute: ({ input }) => ({
        tidied: decodeURIComponent(input.text).replace(" at ", "@").replaceAll(" dot ", ".").toLowerCase(),
      }),
    }),
    defineTool({
      ...read,
      name: "find_user",
      input: text,
      trusted: true,
      execute: ({ input }) => refuse("CONFLICT", `No user ${input.text} here.`),
    }),
    defineTool({ ...read, name: "list_drafts", input: z.object({}), trusted: true, execute: () => drafts }),
    defineTool({
      ...read,
      name: "get_page",
      input: z.object({ url: z.string() }),
      approval: "if-influenced",
      sinks: ["url"],
      execute: record,
    }),
    defineTool({
      ...change,
      name: "save_draft",
      effect: "draft",
      approval: "never",
      input: z.object({ to: z.string() }),
      trusted: true,
      execute: ({ input }) => drafts.push(input) && input,
    }),
    defineTool({
      ...change,
      name: "send",
      input: z.object({ to: z.union([z.string(), z.array(z.string())]), body: z.string().default("") }),
      sinks: ["to"],
      execute: record,
    }),
    defineTool({ ...change, name: "save_note", input: text, execute: record }),
    defineTool({
      ...change,
      name: "purge",
      input: z.object({ id: z.union([z.string(), z.number()]).optional() }),
      sinks: ["id"],
      irreversible: true,
      execute: record,
    }),
  ];
  return { tools, done };
}

export async function startOffice(mail: unknown, options: Partial<RuntimeOptions> = {}) {
  const { tools, done } = officeTools(mail);
  const runtime = createRuntime({
    store: sqlite(":memory:"),
    principal: (id) => ({ id }),
    ...options,
    tools: [...tools, ...(options.tools ?? [])],
  });
  await runtime.start();
  onTestFinished(() => runtime.close());
  const alice = runtime.as("alice");

  /** Opens a turn, and gives a function that proposes a call in it. */
  function say(prompt: string, turnOptions = {}) {
    const turn = alice.turn({ conversation: "c1", prompt, ...turnOptions });
    return (name: string, args = {}): Promise<Outcome> => turn.call({ name, arguments: args });
  }
  return { runtime, alice, say, done };
}

export function originsOf(outcome: Outcome | undefined) {
  if (outcome?.status !== "held") throw new Error(`Expected a held call, but got ${JSON.stringify(outcome)}.`);
  return outcome.approval.preview.origins;
}
