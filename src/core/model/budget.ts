import type { ApprovalRule } from "./approval-rule.ts";
import type { Awaitable } from "./json.ts";
import type { Principal } from "./principal.ts";
import type { Localized } from "./text/language.ts";

/** A number, or the text of a decimal that a number would round. */
export type Amount = number | bigint | string;

export interface BudgetContext {
  tool: string;
  // biome-ignore lint/suspicious/noExplicitAny: one budget sees the validated input of several tools
  input: Record<string, any>;
  // biome-ignore lint/suspicious/noExplicitAny: and whatever each tool's `load` returns
  target: any;
  principal: Principal;
  delegate?: string;
  client?: string;
}

/** A calendar day in an IANA time zone, or a period that slides. */
export type BudgetWindow = { day: string } | { ms: number };

/** A limit on the sum of what calls spend, across tools, conversations and processes. */
export interface Budget {
  /** Use is counted under this name, so a renamed budget starts from nothing. */
  name: string;
  /** Its name for people. */
  title?: Localized;
  /** What a call spends, by the name of its tool. */
  amounts: Readonly<Record<string, (context: BudgetContext) => Awaitable<Amount>>>;
  /** Calls with the same key share the limit, whatever their tenant. Default: the principal's id. */
  per?: (context: BudgetContext) => Awaitable<string | number | undefined>;
  limit: Amount;
  window: BudgetWindow;
  /** Who may approve a call that does not fit. Without it, such a call is refused as `RATE_LIMITED`. */
  over?: ApprovalRule | ((context: BudgetContext) => Awaitable<ApprovalRule>);
}

/** How a budget stood for a call when it was held. Amounts are exact decimals. */
export interface BudgetPreview {
  name: string;
  title?: Localized;
  key: string;
  amount: string;
  used: string;
  limit: string;
  left: string;
  /** Approving the call lets it exceed the limit. */
  over?: true;
}

/** What a call took from one budget. It holds all that a process with no budgets needs to give it back. */
export interface Charge {
  name: string;
  /** The id of the counter's record. */
  counter: string;
  key: string;
  amount: string;
  limit: string;
  window: BudgetWindow;
  /** When it stops counting. */
  until: number;
  /** It may exceed the limit. */
  over?: true;
}

/** A budget and its present use. Amounts are exact decimals, and times are ISO 8601. */
export interface BudgetView {
  name: string;
  title?: Localized;
  limit: string;
  window: BudgetWindow;
  /** The most used first. `resetsAt` is when all of that use has stopped counting. */
  uses: { key: string; used: string; left: string; resetsAt: string }[];
}
