import { digestOf } from "../../core/model/digest.ts";
import { DefinitionError, type ErrorCode, refuse } from "../../core/model/errors.ts";
import { isRecord } from "../../core/model/json.ts";
import { defaultLimits } from "../../core/model/limits.ts";
import type { ExecuteContext, Tool } from "../../core/model/tool.ts";
import { type Authenticate, callerHeaders, mergeHeaders } from "../remote/caller.ts";
import { dataOfText } from "../remote/data.ts";
import { type RemoteToolOptions, remoteTool } from "../remote/fields.ts";
import { configuredRefusal, shownText, unreachable, wasNeverSent } from "../remote/refusals.ts";
import type { Node } from "./document.ts";
import type { Operation } from "./operation.ts";
import { buildRequest, checkPlacement } from "./request.ts";

export interface Api {
  baseUrl: URL;
  headers?: Record<string, string>;
  authenticate?: Authenticate;
}

/** Statuses by which HTTP says that the request was not carried out. */
const refusedStatuses: Record<number, ErrorCode> = {
  400: "INVALID_ARGUMENT",
  401: "FORBIDDEN",
  403: "FORBIDDEN",
  404: "CONFLICT",
  405: "CONFLICT",
  409: "CONFLICT",
  410: "CONFLICT",
  412: "CONFLICT",
  413: "INVALID_ARGUMENT",
  415: "INVALID_ARGUMENT",
  422: "INVALID_ARGUMENT",
  428: "INVALID_ARGUMENT",
  429: "RATE_LIMITED",
};

export function baseUrlOf(document: Node, given: string | undefined): URL {
  const [server] = Array.isArray(document.servers) ? document.servers : [];
  const text = given ?? (isRecord(server) && typeof server.url === "string" ? server.url : "");
  if (!/^https?:\/\/[^{}]+$/i.test(text) || !URL.canParse(text)) {
    throw new DefinitionError("The API has no complete http or https address. Give one as baseUrl.");
  }
  return new URL(text);
}

function retryAfterMs(header: string | null): number | undefined {
  if (header === null) return undefined;
  const waitMs = /^\d+$/.test(header) ? Number(header) * 1000 : Date.parse(header) - Date.now();
  return Number.isNaN(waitMs) ? undefined : Math.max(0, waitMs);
}

async function boundedText(response: Response): Promise<string> {
  let bytes = 0;
  const counter = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, controller): void {
      bytes += chunk.length;
      if (bytes > defaultLimits.storedResultBytes) {
        throw new RangeError(`The reply is larger than ${defaultLimits.storedResultBytes} bytes.`);
      }
      controller.enqueue(chunk);
    },
  });
  return new Response(response.body?.pipeThrough(counter)).text();
}

/** One operation as a tool. GET and HEAD are reads unless the host says otherwise. Redirects are never followed. */
export function operationTool(api: Api, operation: Operation, options: RemoteToolOptions): Tool {
  const { name, description, method, inputSchema } = operation;
  const effect = method === "GET" || method === "HEAD" ? "read" : "write";
  const isChange = (options.effect ?? effect) !== "read";

  function failure({ status, headers }: Response, text: string): Error {
    const configured = configuredRefusal(options.refusals, text, status);
    if (configured) return configured;
    const details = { retryAfterMs: retryAfterMs(headers.get("retry-after")) };
    const code = refusedStatuses[status];
    if (code) return refuse(code, shownText(`HTTP ${status} ${text}`.trim()), details);
    const cause = new Error(shownText(`HTTP ${status} ${text}`));
    if (isChange) return cause;
    const retryable = status >= 500 || status === 408;
    return refuse("UNAVAILABLE", `The system behind this tool answered HTTP ${status}.`, {
      ...details,
      retryable,
      cause,
    });
  }

  async function execute(context: ExecuteContext<Record<string, unknown>, unknown>): Promise<unknown> {
    const { url, body, headers: own } = buildRequest(api.baseUrl, operation, context.input);
    const headers = mergeHeaders(own, api.headers, await api.authenticate?.(context), callerHeaders(context));
    let response: Response;
    try {
      response = await fetch(url, { method, headers, body, signal: context.signal, redirect: "manual" });
    } catch (error) {
      throw wasNeverSent(error) || !(isChange || context.signal.aborted) ? unreachable(error) : error;
    }
    if (!response.ok) throw failure(response, await boundedText(response).catch(() => ""));
    try {
      const text = await boundedText(response);
      if (text === "") return { status: response.status };
      return response.headers.get("content-type")?.includes("json") ? dataOfText(text) : text;
    } catch (error) {
      // The status has already said that the change was made, and losing the body doesn't unsay it.
      if (isChange) return { status: response.status, note: "The reply's body could not be read." };
      throw error instanceof RangeError
        ? refuse("INVALID_ARGUMENT", `${error.message} Ask for less.`)
        : unreachable(error);
    }
  }

  return remoteTool(
    { name, description, effect, input: inputSchema, execute },
    {
      ...options,
      version: options.version ?? digestOf([api.baseUrl.href, operation]),
      validate: (context) => checkPlacement(operation, context.input) ?? options.validate?.(context),
    },
  );
}
