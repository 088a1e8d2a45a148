/** What the demonstration adds to the HTTP API. Types only. */
import type { Change, Expense } from "../company/business.ts";
import type { MailSystem } from "../company/mail.ts";

export type Language = "en" | "zh-CN";
export type SceneName =
  | "order"
  | "mail"
  | "taxi"
  | "poisoned"
  | "lost"
  | "outage"
  | "duplicate"
  | "colleague"
  | "workflow"
  | "budget"
  | "chain"
  | "remember";

export interface Scene {
  name: SceneName;
  title: Record<Language, string>;
  shows: Record<Language, string>;
}

export interface Demo {
  /** The person whose orders and receipts the scenes are about. */
  player: string;
  scenes: Scene[];
}

export interface Records {
  expenses: (Expense & { about: Record<Language, string> })[];
  changes: Change[];
  mailbox: MailSystem["mailbox"];
}

export interface DemoRoutes {
  "GET api/extra/demo": { reply: Demo };
  "GET api/extra/records": { reply: Records };
  /** Sets the stage, and gives the agent or workflow to run and what to say to it. */
  "POST api/extra/scenes/:name": { body: { language: Language }; reply: { name: string; prompt: string } };
}
