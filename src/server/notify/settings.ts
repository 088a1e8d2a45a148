import { z } from "zod";
import { webAddress } from "../http/settings.ts";
import { keyOf } from "./webhook.ts";

const name = z.string().min(1);

export const languageSetting = z.enum(["en", "zh", "zh-CN"]).default("en");

const routing = {
  name: name.optional().describe("Names the channel in logs and in the outbox. Default: from its address."),
  events: z
    .array(z.enum(["approval", "attention"]))
    .default(["approval", "attention"])
    .describe("A call awaits approval; an unknown outcome or a failed compensation awaits an operator."),
  tenant: name.optional().describe("Only this tenant's calls."),
  roles: z
    .array(name)
    .optional()
    .describe('Only approvals that now await one of these roles. "self" is the requester.'),
  people: z.array(name).optional().describe("Only, or with roles also, approvals that now await one of these by name."),
  tools: z.array(name).optional().describe("Only calls to these tools."),
  details: z.boolean().default(false).describe("Include the arguments and the preview, which the channel then holds."),
  language: languageSetting,
};

const channel = z.discriminatedUnion("type", [
  z.strictObject({
    type: z.literal("webhook"),
    url: webAddress,
    secret: z
      .string()
      .min(16)
      .refine((secret) => keyOf(secret).length > 0, "Expected base64 after whsec_.")
      .describe("Signs each delivery as Standard Webhooks describes: base64, with or without whsec_ before it."),
    ...routing,
  }),
  z.strictObject({ type: z.literal(["slack", "wecom"]), url: webAddress, ...routing }),
  z.strictObject({
    type: z.literal(["feishu", "dingtalk"]),
    url: webAddress,
    secret: name.optional().describe("The robot's signing secret."),
    ...routing,
  }),
  z.strictObject({
    type: z.literal("mail"),
    url: z.url({ protocol: /^smtps?$/, error: "Expected an smtp:// or smtps:// address." }),
    from: name,
    to: z.array(z.email()).min(1),
    ...routing,
  }),
]);

/** The `notify` section of the config file. */
export const notifySettings = z.array(channel);

export type NotifySettings = z.input<typeof notifySettings>;
export type Channel = z.output<typeof channel>;

/** Who receives a channel's notices. It often holds a credential. */
export function addressOf(channel: Channel): string {
  return JSON.stringify([channel.url, "to" in channel && channel.to]);
}

/** Names a channel in the log. */
export function labelOf({ name, type, url }: Channel): string {
  return name ?? `${type} at ${new URL(url).hostname}`;
}
