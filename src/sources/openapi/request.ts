import { type Refusal, refuse } from "../../core/model/errors.ts";
import { isRecord } from "../../core/model/json.ts";
import type { Operation, Parameter } from "./operation.ts";

type Input = Record<string, unknown>;

const delimiters: Record<string, string> = { spaceDelimited: " ", pipeDelimited: "|" };
/**
 * Encoding is not enough: proxies and frameworks decode `%2F`, some of them twice, resolve dot segments, and drop
 * what follows a semicolon.
 */
const leavesSegment = /^[.\s]*(;|$)|[/\\\p{Cc}]|%(25)*(2e|2f|5c)/iu;

function textOf(value: unknown): string {
  return typeof value === "object" ? JSON.stringify(value) : String(value);
}

function simpleText(value: unknown, { style, explode }: Parameter): string {
  if (style === "json") return JSON.stringify(value);
  if (Array.isArray(value)) return value.map(textOf).join(delimiters[style] ?? ",");
  if (!isRecord(value)) return textOf(value);
  return Object.entries(value)
    .map(([key, member]) => `${key}${explode ? "=" : ","}${textOf(member)}`)
    .join(",");
}

function bracketedPairs(name: string, value: unknown): [string, string][] {
  if (typeof value !== "object" || value === null) return [[name, value === null ? "" : String(value)]];
  return Object.entries(value).flatMap(([key, member]) => bracketedPairs(`${name}[${key}]`, member));
}

function queryPairs(value: unknown, parameter: Parameter): [string, string][] {
  const { name, style, explode } = parameter;
  if (style === "deepObject") return bracketedPairs(name, value);
  if (explode && Array.isArray(value)) return value.map((member) => [name, textOf(member)]);
  if (explode && isRecord(value)) return Object.entries(value).map(([key, member]) => [key, textOf(member)]);
  return [[name, simpleText(value, parameter)]];
}

function formText(body: unknown): string {
  const pairs = Object.entries(isRecord(body) ? body : {}).flatMap(([name, value]): [string, string][] =>
    Array.isArray(value) && !value.some(isRecord)
      ? value.map((member) => [name, textOf(member)])
      : bracketedPairs(name, value),
  );
  return new URLSearchParams(pairs).toString();
}

function refuseArgument(path: string, message: string): Refusal {
  return refuse("INVALID_ARGUMENT", `${path} ${message}`, { issues: [{ path, message }] });
}

/** Refuses arguments that could reach another path, header or parameter than their own. */
export function checkPlacement({ parameters }: Operation, input: Input): Refusal | undefined {
  for (const parameter of parameters) {
    const { argument } = parameter;
    const value = input[argument];
    // A path value that the host fills in is absent at admission, and is checked when the request is built.
    if (value === undefined) continue;
    if (parameter.in === "path" && (value === null || leavesSegment.test(simpleText(value, parameter)))) {
      return refuseArgument(argument, "must be one path segment: not empty or only dots, and with no slash.");
    }
    if (parameter.in === "header" && /[^\x20-\x7e]/.test(simpleText(value, parameter))) {
      return refuseArgument(argument, "goes in a header, so it must be printable ASCII.");
    }
    if (parameter.in !== "query") continue;
    const others = parameters.filter((other) => other !== parameter && other.in === "query").map(({ name }) => name);
    if (queryPairs(value, parameter).some(([name]) => others.includes(name))) {
      return refuseArgument(argument, "has a key with the name of another parameter.");
    }
  }
  return undefined;
}

/** Throws a refusal if the arguments can't be placed. The host and the path's shape never depend on them. */
export function buildRequest(
  baseUrl: URL,
  operation: Operation,
  input: Input,
): { url: URL; headers: Record<string, string>; body?: string } {
  const misplaced = checkPlacement(operation, input);
  if (misplaced) throw misplaced;
  const url = new URL(baseUrl);
  const headers: Record<string, string> = { accept: "application/json, */*;q=0.5" };
  const segments = new Map<string, string>();
  for (const parameter of operation.parameters) {
    const value = input[parameter.argument];
    if (value === undefined || value === null) continue;
    if (parameter.in === "path") segments.set(parameter.name, encodeURIComponent(simpleText(value, parameter)));
    else if (parameter.in === "header") headers[parameter.name] = simpleText(value, parameter);
    else {
      for (const [name, text] of queryPairs(value, parameter)) {
        if (!baseUrl.searchParams.has(name)) url.searchParams.append(name, text);
      }
    }
  }
  const path = operation.path.replace(/\{([^}]*)\}/g, (_placeholder, name: string) => {
    const segment = segments.get(name);
    if (segment === undefined) throw refuseArgument(name, "is required.");
    return segment;
  });
  url.pathname = baseUrl.pathname.replace(/\/$/, "") + path;

  if (!operation.body) return { url, headers };
  const { mediaType, required, fields } = operation.body;
  const given = Object.entries(input).filter(([name]) => fields?.includes(name));
  const body = fields && (required || given.length > 0) ? Object.fromEntries(given) : fields ? undefined : input.body;
  if (body === undefined) return { url, headers };
  headers["content-type"] = mediaType;
  return { url, headers, body: mediaType.includes("json") ? JSON.stringify(body) : formText(body) };
}
