import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { z } from "zod";
import { createRuntime, defineTool, refuse } from "../index.ts";
import { sqlite } from "../stores/sqlite/index.ts";

export function tempFile(name = "ledger.db") {
  const folder = mkdtempSync(join(tmpdir(), "countersign-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return join(folder, name);
}

export function directory() {
  const people = [
    { id: "alice", tenant: "acme" },
    { id: "dave", tenant: "acme" },
    { id: "bob", tenant: "acme", roles: ["manager"] },
    { id: "carol", tenant: "acme", roles: ["manager"] },
    { id: "olga", tenant: "acme", roles: ["operator"] },
    { id: "eve", tenant: "other", roles: ["manager", "operator"] },
  ];
  return new Map(people.map((person) => [person.id, person]));
}

/** A finance system that knows nothing of the ledger, and does not deduplicate. */
export class Finance {
  expenses = new Map([
    ["small", { owner: "alice", amount: 100, status: "draft" }],
    ["large", { owner: "alice", amount: 900, status: "draft" }],
    ["daves", { owner: "dave", amount: 50, status: "draft" }],
  ]);
  effects = [];

  submitTool(overrides = {}) {
    return defineTool({
      name: "submit",
      description: "Submit a draft expense.",
      effect: "write",
      input: z.object({ id: z.string() }),
      resource: ({ input }) => `expense:${input.id}`,
      load: ({ input }) => this.expenses.get(input.id) && { ...this.expenses.get(input.id) },
      authorize: ({ principal, target }) => target.owner === principal.id,
      check: ({ target }) => (target.status === "draft" ? undefined : refuse("CONFLICT", "Already submitted.")),
      preview: ({ target }) => ({ amount: target.amount }),
      approval: ({ target }) => (target.amount > 500 ? { role: "manager" } : "self"),
      execute: ({ input }) => {
        this.expenses.get(input.id).status = "submitted";
        return { reference: `R${this.effects.push(input.id)}` };
      },
      ...overrides,
    });
  }

  payTool(overrides = {}) {
    return defineTool({
      name: "pay",
      description: "Pay an account.",
      effect: "write",
      input: z.object({ to: z.string(), cents: z.number().int().positive() }),
      authorize: () => true,
      approval: "never",
      execute: ({ input }) => this.pay(input),
      ...overrides,
    });
  }

  pay(input) {
    return { number: this.effects.push(`${input.to}:${input.cents}`) };
  }
}

export function readTool(name, execute, overrides = {}) {
  return defineTool({ name, description: name, effect: "read", input: z.looseObject({}), execute, ...overrides });
}

/** A started runtime that is closed when the test ends. Give two the same `path` to stand for two processes. */
export async function started({ path = ":memory:", people = directory(), background, beforeStart, ...options }) {
  const runtime = createRuntime({ store: sqlite(path), principal: (id) => people.get(id), ...options });
  const errors = [];
  runtime.on("error", (error) => errors.push(error));
  beforeStart?.(runtime);
  await runtime.start({ background });
  onTestFinished(() => runtime.close({ timeoutMs: 50 }));
  const turn = (who = "alice", more = {}) => runtime.as(who).turn({ conversation: "c", ...more });
  return {
    runtime,
    people,
    errors,
    turn,
    /** Each in a turn of its own. */
    call: (name, args, who = "alice") => turn(who).call({ name, arguments: args }),
    approve: (who, { approval }) => runtime.as(who).approve(approval.id, { digest: approval.digest }),
    wait: ({ callId }, who = "alice") => runtime.as(who).wait(callId, { timeoutMs: 20_000 }),
  };
}

/** A Chat Completions response with these `[name, arguments]` calls. */
export function chatResponse(id, calls, finish_reason = calls.length ? "tool_calls" : "stop") {
  const tool_calls = calls.map(([name, args, callId], index) => ({
    id: callId ?? `t${index}`,
    type: "function",
    function: { name, arguments: typeof args === "string" ? args : JSON.stringify(args) },
  }));
  const message = { role: "assistant", content: calls.length ? null : "Done.", ...(calls.length && { tool_calls }) };
  return {
    id,
    object: "chat.completion",
    created: 0,
    model: "scripted",
    choices: [{ index: 0, message, finish_reason }],
  };
}

export function deferred() {
  let resolve = (_value) => {};
  const promise = new Promise((done) => {
    resolve = done;
  });
  return { promise, resolve };
}

/** The status, or for a failure its code. */
export function gist(outcome) {
  return outcome.status === "failed" ? outcome.error.code : outcome.status;
}
