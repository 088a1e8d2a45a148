// The business systems behind the assistant. They know nothing of Countersign, and keep their own books.
import { createHmac, randomBytes, timingSafeEqual } from "node:crypto";

export interface Order {
  id: string;
  customer: string;
  item: string;
  paidYuan: number;
  refundedYuan: number;
}

export class Shop {
  readonly orders = new Map<string, Order>(
    [
      { id: "1001", customer: "Lin", item: "Tea set", paidYuan: 180 },
      { id: "1002", customer: "Okafor", item: "Rice cooker", paidYuan: 420 },
      { id: "1003", customer: "Novak", item: "Espresso machine", paidYuan: 2600 },
    ].map((order) => [order.id, { ...order, refundedYuan: 0 }]),
  );
  /** By the caller's idempotency key. */
  readonly refunds = new Map<string, { order: string; amountYuan: number }>();

  refund(key: string, id: string, amountYuan: number): Order {
    const order = this.orders.get(id) as Order;
    if (!this.refunds.has(key)) {
      this.refunds.set(key, { order: id, amountYuan });
      order.refundedYuan = Math.round((order.refundedYuan + amountYuan) * 100) / 100;
    }
    return order;
  }
}

/** Takes a payout on at once, and reports on it later to a webhook. */
export class Bank {
  /** By the caller's idempotency key. */
  readonly payouts = new Map<string, { reference: string; amountYuan: number; isReported?: true }>();
  readonly #secret = randomBytes(32);

  startPayout(key: string, amountYuan: number): string {
    const payout = this.payouts.get(key) ?? { reference: `PAY-${501 + this.payouts.size}`, amountYuan };
    this.payouts.set(key, payout);
    return payout.reference;
  }

  /** Pays what is outstanding, and posts a signed report of each. One that is not taken is posted again next time. */
  async settle(webhook: string): Promise<void> {
    for (const payout of this.payouts.values()) {
      if (payout.isReported) continue;
      const body = JSON.stringify({ reference: payout.reference, paidYuan: payout.amountYuan });
      const response = await fetch(webhook, { method: "POST", body, headers: { signature: this.#sign(body) } });
      if (response.ok) payout.isReported = true;
    }
  }

  hasSigned(body: string, signature: string): boolean {
    const [expected, given] = [Buffer.from(this.#sign(body)), Buffer.from(signature)];
    return expected.length === given.length && timingSafeEqual(expected, given);
  }

  #sign(body: string): string {
    return createHmac("sha256", this.#secret).update(body).digest("hex");
  }
}
