import { localize } from "countersign/text";
import type { ReactNode } from "react";
import { useApi } from "../api/queries.ts";
import { Notice } from "../parts/marks.tsx";
import { useFormat, useText } from "../text/index.ts";
import { useLanguage } from "../text/reader.ts";

/** The present use of a held call's budgets. It polls, since no live event tells an approver of other people's calls. */
export function BudgetsNow({ id }: { id: string }): ReactNode {
  const { budgetNow } = useText().approval;
  const { decimal } = useFormat();
  const language = useLanguage();
  const { data, isError } = useApi("GET api/approvals/:id", { id }, { everyMs: 5000, live: true });
  if (isError) return null;
  return data?.budgetsNow?.map(({ name, title = name, used, limit, left, over }) => (
    <Notice key={name} tone={over ? "warn" : "info"} title={budgetNow.title(localize(title, language))}>
      <p>{budgetNow.use(decimal(used), decimal(limit), decimal(left), over === true)}</p>
    </Notice>
  ));
}
