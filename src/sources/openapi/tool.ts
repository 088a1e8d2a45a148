import { digestOf } from "../../core/model/digest.ts";
import type { Reconciliation, Tool } from "../../core/model/tool.ts";
import { callerHeaders, mergeHeaders } from "../remote/caller.ts";
import { type RemoteToolOptions, remoteTool } from "../remote/fields.ts";
import { fetchUpstream } from "../remote/http-client.ts";
import { unreachable, wasNeverSent } from "../remote/refusals.ts";
import { type Addressing, type Api, type Endpoint, keyArguments } from "./api.ts";
import type { Reference } from "./reply.ts";
import { type Context, type ReplyRules, resultOf, type Succeeded } from "./reply.ts";
import { buildRequest, checkPlacement } from "./request.ts";

/** What the host says about one operation. */
export interface OperationOptions extends RemoteToolOptions, Addressing {
  /** Whether a 2xx reply means that it worked. Default: yes, unless its body has one of the usual error marks. */
  succeeded?: Succeeded;
  /** With it or `reconcile`, a 202 leaves the call pending until it is completed. */
  reference?: Reference;
}

async function send(api: Api, endpoint: Endpoint, rules: ReplyRules, context: Context, more = {}): Promise<unknown> {
  const { operation, baseUrl } = endpoint;
  const { signal } = context;
  const { url, body, headers: own } = buildRequest(baseUrl, operation, context.input);
  const headers = mergeHeaders(own, api.headers, await api.authenticate?.(context), callerHeaders(context), more);
  let response: Response;
  try {
    response = await fetchUpstream(url, { method: operation.method, headers, body: body as BodyInit, signal });
  } catch (error) {
    throw wasNeverSent(error) || !(rules.isChange || signal.aborted) ? unreachable(error) : error;
  }
  return resultOf(response, rules, context).catch(async (error) => {
    if (response.status === 401) await api.onUnauthorized?.(context);
    throw error;
  });
}

/** Asks the operation that the document marks. The runtime takes any answer but the three that it knows as unsure. */
function reconcileBy(api: Api, reconciler: Endpoint, rules: ReplyRules): Tool["reconcile"] {
  const names = Object.keys(reconciler.operation.inputSchema.properties as object);
  const asRead = {
    ...rules,
    replyFormat: reconciler.replyFormat,
    isChange: false,
    isIdempotent: false,
    succeeded: () => true,
  };
  return async (context) => {
    const given = {
      ...context.input,
      ...Object.fromEntries(keyArguments.map((name) => [name, context.idempotencyKey])),
    };
    const input = Object.fromEntries(Object.entries(given).filter(([name]) => names.includes(name)));
    const age = { "countersign-age-ms": String(context.ageMs) };
    return (await send(api, reconciler, asRead, { ...context, input }, age)) as Reconciliation;
  };
}

/** One operation as a tool. GET and HEAD are reads unless the host says otherwise. Redirects are never followed. */
export function operationTool(api: Api, endpoint: Endpoint, given: OperationOptions): Tool {
  const { succeeded, reference, baseUrl: _baseUrl, slashes: _slashes, ...options } = given;
  const { operation, baseUrl, hasEnvelope, replyFormat, reconciler } = endpoint;
  const { name, description, method, inputSchema } = operation;
  const effect = method === "GET" || method === "HEAD" ? "read" : "write";
  const rules: ReplyRules = {
    ...{ succeeded, hasEnvelope, replyFormat, refusals: options.refusals },
    isChange: (options.effect ?? effect) !== "read",
    reference: reference ?? ((options.reconcile ?? reconciler) && (({ idempotencyKey }) => idempotencyKey)),
    isIdempotent: Boolean(options.idempotent),
    trustDeclarations: api.trustDeclarations ?? false,
  };
  return remoteTool(
    { name, description, effect, input: inputSchema, execute: (context) => send(api, endpoint, rules, context) },
    {
      ...options,
      binding: digestOf(baseUrl.origin + baseUrl.pathname),
      // Wording is left out. The runtime adds the schema to what is signed.
      version:
        options.version ?? digestOf([baseUrl.href, method, operation.path, operation.parameters, operation.body]),
      formatOneVersion: options.version === undefined ? digestOf([baseUrl.href, operation]) : undefined,
      reconcile: options.reconcile ?? (reconciler && rules.isChange ? reconcileBy(api, reconciler, rules) : undefined),
      validate: (context) => checkPlacement(operation, context.input) ?? options.validate?.(context),
    },
  );
}
