import { createHash } from "node:crypto";
import { defineTool, type Reconciliation, refuse, type Tool } from "countersign";
import { z } from "zod";
import type { Company } from "../company/index.ts";
import type { MailSystem } from "../company/mail.ts";
import { addressOf, companyDomain } from "../company/people.ts";
import { expenseInput } from "./expense-changes.ts";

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
    description:
      `Send a plain-text email from the user to one address at ${companyDomain}. The user confirms it first, and ` +
      "it cannot be recalled. Returns the message id. Use it only when the user asks for a mail to be sent. " +
      "Do not use it for addresses outside the company.",
    effect: "write",
    roles: ["employee"],
    input: z.object({
      to: z.email().max(254).describe(`The recipient's address, such as manager@${companyDomain}.`),
      subject: z.string().min(1).max(200).describe("The subject, on one line."),
      body: z.string().min(1).max(10_000).describe("The message, as plain text."),
    }),
    output: z.object({ messageId: z.string() }),
    trusted: true,
    sinks: ["to"],
    irreversible: true,
    rateLimit: { calls: 20, perMs: 3_600_000 },
    validate: ({ input }) =>
      input.to.toLowerCase().endsWith(`@${companyDomain}`)
        ? undefined
        : refuse("INVALID_ARGUMENT", `Mail can only be sent to addresses at ${companyDomain}.`),
    // Any employee may send, and only as themselves: the sender is never an argument.
    authorize: () => true,
    approval: "self",
    preview: ({ principal }) => ({ from: addressOf(principal.id), scope: "One message, to one recipient" }),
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
    check: ({ target }) => (target.status === "submitted" ? undefined : refuse("CONFLICT", "It is not submitted.")),
    approval: "if-influenced",
    preview: ({ target }) => ({ to: addressOf(target.owner), amountYuan: target.amountYuan }),
    execute: async ({ target, idempotencyKey }) => {
      const messageId = messageIdFor(idempotencyKey);
      await mail.send({
        messageId,
        from: addressOf("finance"),
        to: addressOf(target.owner),
        subject: `${target.id} was submitted`,
        body: `${target.amountYuan} yuan will be paid to you. The payment reference is ${target.reference}.`,
      });
      return { messageId };
    },
    reconcile: ({ idempotencyKey }) => lookInMailbox(mail, idempotencyKey),
  });
}
