// The checks and rules, for judging a call or a definition with no runtime: replay, lint and the config file's checks.
// Nothing here can record or send a call.
export { exposedAmong } from "./access/identity.ts";
export type { CheckServices } from "./checks/authorise.ts";
export { CheckLog } from "./checks/check-log.ts";
export { checkCall, checkProposal, type Occasion, type Passed, reading, type Standing } from "./checks/sequence.ts";
export { sumOf } from "./ledger/counters.ts";
export { judge } from "./provenance/judge.ts";
export { judgeWithKnown } from "./provenance/known.ts";
export { Memory } from "./provenance/memory.ts";
export { asksOf, requirementsOf } from "./rules/approvals/requirements.ts";
export { budgetNote, budgetsOf, chargeFor, type Spending, spendingOf } from "./rules/budgets/charges.ts";
export { budgetFault } from "./rules/budgets/definition.ts";
export { isUnder } from "./rules/grants/folders.ts";
