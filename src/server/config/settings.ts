import { z } from "zod";
import { defaultLimits, type Limits } from "../../core/model/limits.ts";
import { maskNames } from "../../core/results/masks.ts";
import { relayKinds } from "../../sources/mcp/relay.ts";
import { authSettings, localizedText } from "../auth/settings.ts";
import { chatSettings } from "../chat/settings.ts";
import { oauthSettings, restOAuthSettings } from "../connections/settings.ts";
import { serverSettings, webAddress } from "../http/settings.ts";
import { notifySettings } from "../notify/settings.ts";
import { budgetSettings, knownSetting } from "./budgets.ts";
import {
  count,
  expression,
  moduleToolSettings,
  name,
  names,
  remoteToolSettings,
  toolDefaults,
} from "./tool-settings.ts";

const texts = z.record(name, z.string());
const roles = names.min(1).optional();

const anySource = {
  prefix: z.string().default("").describe("Goes before each tool's and prompt's name, to keep two sources apart."),
  roles: roles.describe("Only holders of one of these roles get anything from this source."),
};

const remoteSource = {
  ...anySource,
  credentials: z
    .strictObject({
      principals: z.record(name, texts).default({}),
      tenants: z.record(name, texts).default({}),
      otherwise: z.enum(["refuse", "shared"]).default("refuse").describe("For a caller who has none."),
    })
    .optional()
    .describe("Headers, or a command's variables, for each caller. They override the shared ones."),
  trustDeclarations: z
    .boolean()
    .default(false)
    .describe("Believe the server when it marks an error as a refusal, or a tool as another's reconcile."),
  defaults: toolDefaults.default({}).describe("For tools that don't say otherwise. The approval is for changes only."),
  tools: z.record(name, remoteToolSettings).default({}).describe("By the source's own name for each tool."),
};

function access(subject: string): z.ZodOptional<z.ZodType<boolean | { roles?: string[]; allow?: string }>> {
  const allow = expression(`Whether this principal may have this ${subject}.`).optional();
  return z.union([z.boolean(), z.strictObject({ roles, allow })]).optional();
}

const mcpSource = {
  ...remoteSource,
  unlisted: z
    .enum(["serve", "hide"])
    .default("serve")
    .describe("What this file doesn't name: tools, prompts, resources."),
  trustAnnotations: z.boolean().default(false).describe("Believe the server when it marks a tool read-only."),
  prompts: access("name"),
  resources: access("uri"),
  relay: z.array(z.enum(relayKinds)).default([]).describe("What the server may ask of, or say to, MCP clients."),
  connectTimeoutMs: count.optional().describe("Default: 60000."),
};

const succeeded = expression("Whether a 2xx reply, as result and status, means that it worked.").optional();

const restSource = {
  ...remoteSource,
  defaults: toolDefaults.extend({ succeeded }).default({}).describe("For tools that don't say otherwise."),
  tools: z
    .record(
      name,
      remoteToolSettings.extend({
        succeeded,
        reference: expression(
          "Names the job in a 202 reply, as result. The call then waits to be completed.",
        ).optional(),
        slashes: names.optional().describe("Path parameters whose values may hold slashes."),
        baseUrl: webAddress.optional().describe("For an operation that has a server of its own."),
      }),
    )
    .default({})
    .describe('The operations to serve: by operationId, as "POST /orders/{id}", as "tag:orders", or by a glob.'),
};

const ownAccounts = "Each user connects their own account. {} is enough for an MCP server that says how.";

const source = z.union([
  z.strictObject({
    command: name.describe("Starts an MCP server that speaks on stdio. No shell is involved."),
    args: z.array(z.string()).default([]),
    env: texts.default({}).describe("It inherits nothing but these and a few such as PATH and HOME."),
    cwd: name.optional().describe("Default: this file's folder."),
    ...mcpSource,
  }),
  z.strictObject({
    url: webAddress.describe("An MCP server's Streamable HTTP or HTTP+SSE endpoint."),
    headers: texts.default({}),
    oauth: oauthSettings.optional().describe(ownAccounts),
    ...mcpSource,
  }),
  z.strictObject({
    openapi: name.describe("The path or address of an OpenAPI 3 or Swagger 2.0 document."),
    baseUrl: webAddress.optional().describe("Default: the document's first server."),
    headers: texts.default({}),
    oauth: restOAuthSettings.optional().describe(ownAccounts),
    ...restSource,
  }),
  z.strictObject({
    module: name.describe("The path of a TypeScript or JavaScript module that exports tools."),
    ...anySource,
    tools: z.record(name, moduleToolSettings).default({}),
  }),
  z.strictObject({ skills: name.describe("The path of a folder of skills.") }),
]);

const limits = Object.fromEntries(
  Object.entries(defaultLimits).map(([limit, value]) => [limit, count.optional().describe(`Default: ${value}.`)]),
) as Record<keyof Limits, z.ZodOptional<typeof count>>;

const secret = z.string().min(32, "A secret needs at least 32 characters. `openssl rand -base64 32` makes one.");

export const configSettings = z.strictObject({
  store: name.default("countersign.db").describe("An SQLite file, or a postgres:// URL."),
  secret: z
    .union([secret, z.array(secret).min(1)])
    .optional()
    .describe("Signs approvals and the audit log. Default: COUNTERSIGN_SECRET, or a file beside an SQLite store."),
  sources: z.record(name, source).default({}),
  mcp: z
    .strictObject({
      replayWindowMs: z
        .int()
        .min(0)
        .default(60_000)
        .describe("How long after its result was given an identical change gets that result, and doesn't run."),
      waitMs: count.default(25_000).describe("How long a request waits for an approved call before it says pending."),
      elicitFrom: names
        .default([])
        .describe("HTTP clients that may approve in place: API key names or OAuth client ids."),
      discoveryThreshold: count
        .default(100)
        .describe("Past this many tools, a client gets search_tools and call_tool."),
    })
    .prefault({}),
  server: serverSettings.prefault({}),
  auth: authSettings.prefault({}),
  notify: notifySettings.default([]),
  chat: chatSettings.default([]).describe("Feishu and Slack apps, in which approvers decide."),
  stage: z.enum(["read", "draft", "write"]).optional().describe("Serve only reads, also drafts, or everything."),
  budgets: budgetSettings.default([]).describe("Limits on what calls spend, across tools, conversations and nodes."),
  known: knownSetting.optional(),
  approvalTtlMs: count.optional().describe("Default: 24 hours."),
  leaseMs: count.optional().describe("How long a silent process keeps a change before it is unknown. Default: 30000."),
  retentionMs: count.optional().describe("Delete settled calls after this long. Default: keep everything."),
  roleNames: z.record(name, localizedText).optional().describe("What people see in place of each role's id."),
  operatorRole: name.optional().describe("Default: operator."),
  masks: z.array(z.enum(maskNames)).optional().describe("Personal data to mask in results."),
  discovery: z.strictObject({ threshold: count.optional() }).optional().describe("For tool lists from the HTTP API."),
  limits: z.strictObject(limits).optional(),
});

export type Settings = z.output<typeof configSettings>;
export type SourceSettings = Settings["sources"][string];
export type McpSourceSettings = Extract<SourceSettings, { unlisted: unknown }>;
export type RestSourceSettings = Extract<SourceSettings, { openapi: string }>;
export type RemoteSourceSettings = Extract<SourceSettings, { defaults: unknown }>;

/** For editors. */
export function configJsonSchema(): object {
  const schema = z.toJSONSchema(configSettings, {
    io: "input",
    target: "draft-7",
    reused: "ref",
    // YAML reads a section with nothing in it as null.
    override({ jsonSchema }) {
      if (jsonSchema.type === "object" && !jsonSchema.required) Object.assign(jsonSchema, { type: ["object", "null"] });
    },
  });
  return { ...schema, title: "Countersign config" };
}
