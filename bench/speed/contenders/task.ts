import { z } from "zod";

/** What every contender is given: one read, which a zero-latency scripted model proposes before it answers. */
export const task = {
  name: "get_order",
  description: "Get the status of an order.",
  input: z.object({ id: z.string() }),
  arguments: '{"id":"A-1001"}',
  instructions: "You help with orders.",
  prompt: "Where is order A-1001?",
  answer: "It has shipped.",
};

export const tally = { executed: 0 };

export function getOrder({ id }: { id: string }): object {
  tally.executed += 1;
  return { id, status: "shipped", carrier: "SF Express" };
}

export function expectAnswer(text: unknown): void {
  if (text !== task.answer) throw new Error(`A run ended with ${JSON.stringify(text)}.`);
}

/** `once` is one operation, and must add one to `tally.executed`. */
export interface Contender {
  once(serial: string): Promise<void>;
  close?(): Promise<void>;
}

/** `location` is an SQLite file or a PostgreSQL URL. */
export type MakeContender = (location: string) => Promise<Contender>;
