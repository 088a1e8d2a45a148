import { z } from "zod";
import { httpsAddress } from "../http/settings.ts";
import { languageSetting } from "../notify/settings.ts";

const name = z.string().min(1);
const apiAddress = httpsAddress("Whoever is in between could read the app's secret and forge a decision");

function isTimeZone(timeZone: string): boolean {
  try {
    return Boolean(new Intl.DateTimeFormat("en", { timeZone }));
  } catch {
    return false;
  }
}

/** Two principals behind one account would let one person give two signatures. */
function checkDistinct(people: Record<string, string>, context: z.RefinementCtx): void {
  const holders = new Map<string, string>();
  for (const [principal, user] of Object.entries(people)) {
    const message = `This chat user is already ${holders.get(user)}. List each person once.`;
    if (holders.has(user)) context.addIssue({ code: "custom", path: [principal], message });
    holders.set(user, principal);
  }
}

function peopleWith(userId: z.ZodString): z.ZodRecord<z.ZodString, z.ZodString> {
  return z.record(name, userId).superRefine(checkDistinct).describe("Each principal's id, and their chat user id.");
}

const shared = {
  name: name.optional().describe("Names the app in logs and in the store. Needed for a second app of one type."),
  language: languageSetting.describe("For people whose principal has no language attribute."),
  timeZone: name
    .refine(isTimeZone, "Expected a time zone such as Asia/Shanghai.")
    .optional()
    .describe("Of the times on a card. Default: the server's."),
};

const app = z.discriminatedUnion("type", [
  z.strictObject({
    type: z.literal("feishu"),
    appId: z.string().regex(/^cli_[0-9a-f]{16}$/i, "Expected the app's id: cli_ and 16 hexadecimal digits."),
    appSecret: name,
    url: apiAddress.default("https://open.feishu.cn").describe("For Lark, https://open.larksuite.com."),
    people: peopleWith(
      z
        .string({ error: "Expected an open_id, union_id or user_id. Put one that is all digits in quotes." })
        .regex(/^\S+$/, "Expected an open_id, union_id or user_id."),
    ),
    ...shared,
  }),
  z.strictObject({
    type: z.literal("slack"),
    botToken: z.string().startsWith("xoxb-", "Expected the bot token, which starts with xoxb-."),
    appToken: z.string().startsWith("xapp-", "Expected an app-level token, which starts with xapp-."),
    url: apiAddress.default("https://slack.com/api/"),
    people: peopleWith(z.string().regex(/^[UW][A-Z0-9]+$/, "Expected a member id such as U024BE7LH, not a name.")),
    ...shared,
  }),
]);

/** The `chat` section of the config file. */
export const chatSettings = z.array(app);

export type ChatSettings = z.input<typeof chatSettings>;
export type AppSettings = z.output<typeof app>;
