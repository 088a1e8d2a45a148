import { EventSourceParserStream } from "eventsource-parser/stream";
import type { DemoRoutes, Problem, Routes as ServerRoutes, Session } from "./wire.ts";

type Routes = ServerRoutes & DemoRoutes;

export type Route = keyof Routes;
export type Part<Name extends Route, Key extends string> =
  Routes[Name] extends Record<Key, infer Value> ? Value : never;

export interface Request<Name extends Route> {
  /** Fills the route's one `:parameter`. */
  id?: string;
  query?: Part<Name, "query">;
  body?: Part<Name, "body">;
  signal?: AbortSignal;
}

export class ApiError extends Error {
  /** "OFFLINE" means that no answer came, so a change may or may not have been made. */
  readonly code: Problem["error"]["code"] | "OFFLINE";
  readonly phrase: Problem["error"]["phrase"];
  readonly issues: NonNullable<Problem["error"]["issues"]>;

  constructor(problem: Omit<Problem["error"], "code"> & { code: ApiError["code"] }) {
    super(problem.message);
    this.code = problem.code;
    this.phrase = problem.phrase;
    this.issues = problem.issues ?? [];
  }
}

let csrfToken = "";

/** `crypto.randomUUID` exists only on https and loopback pages. */
export function randomId(): string {
  return crypto.getRandomValues(new BigUint64Array(1)).toString();
}

export function urlOf<Name extends Route>(route: Name, { id = "", query }: Request<Name> = {}): string {
  const path = route.slice(route.indexOf(" ") + 1).replace(/:\w+/, () => encodeURIComponent(id));
  const given = Object.entries(query ?? {}).filter(([, value]) => value !== undefined);
  return given.length > 0 ? `${path}?${new URLSearchParams(given as [string, string][])}` : path;
}

async function send<Name extends Route>(route: Name, request: Request<Name>, accept: string): Promise<Response> {
  const posting = route.startsWith("POST");
  const response = await fetch(urlOf(route, request), {
    method: posting ? "POST" : "GET",
    headers: { accept, ...(posting && { "content-type": "application/json", "x-csrf-token": csrfToken }) },
    body: posting ? JSON.stringify(request.body ?? {}) : undefined,
    signal: request.signal,
  }).catch((error: Error) => {
    throw request.signal?.aborted ? error : new ApiError({ code: "OFFLINE", message: error.message });
  });
  if (response.ok) return response;
  // A proxy's error page is not JSON.
  const problem: Partial<Problem> = await response.json().catch(() => ({}));
  throw new ApiError(problem.error ?? { code: "UNAVAILABLE", message: `HTTP ${response.status}` });
}

export async function api<Name extends Route>(route: Name, request: Request<Name> = {}): Promise<Part<Name, "reply">> {
  const reply = await (await send(route, request, "application/json")).json();
  if (route.includes("api/session")) csrfToken = (reply as Session).csrfToken ?? "";
  return reply;
}

/** Resolves when the stream ends. */
export async function readEvents<Name extends Route>(
  route: Name,
  request: Request<Name>,
  onEvent: (event: Part<Name, "events">) => void,
): Promise<void> {
  const body = (await send(route, request, "text/event-stream")).body as ReadableStream<BufferSource>;
  const reader = body.pipeThrough(new TextDecoderStream()).pipeThrough(new EventSourceParserStream()).getReader();
  for (let next = await reader.read(); !next.done; next = await reader.read()) {
    const { event, data } = next.value;
    if (event === "problem") throw new ApiError((JSON.parse(data) as Problem).error);
    if (data) onEvent(JSON.parse(data));
  }
}
