import { z } from "zod";
import { httpsAddress } from "../http/settings.ts";

const name = z.string().min(1);

const secureAddress = httpsAddress("Tokens must not travel over plain HTTP");

const ownParameter = /^(client_id|redirect_uri|response_(type|mode)|state|scope|resource|code_challenge(_method)?)$/;

/** The `oauth` of a source, by which each user connects their own account. */
export const oauthSettings = z
  .strictObject({
    label: name.optional().describe("Shown to users. Default: the source's name."),
    issuer: secureAddress.optional().describe("The authorisation server. Default: the one that an MCP server names."),
    authorizationUrl: secureAddress.optional().describe("With tokenUrl, for a server that publishes no metadata."),
    tokenUrl: secureAddress.optional(),
    revocationUrl: secureAddress.optional(),
    clientId: name.optional().describe("Default: the gateway registers itself, if the server lets it."),
    clientSecret: name.optional(),
    clientAuth: z.enum(["basic", "post"]).optional().describe("How the secret is sent. Default: basic, if supported."),
    scopes: z.array(name).optional().describe("Default: those that an MCP server asks for."),
    resource: z
      .union([name, z.literal(false)])
      .optional()
      .describe("The resource indicator. Default: an MCP server's own address. false sends none."),
    parameters: z
      .record(name, z.string())
      .default({})
      .describe("Added to the authorisation request, such as access_type: offline."),
  })
  .superRefine(({ issuer, authorizationUrl, tokenUrl, clientId, clientSecret, parameters }, context) => {
    const report = (key: string, message: string): void => context.addIssue({ code: "custom", path: [key], message });
    if (!authorizationUrl !== !tokenUrl) {
      report(tokenUrl ? "tokenUrl" : "authorizationUrl", 'Give both "authorizationUrl" and "tokenUrl", or neither.');
    }
    if (!clientId && (clientSecret || tokenUrl)) report(tokenUrl ? "tokenUrl" : "clientSecret", 'Give "clientId" too.');
    if (clientSecret && !issuer && !tokenUrl) {
      report("clientSecret", 'Give "issuer" too, or the secret would go to any server that the upstream names.');
    }
    const taken = Object.keys(parameters).find((key) => ownParameter.test(key));
    if (taken) report("parameters", `The gateway sets "${taken}" itself. Remove it.`);
  });

export type OAuthSettings = z.output<typeof oauthSettings>;

/** A REST API has no metadata that names its authorisation server. */
export const restOAuthSettings = oauthSettings.refine(
  ({ issuer, tokenUrl }) => issuer ?? tokenUrl,
  'Give "issuer", or "authorizationUrl" and "tokenUrl".',
);
