import { expectTypeOf } from "vitest";
import { z } from "zod";
import { defineTool, defineWorkflow } from "../../index.ts";

const book = defineTool({
  name: "book",
  description: "Book a seat.",
  effect: "draft",
  input: z.object({ seat: z.string() }),
  authorize: () => true,
  execute: () => ({ price: 1, at: new Date() }),
});

defineWorkflow({
  name: "trip",
  input: z.object({ seat: z.string() }),
  async run({ input, step }) {
    expectTypeOf(input).toEqualTypeOf<{ seat: string }>();
    const [booked, serial] = await step.parallel([step.call("book", book, input), () => step.value("serial", () => 1)]);
    expectTypeOf(booked).toEqualTypeOf<{ price: number; at: string }>();
    expectTypeOf(serial).toEqualTypeOf<number>();
    const schema = z.object({ ok: z.boolean() });
    expectTypeOf(await step.event("reply", { schema, timeoutMs: 1 })).toEqualTypeOf<{ ok: boolean } | undefined>();
    // @ts-expect-error: the tool takes no row
    await step.call("wrong", book, { row: 1 });
  },
});
