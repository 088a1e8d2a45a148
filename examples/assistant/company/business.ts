import { type Database, openDatabase } from "./database.ts";
import { type InBoth, inBoth, statusNames } from "./names.ts";

export const categories = ["taxi", "meal", "train", "hotel"] as const;
export const expenseStatuses = ["draft", "submitted", "closed"] as const;
export const managerApprovalAboveYuan = 500;
export const financeApprovalAboveYuan = 1200;

export type Category = (typeof categories)[number];

export interface Order {
  id: string;
  owner: string;
  item: string;
  status: string;
  expectedOn: string;
}

export interface Receipt {
  id: string;
  owner: string;
  category: Category;
  city: string;
  amountYuan: number;
  /** Printed by the vendor, as is `note`. */
  vendor: string;
  note: string;
  /** The open claim for it, if there is one. */
  expenseId: string | null;
}

export interface Expense extends Pick<Receipt, "id" | "owner" | "category" | "city" | "amountYuan"> {
  receiptId: string;
  purpose: string;
  status: (typeof expenseStatuses)[number];
  version: number;
  reference: string | null;
}

export interface Change {
  position: number;
  at: string;
  action: "drafted" | "submitted" | "closed" | "shared";
  expenseId: string;
  person: string;
}

export interface ChangeRequest {
  person: string;
  /** A key that was used before gets its first reply again. */
  idempotencyKey: string;
  attempt: number;
}

/** The business system said no, and changed nothing. */
export class Declined extends Error {
  readonly reason: "not_yours" | "conflict";
  readonly words: InBoth;

  constructor(reason: Declined["reason"], words: InBoth) {
    super(words.en);
    this.reason = reason;
    this.words = words;
  }
}

export function notADraft({ id, status }: Expense): InBoth {
  return inBoth(`${id} is ${status}, not a draft.`, `${id} ${statusNames[status]["zh-CN"]}，不是草稿。`);
}

const selectReceipts = `
  SELECT r.id, owner, category, city, amountFen / 100.0 AS amountYuan, vendor, note, e.id AS expenseId
  FROM receipts r LEFT JOIN expenses e ON e.receiptId = r.id AND e.status != 'closed'`;
const selectExpenses = `
  SELECT e.id, owner, category, city, amountFen / 100.0 AS amountYuan, receiptId, purpose, status, version, reference
  FROM expenses e JOIN receipts r ON r.id = e.receiptId`;

/** Orders and expenses. It has the last word: it checks ownership, state and versions whoever calls it. */
export class Business {
  readonly #database: Database;
  /** For each expense whose reply is to be lost, how long the system then stays silent. */
  readonly #repliesToLose = new Map<string, number>();
  /** By idempotency key. */
  readonly #silentUntil = new Map<string, number>();

  constructor(path = ":memory:") {
    this.#database = openDatabase(path);
  }

  order(id: string): Order | undefined {
    return this.#rows<Order>("SELECT * FROM orders WHERE id = ?", id)[0];
  }

  limitYuan(category: Category, city: string): number {
    const [policy] = this.#rows<{ limitFen: number }>(
      "SELECT limitFen FROM policies WHERE category = ? AND (city = ? COLLATE NOCASE OR city = '*') ORDER BY city = '*'",
      category,
      city,
    );
    return (policy?.limitFen ?? 0) / 100;
  }

  receipt(id: string): Receipt | undefined {
    return this.#rows<Receipt>(`${selectReceipts} WHERE r.id = ?`, id)[0];
  }

  receiptsOf(person: string): Receipt[] {
    return this.#rows(`${selectReceipts} WHERE owner = ? ORDER BY r.id`, person);
  }

  expense(id: string): Expense | undefined {
    return this.#rows<Expense>(`${selectExpenses} WHERE e.id = ?`, id)[0];
  }

  expenses(): Expense[] {
    return this.#rows(`${selectExpenses} ORDER BY e.id`);
  }

  /** Every change that a request has made, oldest first. */
  changes(): Change[] {
    return this.#rows("SELECT position, at, action, expenseId, person FROM changes ORDER BY position");
  }

  createDraft(receiptId: string, purpose: string, request: ChangeRequest): Expense {
    return this.#change("drafted", request, () => {
      const receipt = this.receipt(receiptId);
      if (receipt?.owner !== request.person)
        throw new Declined("not_yours", inBoth("You have no such receipt.", "你没有这张票据。"));
      if (receipt.expenseId)
        throw new Declined(
          "conflict",
          inBoth(`That receipt is already on ${receipt.expenseId}.`, `该票据已用于 ${receipt.expenseId}。`),
        );
      return this.#insertDraft(receiptId, purpose);
    });
  }

  submit(id: string, ifVersion: number, request: ChangeRequest): Expense {
    const submitted = this.#change("submitted", request, () => {
      const expense = this.#own(id, ifVersion, request.person);
      if (expense.status !== "draft") throw new Declined("conflict", notADraft(expense));
      if (expense.amountYuan > this.limitYuan(expense.category, expense.city)) {
        throw new Declined("conflict", inBoth(`${id} is over the policy limit.`, `${id} 超出了报销标准。`));
      }
      this.#database
        .prepare("UPDATE expenses SET status = 'submitted', version = version + 1, reference = ? WHERE id = ?")
        .run(id.replace("EXP", "PAY"), id);
      return id;
    });
    const silenceMs = this.#repliesToLose.get(id);
    if (silenceMs === undefined) return submitted;
    this.#repliesToLose.delete(id);
    this.#silentUntil.set(request.idempotencyKey, Date.now() + silenceMs);
    throw new Error("The connection to the finance system was reset before it replied.");
  }

  closeExpense(id: string, ifVersion: number, request: ChangeRequest): Expense {
    return this.#change("closed", request, () => {
      if (this.#own(id, ifVersion, request.person).status === "closed") {
        throw new Declined("conflict", inBoth(`${id} is already closed.`, `${id} 已关闭。`));
      }
      this.#database.prepare("UPDATE expenses SET status = 'closed', version = version + 1 WHERE id = ?").run(id);
      return id;
    });
  }

  share(id: string, ifVersion: number, address: string, request: ChangeRequest): Expense {
    return this.#change("shared", request, () => {
      this.#own(id, ifVersion, request.person);
      this.#database.prepare("INSERT INTO readers VALUES (?, ?)").run(id, address);
      return id;
    });
  }

  /**
   * The reply that a request was given, if it landed. Attempts up to this one are turned away from now on,
   * which is what makes "not found" final: one that is still on its way can no longer land.
   */
  enquire({ idempotencyKey, attempt }: Omit<ChangeRequest, "person">): Expense | undefined {
    if (Date.now() < (this.#silentUntil.get(idempotencyKey) ?? 0))
      throw new Error("The finance system is not answering.");
    this.#database
      .prepare("INSERT INTO fences VALUES (?, ?) ON CONFLICT DO UPDATE SET attempt = max(attempt, excluded.attempt)")
      .run(idempotencyKey, attempt);
    return this.#replyTo(idempotencyKey);
  }

  /** For demonstrations: the next submit of this expense commits, but its caller never hears so. */
  loseReplyTo(expenseId: string, silenceMs = 0): void {
    this.#repliesToLose.set(expenseId, silenceMs);
  }

  /** For demonstrations: replaces what a vendor printed on a receipt. */
  reprintNote(receiptId: string, note: string): void {
    this.#database.prepare("UPDATE receipts SET note = ? WHERE id = ?").run(note, receiptId);
  }

  /** For demonstrations: a draft, small by default, as if the person had entered it by hand. Returns its id. */
  addSampleDraft(person: string, amountYuan?: number): string {
    const count = this.#count("receipts");
    const receiptId = `RCP-${701 + count}`;
    // Each differs from the last, or the records would seem to show one claim submitted twice.
    const city = ["Wuxi", "Nanjing", "Suzhou"][count % 3] as string;
    const amountFen = amountYuan === undefined ? 3800 + ((count * 700) % 40_000) : amountYuan * 100;
    this.#database
      .prepare("INSERT INTO receipts VALUES (?, ?, 'train', ?, ?, 'Example Rail', '')")
      .run(receiptId, person, city, amountFen);
    return this.#insertDraft(receiptId, `Train to the ${city} plant`);
  }

  close(): void {
    this.#database.close();
  }

  /** Applies a change and records its reply in one transaction. `apply` returns the expense's id. */
  #change(action: Change["action"], request: ChangeRequest, apply: () => string): Expense {
    const { person, idempotencyKey, attempt } = request;
    this.#database.exec("BEGIN IMMEDIATE");
    try {
      let reply = this.#replyTo(idempotencyKey);
      if (!reply) {
        if (this.#rows("SELECT 1 FROM fences WHERE key = ? AND attempt >= ?", idempotencyKey, attempt).length > 0) {
          throw new Declined(
            "conflict",
            inBoth(
              "This request came too late: it was already reported as absent.",
              "请求到达太晚，此前已被认定为未生效。",
            ),
          );
        }
        reply = this.expense(apply()) as Expense;
        this.#database
          .prepare("INSERT INTO changes (at, action, expenseId, person, key, reply) VALUES (?, ?, ?, ?, ?, ?)")
          .run(new Date().toISOString(), action, reply.id, person, idempotencyKey, JSON.stringify(reply));
      }
      this.#database.exec("COMMIT");
      return reply;
    } catch (error) {
      this.#database.exec("ROLLBACK");
      throw error;
    }
  }

  #replyTo(idempotencyKey: string): Expense | undefined {
    const [change] = this.#rows<{ reply: string }>("SELECT reply FROM changes WHERE key = ?", idempotencyKey);
    return change && JSON.parse(change.reply);
  }

  #own(id: string, ifVersion: number, person: string): Expense {
    const expense = this.expense(id);
    if (expense?.owner !== person)
      throw new Declined("not_yours", inBoth("You have no such expense.", "你没有这张报销单。"));
    if (expense.version !== ifVersion)
      throw new Declined("conflict", inBoth(`${id} has changed. Read it again.`, `${id} 已发生变化，请重新查看。`));
    return expense;
  }

  #insertDraft(receiptId: string, purpose: string): string {
    const id = `EXP-${2001 + this.#count("expenses")}`;
    this.#database
      .prepare("INSERT INTO expenses (id, receiptId, purpose) VALUES (?, ?, ?)")
      .run(id, receiptId, purpose);
    return id;
  }

  #count(table: "receipts" | "expenses"): number {
    return this.#rows<{ count: number }>(`SELECT count(*) AS count FROM ${table}`)[0]?.count ?? 0;
  }

  #rows<Row>(sql: string, ...values: (string | number)[]): Row[] {
    return this.#database
      .prepare(sql)
      .all(...values)
      .map((row: object) => ({ ...row }) as Row);
  }
}
