import { isRefusal, type Refusal } from "../../core/model/errors.ts";
import { markLongNumbers } from "../../core/tools/exact-json.ts";
import type { Operation, Parameter } from "./operation.ts";
import { type Payload, payloadOf } from "./payload.ts";
import { checkJoinable, joined, jsonOf, misplaced, type Pair, pairsOf, queryText } from "./styles.ts";

type Input = Record<string, unknown>;

/** The arguments, each written for its place in the request. */
interface Placed {
  segments: Map<string, string>;
  query: Pair[];
  headers: Record<string, string>;
  payload?: Payload;
}

/**
 * Encoding is not enough: proxies and frameworks decode `%2F`, some of them twice, resolve dot segments, and drop
 * what follows a semicolon.
 */
const leavesSegment = /^[.\s]*(;|$)|[/\\\p{Cc}]|%(25)*(2e|2f|5c)/iu;

function pathText(value: unknown, parameter: Parameter): string {
  const { argument, slashes } = parameter;
  const text = value === null ? "" : joined(value, parameter);
  if (!slashes) {
    if (!leavesSegment.test(text)) return joined(value, parameter, encodeURIComponent);
    throw misplaced(argument, "must be one path segment: not empty or only dots, and with no slash.");
  }
  const segments = text.split("/");
  if (!segments.some((segment) => leavesSegment.test(segment))) return segments.map(encodeURIComponent).join("/");
  throw misplaced(argument, "must be a relative path, with no part that is empty or only dots.");
}

function placeParameter(placed: Placed, parameter: Parameter, value: unknown, all: readonly Parameter[]): void {
  const { name, argument } = parameter;
  if (parameter.in === "path") {
    placed.segments.set(name, pathText(value, parameter));
  } else if (parameter.in === "header") {
    checkJoinable(argument, value, parameter, false);
    placed.headers[name] = joined(value, parameter);
    if (/[^\x20-\x7e]/.test(placed.headers[name])) {
      throw misplaced(argument, "goes in a header, so it must be printable ASCII.");
    }
  } else {
    if (!parameter.explode) checkJoinable(argument, value, parameter, true);
    const pairs = pairsOf(name, value, parameter, encodeURIComponent);
    const others = all.filter((other) => other !== parameter && other.in === "query");
    if (pairs.some(([key]) => others.some((other) => other.name === key))) {
      throw misplaced(argument, "has a key with the name of another parameter.");
    }
    placed.query.push(...pairs);
  }
}

function bodyValue({ body }: Operation, input: Input): unknown {
  if (!body?.fields) return body && input.body;
  const given = Object.entries(input).filter(([name]) => body.fields?.includes(name));
  return body.required || given.length > 0 ? Object.fromEntries(given) : undefined;
}

function place(operation: Operation, given: Input): Placed {
  const input = markLongNumbers(given, operation.inputSchema);
  const placed: Placed = { segments: new Map(), query: [], headers: {} };
  try {
    for (const parameter of operation.parameters) {
      const value = input[parameter.argument];
      // A path value that the host fills in is absent at admission, and is checked when the request is built.
      if (value === undefined || (value === null && parameter.in !== "path")) continue;
      placeParameter(placed, parameter, parameter.style === "json" ? jsonOf(value) : value, operation.parameters);
    }
    const value = bodyValue(operation, input);
    if (operation.body && value !== undefined) placed.payload = payloadOf(operation.body, value);
  } catch (error) {
    throw error instanceof URIError
      ? misplaced("An argument", "holds half of a character, which can't be sent.")
      : error;
  }
  return placed;
}

/** Refuses arguments that can't be written, or that could reach another path, header or parameter than their own. */
export function checkPlacement(operation: Operation, input: Input): Refusal | undefined {
  try {
    return void place(operation, input);
  } catch (error) {
    if (isRefusal(error)) return error;
    throw error;
  }
}

/** Throws a refusal if the arguments can't be placed. The host and the path's shape never depend on them. */
export function buildRequest(
  baseUrl: URL,
  operation: Operation,
  input: Input,
): { url: URL; headers: Record<string, string>; body?: Payload["content"] } {
  const { segments, query, headers, payload } = place(operation, input);
  const url = new URL(baseUrl);
  const path = operation.path.replace(/\{([^}]*)\}/g, (_placeholder, name: string) => {
    const segment = segments.get(name);
    if (segment === undefined) throw misplaced(name, "is required.");
    return segment;
  });
  url.pathname = baseUrl.pathname.replace(/\/$/, "") + path;
  const added = queryText(query.filter(([name]) => !baseUrl.searchParams.has(name)));
  url.search = [baseUrl.search, added].filter(Boolean).join("&");
  return {
    url,
    headers: {
      accept: "application/json, */*;q=0.5",
      ...headers,
      ...(payload && { "content-type": payload.contentType }),
    },
    body: payload?.content,
  };
}
