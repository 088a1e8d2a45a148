import { DefinitionError } from "../../core/model/errors.ts";
import { isRecord } from "../../core/model/json.ts";
import { listOf } from "../../core/tools/schema-walk.ts";
import { type Authenticate, type Caller, mergeHeaders } from "../remote/caller.ts";
import { isWebAddress, type Node, readDocument } from "./document.ts";
import { describesEnvelope } from "./envelopes.ts";
import { describeOperation, type Located, type Operation, operationsOf } from "./operation.ts";
import { type ReplyFormat, replyFormatOf } from "./pages.ts";

export interface ApiOptions {
  /** An OpenAPI 3 or Swagger 2.0 document in JSON or YAML: its path, its http or https address, or itself, parsed. */
  document: string | object;
  /** Takes the place of the document's first server, path and all. */
  baseUrl?: string;
  headers?: Record<string, string>;
  authenticate?: Authenticate;
  /** Believe the service's `Countersign-Refusal` header and its document's `x-countersign-reconciles`. */
  trustDeclarations?: boolean;
  /** @internal Told that the service answered 401. It may throw a refusal of its own. */
  onUnauthorized?: (caller: Caller) => Promise<void>;
}

export interface Api extends Omit<ApiOptions, "document"> {
  document: Node;
  /** Where the document was downloaded from. */
  documentUrl?: string;
  headers: Record<string, string>;
  operations: Map<string, Located>;
}

/** What the host says about where and how one operation is sent. */
export interface Addressing {
  /** For an operation that the document puts on a server of its own. */
  baseUrl?: string;
  /** The path parameters whose values may hold slashes, such as a file's path. */
  slashes?: readonly string[];
}

/** One operation, ready to be sent. */
export interface Endpoint {
  operation: Operation;
  baseUrl: URL;
  /** The address is not the one that the host saw at the top of a file, so it is part of what is pinned. */
  isAddressedByDocument: boolean;
  hasEnvelope: boolean;
  replyFormat: ReplyFormat;
  /** The operation that the document names as this one's `reconcile`. */
  reconciler?: Endpoint;
}

const reconcilesKey = "x-countersign-reconciles";
/** The arguments of a reconciling operation that are given the call's idempotency key. */
export const keyArguments = ["idempotency_key", "idempotencyKey"];

export async function openApi(options: ApiOptions): Promise<Api> {
  const { document: source, baseUrl } = options;
  const headers = mergeHeaders(options.headers);
  const documentUrl = isWebAddress(source) ? source : undefined;
  const isOwnHost = documentUrl && isWebAddress(baseUrl) && new URL(documentUrl).origin === new URL(baseUrl).origin;
  const document = await readDocument(source, isOwnHost ? headers : {});
  return { ...options, document, documentUrl, headers, operations: operationsOf(document) };
}

function serversOf({ servers }: Node): string[] {
  return listOf(servers)
    .filter(isRecord)
    .map(({ url, variables }) =>
      String(url).replace(/\{([^}]*)\}/g, (placeholder, name: string) => {
        const variable = isRecord(variables) ? variables[name] : undefined;
        return isRecord(variable) && variable.default !== undefined ? String(variable.default) : placeholder;
      }),
    );
}

function complete(address: string, base?: string): URL {
  const url = URL.canParse(address, base) && !/[{}]/.test(address) ? new URL(address, base) : undefined;
  if (url && isWebAddress(url.href)) return url;
  throw new DefinitionError("The API has no complete http or https address. Give one as baseUrl.");
}

function addressOf(api: Api, id: string, located: Located): Pick<Endpoint, "baseUrl" | "isAddressedByDocument"> {
  const { baseUrl, documentUrl } = api;
  const [root = "/"] = serversOf(api.document);
  const own = [located.node, located.pathItem].map(serversOf).find((servers) => servers.length > 0) ?? [root];
  if (own.includes(root)) {
    if (baseUrl !== undefined) return { baseUrl: complete(baseUrl), isAddressedByDocument: false };
    return { baseUrl: complete(root, documentUrl), isAddressedByDocument: documentUrl !== undefined };
  }
  const [first = ""] = own;
  // A baseUrl for a test system says nothing of another host, and the document's may be the live one.
  if (baseUrl !== undefined && !/^\/(?!\/)/.test(first)) {
    throw new DefinitionError(
      `${id} has a server of its own, ${first}, which the source's baseUrl can't stand for. Give this tool a baseUrl.`,
    );
  }
  const base = baseUrl ?? documentUrl ?? (isWebAddress(root) ? root : undefined);
  return { baseUrl: complete(first, base), isAddressedByDocument: true };
}

function withSlashes(operation: Operation, slashes: readonly string[]): Operation {
  const inPath = operation.parameters.filter((parameter) => parameter.in === "path");
  const stranger = slashes.find((name) => !inPath.some((parameter) => parameter.name === name));
  if (stranger !== undefined) {
    throw new DefinitionError(`"slashes" names "${stranger}", but the path ${operation.path} has no such parameter.`);
  }
  const parameters = operation.parameters.map((parameter) =>
    inPath.includes(parameter) && slashes.includes(parameter.name)
      ? { ...parameter, slashes: true as const }
      : parameter,
  );
  return { ...operation, parameters };
}

/** By the id of each change, the operation that reconciles it. None, unless the host believes the document. */
export function reconcilersOf({ operations, trustDeclarations }: Api): Map<string, string> {
  const reconcilers = new Map<string, string>();
  for (const [id, { node }] of trustDeclarations ? operations : []) {
    for (const change of [node[reconcilesKey] ?? []].flat().map(String)) {
      const problem = !operations.has(change)
        ? "which is no operationId of the document"
        : reconcilers.has(change) && `and so does ${reconcilers.get(change)}`;
      if (problem) throw new DefinitionError(`The ${reconcilesKey} of ${id} names "${change}", ${problem}.`);
      reconcilers.set(change, id);
    }
  }
  return reconcilers;
}

function plainEndpoint(api: Api, id: string, { baseUrl, slashes = [] }: Addressing): Endpoint {
  const located = api.operations.get(id) as Located;
  return {
    operation: withSlashes(describeOperation(api.document, id, located, Object.keys(api.headers)), slashes),
    hasEnvelope: describesEnvelope(api.document, located.node),
    replyFormat: replyFormatOf(api.document, located.node),
    ...(baseUrl === undefined
      ? addressOf(api, id, located)
      : { baseUrl: complete(baseUrl), isAddressedByDocument: false }),
  };
}

export function endpointOf(api: Api, id: string, addressing: Addressing): Endpoint {
  const endpoint = plainEndpoint(api, id, addressing);
  const reconcilerId = reconcilersOf(api).get(id);
  if (reconcilerId === undefined) return endpoint;
  const reconciler = plainEndpoint(api, reconcilerId, { baseUrl: addressing.baseUrl });
  const known = [...keyArguments, ...Object.keys(endpoint.operation.inputSchema.properties as object)];
  const missing = listOf<string>(reconciler.operation.inputSchema.required).find((name) => !known.includes(name));
  if (missing === undefined) return { ...endpoint, reconciler };
  throw new DefinitionError(
    `${reconcilerId} reconciles ${id}, but requires "${missing}". It is given only ${known.join(", ")}.`,
  );
}
