import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { type Agent, createRuntime, defineAgent, type Model, type Runtime } from "countersign";
import { loadSkills } from "countersign/skills";
import { sqlite } from "countersign/sqlite";
import { dailySmallClaims } from "./budgets.ts";
import { type Company, openCompany } from "./company/index.ts";
import { findPerson, roleNames } from "./company/people.ts";
import { scriptedAssistant } from "./script/index.ts";
import { companyTools } from "./tools/index.ts";
import { sendClaimNotice } from "./tools/mail.ts";
import { claimExpense } from "./workflow.ts";

/** Found from the package's root, because compiling moves this file and leaves the skills where they are. */
export const skillsFolder: string = join(
  dirname(createRequire(import.meta.url).resolve("countersign/package.json")),
  "examples/assistant/skills",
);

export function assistantAgent(model: Model): Agent {
  return defineAgent({
    name: "assistant",
    description: "Looks up orders, sends mail and claims expenses.",
    instructions:
      "You are a company's assistant. You look up the user's orders, send mail for them and claim their expenses. " +
      "Take every fact from a tool, and say that something was done only when a result says so. Call a tool " +
      "without asking for confirmation first: the application asks whoever must approve. " +
      "Answer briefly, in plain text, in the user's language.",
    tools: [
      "get_order_status",
      "send_email",
      "get_expense_policy",
      "list_my_receipts",
      "create_expense_draft",
      "submit_expense",
      "close_expense",
      "share_expense",
    ],
    roles: ["employee"],
    model,
  });
}

export interface Assistant {
  runtime: Runtime;
  company: Company;
  model: Model;
  close(): Promise<void>;
}

export interface AssistantOptions {
  /** Default: the scripted model. */
  model?: Model;
  /** Where the ledger and the business system keep their files. Default: both are in memory. */
  folder?: string;
}

/** The company's systems, and a started runtime with the assistant and the expense workflow. */
export async function openAssistant({
  model = scriptedAssistant(),
  folder,
}: AssistantOptions = {}): Promise<Assistant> {
  const skills = await loadSkills(skillsFolder);
  const company = await openCompany(folder && join(folder, "company.db"));
  const runtime = createRuntime({
    tools: [...companyTools(company), sendClaimNotice(company)],
    agents: [assistantAgent(model)],
    workflows: [claimExpense(model)],
    budgets: [dailySmallClaims],
    skills,
    store: sqlite(folder ? join(folder, "countersign.db") : ":memory:"),
    principal: findPerson,
    roleNames,
  });
  async function close(): Promise<void> {
    await runtime.close({ timeoutMs: 2000 });
    await company.close();
  }
  await runtime.start().catch(async (error) => {
    await company.close();
    throw error;
  });
  return { runtime, company, model, close };
}
