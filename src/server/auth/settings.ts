import { z } from "zod";
import { isLocalized, localizedForm } from "../../core/model/text/language.ts";
import { httpsAddress, isoTime, webAddress } from "../http/settings.ts";

const name = z.string().min(1);

const secureAddress = httpsAddress("Signing keys can't be trusted over plain HTTP");

/** Text, or text by language tag. */
export const localizedText = z.union([name, z.record(name, name)]).refine(isLocalized, `Expected ${localizedForm}.`);

export const profileSchema = z.strictObject({
  name: localizedText.optional().describe("Shown in the console."),
  tenant: name.optional(),
  roles: z.array(name).optional(),
  attributes: z.record(z.string(), z.unknown()).optional().describe("Available to rules as principal.attributes."),
});

const apiKeyFields = z.strictObject({
  name: name.describe("Recorded with each of its calls. Rules read it as client."),
  hash: z
    .string()
    .regex(/^sha256:[0-9a-f]{64}$/, "Expected the sha256:… hash that `countersign keys create` prints, not the key."),
  principal: name.describe("The id of the principal that the key acts as."),
  canApprove: z.boolean().default(false).describe("Leave it off for any key that an agent can read."),
  expiresAt: isoTime.optional(),
  completes: z.array(name).min(1).optional().describe("Tools whose accepted calls it may complete, in its tenant."),
  actsFor: z
    .union([z.boolean(), z.array(name).min(1)])
    .optional()
    .describe("It may act for the user named in userHeader: anyone in its principal's tenant, or these ids or globs."),
});

export const apiKey = apiKeyFields.refine(({ canApprove, actsFor }) => !(canApprove && actsFor), {
  path: ["canApprove"],
  error: "A key that acts for users can't approve. Remove canApprove or actsFor.",
});

const scopeName = z.string().regex(/^[!#-[\]-~]+$/, "Give each scope apart, with no space or quote in it.");

const claimNames = z.strictObject({
  subject: name.optional().describe("The claim that names one person in every token. Default: uid, oid or else sub."),
  roles: name.default("roles").describe("A claim's name, or a dotted path such as realm_access.roles."),
  tenant: name.optional().describe("When it is set, a token without this claim is refused."),
  attributes: z.array(name).default([]).describe("Claims to copy into principal.attributes."),
});

const issuer = z.strictObject({
  issuer: secureAddress.describe("Exactly as in the tokens' iss claim."),
  audience: name.optional().describe("Accept bearer tokens that were issued for this audience."),
  jwksUrl: secureAddress.optional().describe("Default: from the issuer's OpenID configuration."),
  tenant: name.optional().describe("Put everyone from this issuer in one tenant."),
  samePeopleAs: secureAddress.optional().describe("Another listed issuer whose subjects name the same people."),
  scopes: z.array(scopeName).default([]).describe("Scopes that MCP clients are told to ask for. Entra needs one."),
  claims: claimNames.prefault({}),
  approveScope: name.default("countersign:approve").describe("A bearer token needs this scope to decide anything."),
  signIn: z
    .strictObject({
      clientId: name,
      clientSecret: name.optional().describe("Leave it out for a public client."),
      scopes: z.array(name).default(["openid", "profile", "email"]),
      label: name.optional().describe("Names the provider on the sign-in page."),
    })
    .optional()
    .describe("Sign in to the console here. Register PUBLIC_URL/auth/callback as the redirect URI."),
});

function checkSharedPeople(issuers: z.output<typeof issuer>[], context: z.RefinementCtx): void {
  for (const [index, { samePeopleAs, tenant }] of issuers.entries()) {
    const other = issuers.find((each) => each.issuer === samePeopleAs);
    if (!samePeopleAs || (other && !other.samePeopleAs && other.tenant === tenant)) continue;
    const message = "Name another issuer of this list, with the same tenant and no samePeopleAs of its own.";
    context.addIssue({ code: "custom", path: [index, "samePeopleAs"], message });
  }
}

/** The `auth` section of the config file. */
export const authSettings = z.strictObject({
  principals: z
    .record(name, profileSchema)
    .default({})
    .describe("People and services, by id. An entry overrides claims."),
  apiKeys: z.array(apiKey).default([]),
  userHeader: z
    .string()
    .regex(/^[\w-]+$/, "Give the header's name alone, such as X-User-Id.")
    .default("X-On-Behalf-Of")
    .describe("Names the user whom a key with actsFor acts for."),
  issuers: z
    .array(
      issuer
        .refine((each) => each.audience || each.signIn, "Give `audience` for bearer tokens, `signIn`, or both.")
        .refine((each) => !(each.tenant && each.claims.tenant), "Give `tenant` or `claims.tenant`, not both.")
        .refine(({ scopes, approveScope }) => !scopes.some((scope) => `/${scope}`.endsWith(`/${approveScope}`)), {
          path: ["scopes"],
          error: "An agent asks for every scope that is listed, so leave out the one that approves.",
        }),
    )
    .superRefine(checkSharedPeople)
    .default([])
    .describe("OpenID Connect providers. Their users have the id ISSUER#SUBJECT."),
  lookup: z
    .strictObject({
      url: webAddress.describe("Gets ?id=…&issuer=…&subject=…. Answers { tenant, roles, attributes }, or 404."),
      headers: z.record(z.string(), z.string()).default({}),
      timeoutMs: z.int().positive().default(5000),
    })
    .optional()
    .describe("Asked for a principal's present roles at each use, in place of stored claims."),
  maxClaimAgeMs: z
    .int()
    .positive()
    .default(12 * 3_600_000)
    .describe("With no lookup, an approved call waits for a fresh sign-in once someone's claims are this old."),
  sessionMs: z
    .int()
    .positive()
    .default(12 * 3_600_000)
    .describe("How long a console sign-in lasts."),
});

export type ApiKey = z.input<typeof apiKey>;
export type AuthSettings = z.input<typeof authSettings>;
export type AuthRules = z.output<typeof authSettings>;
export type IssuerRules = AuthRules["issuers"][number];
