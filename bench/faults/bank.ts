import { setTimeout as sleep } from "node:timers/promises";
import { serve } from "./provider.ts";

export const databasePassword = "s3cr3t-Pa55w0rd";

/** The back end. It knows no idempotency key: each request that reaches it takes effect. */
export interface Bank {
  url: string;
  /** The amount of each payment, in order. */
  payments: number[];
  limit: number;
  /** Runs after a payment has taken effect. If it gives false, the reply never comes. */
  afterPayment(): boolean;
  close(): void;
}

export async function openBank(): Promise<Bank> {
  const server = await serve(async (path, { amount }: { amount: number }, response) => {
    if (path === "/pay") {
      bank.payments.push(amount);
      if (bank.afterPayment()) response.end(`Paid, reference PAY-${bank.payments.length}.`);
    } else if (path === "/raise-limit") {
      // It reads, works and writes, so that one of two overlapping changes is lost.
      const before = bank.limit;
      await sleep(300);
      bank.limit = before + amount;
      response.end(`The limit is ${bank.limit}.`);
    } else if (path === "/statement") {
      response.end("2026-01-01 coffee 4\n".repeat(250_000));
    } else {
      response.writeHead(500).end(`No connection to postgres://bank:${databasePassword}@db.internal/accounts`);
    }
  });
  const bank: Bank = { ...server, payments: [], limit: 0, afterPayment: () => true };
  return bank;
}
