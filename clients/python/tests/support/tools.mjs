// The tools of the tests' server. Each one calls the bank in bank.py, which counts the effects.
import { defineTool, file } from "countersign";
import { z } from "zod";

const account = z.strictObject({ account: z.string() });
const sum = account.extend({ amount: z.number() });

async function ask(path, { input, signal }) {
  const response = await fetch(process.env.BANK_URL + path, { method: "POST", body: JSON.stringify(input), signal });
  if (!response.ok) throw new Error(await response.text());
  return response.text();
}

function read(name, description, execute) {
  return defineTool({ name, description, effect: "read", input: account, execute });
}

function write(name, description, path, approval, more) {
  return defineTool({
    name,
    description,
    effect: "write",
    input: sum,
    authorize: () => true,
    approval,
    resource: ({ input }) => `account:${input.account}`,
    execute: (attempt) => ask(path, attempt),
    ...more,
  });
}

export const tools = [
  write("pay", "Pay a small bill.", "/pay", "never", {
    undo: ({ input }) => ({ name: "refund", arguments: input }),
  }),
  write("refund", "Take a payment back.", "/refund", "never"),
  write("transfer", "Transfer money, once a manager approves.", "/pay", { role: "manager" }),
  write("donate", "Give money away, once the user confirms.", "/pay", "self"),
  write("raise_limit", "Raise an account's limit.", "/raise-limit", "never"),
  read("statement", "Read an account's statement.", (attempt) => ask("/statement", attempt)),
  read("balance", "Read an account's balance.", (attempt) => ask("/balance", attempt)),
  read("card", "Show an account's card.", () => file(Buffer.from("a picture"), { mediaType: "image/png" })),
];
