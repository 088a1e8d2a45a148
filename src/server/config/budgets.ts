import { z } from "zod";
import { budgetFault } from "../../core/dry-run.ts";
import type { Amount, Budget, BudgetContext } from "../../core/model/budget.ts";
import type { Known } from "../../core/model/host.ts";
import { localizedText } from "../auth/settings.ts";
import { approvalSettings, compileApproval, placeOfField } from "./approval-settings.ts";
import { Expression } from "./cel.ts";
import type { Place } from "./place.ts";
import { count, expression, name } from "./tool-settings.ts";

export const budgetSettings = z.array(
  z.strictObject({
    name: name.describe("Use is counted under this name."),
    title: localizedText.optional().describe("Its name for people."),
    amounts: z
      .record(name, z.union([expression("What a call spends."), z.number().min(0)]))
      .describe("By the name that each tool is served under."),
    per: expression("Calls with the same value share the limit. Default: principal.id.").optional(),
    limit: z.union([z.number().min(0), name]),
    window: z
      .union([z.strictObject({ day: name }), z.strictObject({ ms: count })])
      .describe("A calendar day in an IANA time zone, or a period that slides."),
    over: approvalSettings.optional().describe("Who may approve a call that does not fit. Default: it is refused."),
  }),
);

export const knownSetting = expression("Whether the destination `value` counts as trusted for this principal.");

/** A budget, with the expressions that must fit each of its tools' schemas. */
export interface CompiledBudget {
  budget: Budget;
  place: Place;
  expressionsFor(tool: string): Expression[];
}

const variables = ["input", "principal", "client", "target", "tool"];

export function compileBudgets(settings: z.output<typeof budgetSettings>, list: Place): CompiledBudget[] {
  const compiled = settings.map(({ amounts, per, over, ...plain }, index): CompiledBudget => {
    const place = list.at(index);
    const shared: Expression[] = [];
    const compile = (text: string, at: Place): Expression =>
      shared[shared.push(new Expression(text, variables, at)) - 1] as Expression;
    const own = new Map(
      Object.entries(amounts).map(([tool, text]) => [
        tool,
        new Expression(`${text}`, variables, place.at("amounts", tool)),
      ]),
    );
    const key = per === undefined ? undefined : compile(per, place.at("per"));
    const rule = over === undefined ? undefined : compileApproval(over, place.at("over"), compile);
    // The runtime checks what each of these gives.
    const budget: Budget = {
      ...plain,
      amounts: Object.fromEntries(
        [...own].map(([tool, amount]) => [tool, (context: BudgetContext) => amount.value({ ...context }) as Amount]),
      ),
      per: key && ((context) => key.value({ ...context }) as string),
      over: typeof rule === "function" ? (context) => rule({ ...context }) : rule,
    };
    return { budget, place, expressionsFor: (tool) => [own.get(tool) ?? [], shared].flat() };
  });
  const fault = budgetFault(compiled.map(({ budget }) => budget));
  if (fault) throw placeOfField(list.at(fault.index), fault.path).error(`It ${fault.problem}`);
  return compiled;
}

export function compileKnown(text: string, place: Place): Known {
  const rule = new Expression(text, ["value", "principal", "tool"], place);
  return (context) => rule.holds({ ...context });
}
