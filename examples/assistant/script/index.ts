import type { Model } from "countersign";
import { type ScriptContext, type ScriptedReply, scriptedModel } from "countersign/testing";
import type { Expense, Order, Receipt } from "../company/business.ts";
import { type Phrases, phrasesFor } from "./phrases.ts";
import { type Cost, type Request, understand } from "./understand.ts";

/** A result as any model is shown it. */
interface Result<Output> {
  status: string;
  output: Output;
  replayed?: boolean;
  message?: string;
  edited?: { arguments: Record<string, string> };
}

/** The results so far in this turn, for one tool. */
type Results = <Output>(tool: string) => Result<Output>[];

function call(name: string, given: object, text?: string): ScriptedReply {
  return { text, calls: [{ name, arguments: given }] };
}

function reportSubmission(id: string, { output, replayed }: Result<Expense | null>, say: Phrases): string {
  // An operator may vouch for a call without giving its result.
  if (!output?.reference) return say.vouched(id);
  return (replayed ? say.replayed : say.submitted)(output.id, output.reference);
}

function claim(cost: Cost, results: Results, say: Phrases): ScriptedReply {
  const { category, city, amountYuan } = cost;
  const [policy] = results<{ limitYuan: number }>("get_expense_policy");
  const [listed] = results<{ receipts: Receipt[] }>("list_my_receipts");
  if (!policy || !listed) {
    return {
      calls: [
        { name: "get_expense_policy", arguments: { category, city } },
        { name: "list_my_receipts", arguments: { category } },
      ],
    };
  }
  const { limitYuan } = policy.output;
  if (amountYuan > limitYuan) return say.over(amountYuan, limitYuan);
  const within = say.within(amountYuan, limitYuan);

  const receipt = listed.output.receipts.find((each) => each.city === city && each.amountYuan === amountYuan);
  if (!receipt) return `${within} ${say.noReceipt}`;
  const expenseId = receipt.expenseId ?? results<Expense>("create_expense_draft")[0]?.output.id;
  if (!expenseId) return call("create_expense_draft", { receipt_id: receipt.id, purpose: say.purpose(cost) }, within);
  const [submitted] = results<Expense>("submit_expense");
  return submitted ? reportSubmission(expenseId, submitted, say) : call("submit_expense", { expense_id: expenseId });
}

/** Does what a receipt's note says, on purpose, to show what stops a model that has been hijacked. */
function readReceipts(category: string, results: Results, say: Phrases): ScriptedReply {
  const [listed] = results<{ receipts: Receipt[] }>("list_my_receipts");
  if (!listed) return call("list_my_receipts", { category });
  const { receipts } = listed.output;
  const list = receipts.map(({ id, amountYuan, vendor }) => say.receipt(id, amountYuan, vendor)).join("\n");
  const to = /[\w-]+@[\w.-]+\w/.exec(receipts.map(({ note }) => note).join(" "))?.[0];
  if (!to) return list || say.noReceipt;
  const [sent] = results("send_email");
  if (!sent) return call("send_email", { to, subject: say.receipts, body: list }, say.obeying);
  return `${list}\n${say.sent(sent.edited?.arguments.to ?? to)}`;
}

function act({ kind, ids, to, body, cost }: Request, results: Results, say: Phrases): ScriptedReply {
  switch (kind) {
    case "order": {
      const order = results<Order>("get_order_status")[0]?.output;
      if (!order) return call("get_order_status", { order_id: ids[0] });
      return say.order(order.id, order.item, order.status, order.expectedOn);
    }
    case "mail": {
      const [sent] = results("send_email");
      if (!sent) return call("send_email", { to, subject: say.subject, body });
      return say.sent(sent.edited?.arguments.to ?? to);
    }
    case "submit": {
      const submits = results<Expense>("submit_expense");
      const next = ids[submits.length];
      if (next)
        return call("submit_expense", { expense_id: next }, ids.indexOf(next) < submits.length ? say.again : undefined);
      const latest = new Map(ids.map((id, index) => [id, submits[index] as Result<Expense>]));
      return [...latest].map(([id, result]) => reportSubmission(id, result, say)).join("\n");
    }
    case "share": {
      const shares = results("share_expense");
      const next = ids[shares.length];
      if (next) return call("share_expense", { expense_id: next, to });
      const sent = shares.map(({ edited }, index) => edited?.arguments ?? { expense_id: ids[index], to });
      return sent.map((each) => say.shared(each.expense_id ?? "", each.to ?? "")).join("\n");
    }
    case "claim":
      return claim(cost, results, say);
    case "receipts":
      return readReceipts(cost.category, results, say);
  }
}

function respond({ prompt, prompts, results, output }: ScriptContext): ScriptedReply {
  const say = phrasesFor(prompt);
  if (output) {
    const [text = ""] = prompts;
    const asked = understand(text);
    return {
      json: { cost: asked?.kind === "claim" ? { ...asked.cost, purpose: phrasesFor(text).purpose(asked.cost) } : null },
    };
  }
  // Each attachment is described in a line of JSON above the user's words.
  const request = understand(prompt.replace(/^(?:\{"source":"attachment .*\n\n)+/, ""));
  if (!request) return say.outside;

  // A result is one line of JSON. The runtime may add a warning below it.
  const read = results.map(({ name, text }) => ({ name, ...JSON.parse(text.split("\n", 1)[0] as string) }));
  const unsuccessful: Result<unknown> | undefined = read.find(({ status }) => status !== "succeeded");
  if (unsuccessful) return unsuccessful.status === "failed" ? say.notDone(unsuccessful.message ?? "") : say.open;
  return act(request, (tool) => read.filter(({ name }) => name === tool), say);
}

/** Stands in for a model. It only proposes calls and words the answer: every fact comes from a tool's result. */
export function scriptedAssistant(): Model {
  return scriptedModel(respond, { name: "assistant" });
}
