import { z } from "zod";
import { DefinitionError } from "../../core/model/errors.ts";
import { isLoopback } from "./loopback.ts";

export const webAddress = z.url({ protocol: /^https?$/, error: "Expected an http:// or https:// address." });

export function httpsAddress(reason: string): typeof webAddress {
  const isSecure = (url: string): boolean => url.startsWith("https:") || isLoopback(new URL(url).hostname);
  return webAddress.refine(
    (url) => !URL.canParse(url) || isSecure(url),
    `Use https://. ${reason}, except on loopback.`,
  );
}

export const isoTime = z.union([z.iso.datetime({ offset: true }), z.iso.date()], {
  error: "Expected a date such as 2030-01-31, or a time such as 2030-01-31T09:00:00Z.",
});

const count = z.int().positive();

/** What a handler needs to know wherever it is mounted. */
export const handlerSettings = z.strictObject({
  publicUrl: webAddress.optional().describe("Where people reach the console, with any base path."),
  allowedHosts: z
    .array(z.string().min(1))
    .default([])
    .describe("Host names to answer, beside loopback and publicUrl's."),
  allowedOrigins: z.array(webAddress).default([]).describe("Other sites whose pages may call with a bearer token."),
  proxies: z.int().min(0).default(0).describe("Reverse proxies in front, each of which adds to X-Forwarded-For."),
  homeTenant: z
    .string()
    .min(1)
    .optional()
    .describe("The tenant whose operators see metrics, audit status and tool definitions. Default: those with none."),
  limits: z
    .strictObject({
      bodyBytes: count.default(4 * 1024 * 1024),
      requestsPerMinute: count.default(6000).describe("For each principal, in each process."),
      signInsPerMinute: count.default(600).describe("Sign-ins and refused credentials, for each client address."),
      streams: count.default(16).describe("Event streams that one principal may have open."),
    })
    .prefault({}),
});

export const listenSettings = z.strictObject({
  host: z.string().min(1).default("127.0.0.1").describe("Any address but loopback needs authentication."),
  port: z.int().min(0).max(65_535).default(8787),
  drainMs: count.default(30_000).describe("How long a shutdown waits for requests in progress."),
});

/** The `server` section of the config file. */
export const serverSettings = z.strictObject({ ...listenSettings.shape, ...handlerSettings.shape });

export type HandlerSettings = z.input<typeof handlerSettings>;
export type HandlerRules = z.output<typeof handlerSettings>;
export type ListenSettings = z.input<typeof listenSettings>;
export type ServerSettings = z.input<typeof serverSettings>;

export function parseSettings<Schema extends z.ZodType>(
  what: string,
  schema: Schema,
  given: unknown,
): z.output<Schema> {
  const parsed = schema.safeParse(given);
  if (!parsed.success) throw new DefinitionError(`The ${what} settings are wrong:\n${z.prettifyError(parsed.error)}`);
  return parsed.data;
}
