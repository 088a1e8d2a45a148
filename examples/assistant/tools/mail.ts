import { createHash } from "node:crypto";
import { defineTool, localized, type Reconciliation, refuse, type Tool } from "countersign";
import { z } from "zod";
import type { Company } from "../company/index.ts";
import type { MailSystem } from "../company/mail.ts";
import { inBoth } from "../company/names.ts";
import { addressOf, companyDomain, isCompanyAddress } from "../company/people.ts";
import { expenseInput } from "./expense-changes.ts";
import { fields } from "./wording.ts";

/** The same for every attempt of a call, so that the mail server can be asked about it. */
function messageIdFor(idempotencyKey: string): string {
  return `<${createHash("sha256").update(idempotencyKey).digest("hex").slice(0, 32)}@${companyDomain}>`;
}

/** SMTP cannot promise that a message will never arrive, so this never answers "absent". */
function lookInMailbox({ mailbox }: MailSystem, idempotencyKey: string): Reconciliation {
  const messageId = messageIdFor(idempotencyKey);
  const arrived = mailbox.some((received) => received.messageId === messageId);
  return arrived ? { status: "applied", output: { messageId } } : { status: "unsure" };
}

export function sendEmail(mail: MailSystem): Tool {
  return defineTool({
    name: "send_email",
    title: inBoth("Send email", "发送邮件"),
    heading: inBoth("Send email to {to}", "给 {to} 发送邮件"),
    fields: fields("to", "subject", "body", "from", "scope"),
    description:
      `Send a plain-text email from the user to one address at ${companyDomain}. The user confirms it first, and ` +
      "it cannot be recalled. Returns the message id. Use it only when the user asks for a mail to be sent. " +
      "Do not use it for addresses outside the company.",
    effect: "write",
    roles: ["employee"],
    input: z.object({
      to: z.email().max(254).describe("The recipient's address, exactly as the user wrote it."),
      subject: z.string().min(1).max(200).describe("The subject, on one line."),
      body: z.string().min(1).max(10_000).describe("The message, as plain text."),
    }),
    output: z.object({ messageId: z.string() }),
    trusted: true,
    sinks: ["to"],
    irreversible: true,
    rateLimit: { calls: 20, perMs: 3_600_000 },
    validate: ({ input }) =>
      isCompanyAddress(input.to)
        ? undefined
        : refuse(
            "INVALID_ARGUMENT",
            inBoth(
              `Mail can only be sent to addresses at ${companyDomain}.`,
              `只能给 ${companyDomain} 的地址发送邮件。`,
            ),
          ),
    // Any employee may send, and only as themselves: the sender is never an argument.
    authorize: () => true,
    approval: "self",
    preview: ({ principal }) => ({
      from: addressOf(principal.id),
      scope: localized(inBoth("One message, to one recipient", "一封邮件，一位收件人")),
    }),
    execute: async ({ input, principal, idempotencyKey }) => {
      const messageId = messageIdFor(idempotencyKey);
      await mail.send({ ...input, from: addressOf(principal.id), messageId });
      return { messageId };
    },
    reconcile: ({ idempotencyKey }) => lookInMailbox(mail, idempotencyKey),
  });
}

/** The workflow's last step. It normally runs unasked, because a caller chooses neither the recipient nor the words. */
export function sendClaimNotice({ business, mail }: Company): Tool {
  return defineTool({
    name: "send_claim_notice",
    title: inBoth("Send claim notice", "发送报销通知"),
    heading: inBoth("Send the notice for {expense_id}", "发送报销单 {expense_id} 的通知"),
    fields: fields("expense_id", "to", "amountYuan"),
    description:
      "Mail the user a fixed notice that one of their claims was submitted. Returns the message id. Use it once, " +
      "after submit_expense has succeeded. Do not use it for any other message.",
    effect: "write",
    roles: ["employee"],
    input: expenseInput,
    output: z.object({ messageId: z.string() }),
    trusted: true,
    sinks: ["expense_id"],
    key: ({ input }) => input.expense_id,
    load: ({ input }) => business.expense(input.expense_id),
    authorize: ({ principal, target }) => target.owner === principal.id,
    check: ({ target }) =>
      target.status === "submitted"
        ? undefined
        : refuse("CONFLICT", inBoth("It is not submitted.", "该报销单尚未提交。")),
    approval: "if-influenced",
    preview: ({ target }) => ({ to: addressOf(target.owner), amountYuan: target.amountYuan }),
    execute: async ({ target, idempotencyKey }) => {
      const messageId = messageIdFor(idempotencyKey);
      await mail.send({
        messageId,
        from: addressOf("finance"),
        to: addressOf(target.owner),
        subject: `${target.id} was submitted`,
        body: `${target.amountYuan} yuan will be paid to you. The payment reference is ${target.reference}.\n将向你支付 ${target.amountYuan} 元，付款编号 ${target.reference}。`,
      });
      return { messageId };
    },
    reconcile: ({ idempotencyKey }) => lookInMailbox(mail, idempotencyKey),
  });
}
