import { z } from "zod";
import type { Awaitable } from "../../core/model/json.ts";
import { parseExact } from "../../core/model/numbers.ts";
import { say } from "../../core/model/text/phrase.ts";
import { clip } from "../../core/results/text.ts";
import type { Visitor } from "../auth/visitors.ts";
import { type Access, admit, bounded, requirePerson } from "./admission.ts";
import { HttpProblem } from "./problem.ts";
import type { Exchange } from "./service.ts";
import { isoTime } from "./settings.ts";
import type { Page } from "./wire.ts";

type PathParams = Readonly<Record<string, string>>;

export interface RouteInput<Query = unknown, Body = unknown> extends Exchange {
  visitor: Visitor;
  /** The path's `:id`, or empty. */
  id: string;
  /** Every `:name` in the path. */
  params: PathParams;
  query: Query;
  body: Body;
}

/** What the OpenAPI document says of a route, and what is enforced before its handler runs. */
export interface RouteFacts<Query extends z.ZodObject = z.ZodObject, Body extends z.ZodType = z.ZodType> {
  name: string;
  method: "GET" | "POST";
  path: string;
  summary: string;
  /** Default "user". */
  access?: Access | "public";
  /** Refused to a credential that an agent holds. */
  decides?: true;
  headers?: Record<string, string>;
  query?: Query;
  body?: Body;
  reply?: z.ZodType;
  /** A media type that it gives beside, or in place of, JSON. */
  produces?: string;
}

export interface Route extends RouteFacts {
  serve(exchange: Exchange, params: PathParams): Promise<Response>;
}

export type BrowserPage = (exchange: Exchange, params: PathParams) => Promise<Response>;

const strictText = new TextDecoder("utf-8", { fatal: true });
const noFields = z.strictObject({});

async function readJson(exchange: Exchange): Promise<unknown> {
  const bytes = await (await bounded(exchange)).arrayBuffer();
  if (bytes.byteLength === 0) return {};
  if (!/^application\/json\s*(;|$)/i.test(exchange.request.headers.get("content-type") ?? "")) {
    throw new HttpProblem("INVALID_ARGUMENT", "Send the body with Content-Type: application/json.");
  }
  try {
    return parseExact(strictText.decode(bytes));
  } catch (error) {
    throw new HttpProblem("INVALID_ARGUMENT", `The body is not JSON in UTF-8: ${(error as Error).message}`);
  }
}

function checked<Schema extends z.ZodType>(what: string, schema: Schema, given: unknown): z.output<Schema> {
  const parsed = schema.safeParse(given);
  if (parsed.success) return parsed.data;
  const issues = parsed.error.issues.slice(0, 20).map(({ path, message }) => ({ path: path.join("."), message }));
  const faults = issues
    .slice(0, 5)
    .map(({ path, message }) => ({ path: clip(path, 100), message: clip(message, 280) }));
  throw new HttpProblem("INVALID_ARGUMENT", say("invalid_request", { part: what, faults }), { issues });
}

function respond(reply: object): Response {
  return reply instanceof Response ? reply : Response.json(reply);
}

/** A route behind authentication. No handler sees a request that has not passed every check. */
export function route<Query extends z.ZodObject, Body extends z.ZodType>(
  facts: RouteFacts<Query, Body> & { access?: Access },
  handle: (input: RouteInput<z.output<Query>, z.output<Body>>) => Awaitable<object>,
): Route {
  return {
    ...facts,
    async serve(exchange, params) {
      const visitor = await admit(exchange, facts.access);
      if (facts.decides) requirePerson(visitor);
      const query = checked("query", facts.query ?? noFields, Object.fromEntries(exchange.url.searchParams));
      const body =
        facts.method === "POST" ? checked("body", facts.body ?? noFields, await readJson(exchange)) : undefined;
      const id = params.id ?? "";
      const input = { ...exchange, visitor, id, params, query: query as z.output<Query>, body: body as z.output<Body> };
      return respond(await handle(input));
    },
  };
}

/** A route that gives nothing of anyone's. */
export function publicRoute(facts: RouteFacts, handle: (exchange: Exchange) => Awaitable<object>): Route {
  return { ...facts, access: "public", serve: async (exchange) => respond(await handle(exchange)) };
}

export const label = z.string().min(1).max(512);
export const storedId = z.string().regex(/^[\x21-\x7e]{1,200}$/, "Expected an id that this server gave.");
export const instant = isoTime.transform((text) => new Date(text));
export const why = z.strictObject({ reason: z.string().max(2000).optional() });

export const withinMs = z.coerce
  .number()
  .int()
  .positive()
  .max(400 * 86_400_000)
  .describe("In place of from: the last so many milliseconds, widened to whole five minutes, by the server's clock.");

export const waitMs = z.coerce.number().int().min(0).max(120_000).default(0).describe("How long to wait for its end.");

export const paging = {
  cursor: storedId.optional().describe("The nextCursor of the page before."),
  limit: z.coerce.number().int().min(1).max(200).default(50),
};

/** Takes one item more than `limit`, which shows whether another page follows. */
export function pageOf<Item>(fetched: Item[], limit: number, cursorOf: (item: Item) => string): Page<Item> {
  const items = fetched.slice(0, limit);
  const last = items.at(-1);
  return { items, nextCursor: last && fetched.length > limit ? cursorOf(last) : undefined };
}

/** Runs a wait with a signal that aborts when the sender leaves or the server drains. */
export async function untilLeft<Result>(
  { request, service }: Exchange,
  wait: (signal: AbortSignal) => Promise<Result>,
): Promise<Result> {
  const left = new AbortController();
  const leave = (): void => left.abort();
  // `AbortSignal.any` would stay reachable from the server's own signal for as long as it runs.
  const causes = [request.signal, service.draining];
  for (const cause of causes) cause.addEventListener("abort", leave);
  if (causes.some(({ aborted }) => aborted)) leave();
  try {
    return await wait(left.signal);
  } finally {
    for (const cause of causes) cause.removeEventListener("abort", leave);
  }
}
