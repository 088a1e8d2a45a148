import { DefinitionError } from "../../core/model/errors.ts";
import type { Tool } from "../../core/model/tool.ts";
import { type Authenticate, mergeHeaders } from "../remote/caller.ts";
import type { RemoteToolOptions } from "../remote/fields.ts";
import { readDocument } from "./document.ts";
import { describeOperation, operationsOf } from "./operation.ts";
import { baseUrlOf, operationTool } from "./tool.ts";

export type { Authenticate, Caller } from "../remote/caller.ts";
export type { RemoteToolOptions } from "../remote/fields.ts";
export type { RefusalRule } from "../remote/refusals.ts";

export interface OpenApiToolsOptions {
  /** The path of an OpenAPI 3 document in JSON or YAML, or the parsed document. */
  document: string | object;
  /** The operations to take, by `operationId` or, for one that has none, as "POST /orders/{id}". */
  tools: Record<string, RemoteToolOptions>;
  /** Default: the document's first server. */
  baseUrl?: string;
  headers?: Record<string, string>;
  authenticate?: Authenticate;
}

/** Makes a narrow tool of each chosen operation. No argument can change its host or escape its path. */
export async function openApiTools(options: OpenApiToolsOptions): Promise<Tool[]> {
  const document = await readDocument(options.document);
  const operations = operationsOf(document);
  const headers = mergeHeaders(options.headers);
  const api = { baseUrl: baseUrlOf(document, options.baseUrl), headers, authenticate: options.authenticate };
  return Object.entries(options.tools).map(([id, fields]) => {
    const located = operations.get(id);
    if (!located) {
      const known = [...operations.keys()].slice(0, 50).join(", ");
      throw new DefinitionError(`The document has no operation "${id}". Its operations include: ${known}.`);
    }
    return operationTool(api, describeOperation(document, id, located, Object.keys(headers)), fields);
  });
}
