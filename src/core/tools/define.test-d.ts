import { toStandardJsonSchema } from "@valibot/to-json-schema";
import * as v from "valibot";
import { expectTypeOf } from "vitest";
import { z } from "zod";
import { createRuntime, defineTool, type ErrorCode, type Principal, refuse } from "../../index.ts";
import { sqlite } from "../../stores/sqlite/index.ts";

interface Expense {
  owner: string;
  amount: number;
}
declare function findExpense(id: string): Promise<Expense | undefined>;
const base = {
  name: "submit",
  description: "Submit.",
  input: z.object({ id: z.string(), copies: z.number().default(1) }),
};

const submit = defineTool({
  ...base,
  effect: "write",
  load: ({ input }) => findExpense(input.id),
  authorize: ({ principal, target }) => {
    expectTypeOf(principal).toEqualTypeOf<Principal>();
    expectTypeOf(target).toEqualTypeOf<Expense>();
    return target.owner === principal.id;
  },
  check: ({ target }) => (target.amount > 0 ? undefined : refuse("CONFLICT", "Empty.")),
  preview: ({ target }) => ({ amount: target.amount }),
  approval: ({ target }) => (target.amount > 500 ? { role: "manager" } : "self"),
  execute: async ({ input, idempotencyKey, signal }) => {
    expectTypeOf(input).toEqualTypeOf<{ id: string; copies: number }>();
    expectTypeOf(signal).toEqualTypeOf<AbortSignal>();
    return input.copies > 9 ? refuse("INVALID_ARGUMENT", "Too many.") : { reference: idempotencyKey };
  },
  reconcile: async ({ idempotencyKey }) => (idempotencyKey ? { status: "applied", output: {} } : { status: "unsure" }),
  undo: ({ output }) => {
    expectTypeOf(output).toEqualTypeOf<{ reference: string }>();
    return { name: "withdraw", arguments: output };
  },
});

const valibot = defineTool({
  ...base,
  effect: "read",
  input: toStandardJsonSchema(v.object({ page: v.number() })),
  execute: ({ input }) => expectTypeOf(input).toEqualTypeOf<{ page: number }>(),
});

const plain = defineTool({
  ...base,
  effect: "read",
  input: { type: "object", properties: { id: { type: "string" } } },
  execute: ({ input }) => input.id,
});

// @ts-expect-error a change must write out `authorize`
defineTool({ ...base, effect: "draft", execute() {} });
// @ts-expect-error a write must write out `approval`
defineTool({ ...base, effect: "write", authorize: () => true, execute() {} });
// @ts-expect-error there is no such rule
defineTool({ ...base, effect: "write", authorize: () => true, approval: "always", execute() {} });
// @ts-expect-error there is no such argument
defineTool({ ...base, effect: "read", execute: ({ input }) => input.user_id });

const runtime = createRuntime({
  tools: [submit, valibot, plain],
  store: sqlite(":memory:"),
  principal: (id) => ({ id }),
});
const outcome = await runtime.as("alice").turn({ conversation: "c" }).call({ name: "submit" });
if (outcome.status === "held") expectTypeOf(outcome.approval.digest).toEqualTypeOf<string>();
if (outcome.status === "failed") expectTypeOf(outcome.error.code).toEqualTypeOf<ErrorCode>();
// @ts-expect-error only a success has an output
void outcome.output;
