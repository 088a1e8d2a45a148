import { z } from "zod";
import { errorCodes } from "../../core/model/errors.ts";
import { localizedText } from "../auth/settings.ts";
import { approvalSettings } from "./approval-settings.ts";

export const name = z.string().min(1);
export const names = z.array(name);
export const count = z.int().positive();

export function expression(meaning: string): z.ZodString {
  return z.string().min(1).describe(`CEL. ${meaning}`);
}

const fieldWording = z
  .strictObject({
    label: localizedText,
    currency: name.describe("Shows a number as money in this ISO 4217 currency, such as CNY."),
    currencyField: name.describe("Takes the currency from the field of this name beside it."),
    decimals: z.int().describe("For money that is counted in a smaller unit: 2 for fen or cents."),
    values: z.record(z.string(), localizedText).describe("What each of its values is called."),
  })
  .partial();

const refusal = z
  .strictObject({
    match: name.optional().describe("A regular expression, searched for in the error's text."),
    status: z.int().optional().describe("An HTTP status, or a JSON-RPC error code."),
    code: z.enum(errorCodes).optional().describe("Default: CONFLICT."),
    message: name.optional().describe("Shown in place of the system's own text."),
  })
  .refine(({ match, status }) => match !== undefined || status !== undefined, 'Give "match", "status" or both.');

const followUp = {
  tool: name.describe("A tool of the same source, by the source's own name for it."),
  arguments: z.record(name, expression("The argument's value.")).default({}),
};

/** What can be said of a tool that another system runs. */
export const remoteToolSettings = z
  .strictObject({
    name: name.describe("The name to serve it under."),
    description: name.describe("Replaces the source's description."),
    title: localizedText.describe("Its name for people."),
    heading: localizedText.describe("What a held call will do. {id} stands for an argument."),
    summary: localizedText.describe("A sentence on what the call does, shown in its preview."),
    fields: z.record(name, fieldWording).describe("How each argument is shown to people, by name or dotted path."),
    effect: z.enum(["read", "draft", "write"]).describe("A write waits for its requester, unless approval is set."),
    hidden: z.boolean().describe("Offer it to nobody. A reconcile rule can still ask it."),
    roles: names.min(1).describe("Only holders of one of these roles are offered it or may call it."),
    contexts: names.min(1).describe("It exists only in turns with one of these contexts."),
    allow: expression("Whether this principal may make this call."),
    validate: z.array(z.strictObject({ rule: expression("Must be true of the arguments."), message: localizedText })),
    set: z
      .record(name, expression("The value."))
      .describe("Arguments that the gateway fills in and the model never sees."),
    approval: approvalSettings,
    remember: z.boolean().describe("Its requester may stop being asked, by approving with remember."),
    key: expression("The business idempotency key."),
    resource: expression("The record that is touched. Changes to one resource never overlap."),
    requires: names.describe("Tools that must have succeeded earlier in the conversation."),
    rateLimit: z.strictObject({ calls: count, perMs: count }).describe("For each principal."),
    output: names.min(1).describe("Dotted paths of the only result fields that reach the model."),
    trusted: z.union([z.boolean(), names]).describe("true, or the result fields that no third party can write."),
    sinks: names.describe("The arguments that choose a destination or target."),
    irreversible: z.boolean(),
    timeoutMs: count.describe("A change that outlasts it is unknown."),
    idempotent: z
      .union([z.boolean(), z.strictObject({ windowMs: count, conditional: z.boolean() }).partial()])
      .describe("The target deduplicates on the idempotency key, so a change in doubt may be sent again."),
    repeats: z.enum(["run", "ask"]).describe("What an identical call means: run it each time, or ask the requester."),
    refusals: z.array(refusal).describe("Errors that mean that nothing happened. Any other leaves a change unknown."),
    reconcile: z
      .strictObject({
        ...followUp,
        applied: expression("Whether the result shows that the change happened."),
        absent: expression("Whether it did not happen and no longer can. The change is then sent again.").optional(),
        output: expression("What to give as the change's result.").optional(),
      })
      .describe("The read that tells what became of a change whose outcome is unknown."),
    undo: z.strictObject(followUp).describe("The call that compensates."),
    retry: z.strictObject({ attempts: count, baseDelayMs: count, maxDelayMs: count }).partial(),
    concurrency: count,
    secrets: z
      .union([z.literal("keep"), z.strictObject({ keep: z.array(name), hide: z.array(name) }).partial()])
      .describe("`keep`, or the dotted paths that are never taken for secrets and that always are."),
    html: z.literal("text").describe("Reduces the HTML in a result to its text and links."),
    resultBytes: count.describe("The most that a model is shown of one result. The rest is paged."),
    pinned: z.boolean().describe("Always listed under discovery."),
    variants: z.record(name, name).describe("Descriptions under A/B test."),
    lint: z.record(name, name).describe("Lint rules to silence, each with its reason."),
  })
  .partial();

/** A module's code says these itself. */
export const moduleToolSettings = remoteToolSettings.omit({ effect: true, set: true, refusals: true });

export const toolDefaults = remoteToolSettings.pick({
  allow: true,
  approval: true,
  remember: true,
  rateLimit: true,
  timeoutMs: true,
  refusals: true,
  resultBytes: true,
  secrets: true,
  html: true,
});

export type ToolSettings = z.output<typeof remoteToolSettings>;
