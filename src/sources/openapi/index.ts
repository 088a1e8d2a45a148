import { DefinitionError } from "../../core/model/errors.ts";
import type { Tool } from "../../core/model/tool.ts";
import { checkTool } from "../../core/tools/define.ts";
import { type ApiOptions, endpointOf, openApi } from "./api.ts";
import { chooseOperations } from "./selection.ts";
import { type OperationOptions, operationTool } from "./tool.ts";

export type { Authenticate, Caller } from "../remote/caller.ts";
export type { RemoteToolOptions } from "../remote/fields.ts";
export type { RefusalRule } from "../remote/refusals.ts";
export type { OperationOptions } from "./tool.ts";

export interface OpenApiToolsOptions extends ApiOptions {
  /** The operations to take: by `operationId`, as "POST /orders/{id}", as "tag:orders", or by a glob of any of these. */
  tools: Record<string, OperationOptions>;
  /** Told of an operation that a glob covers and that can't be a tool. Default: that is an error. */
  onLeftOut?: (id: string, reason: string) => void;
}

/** Makes a narrow tool of each chosen operation. No argument can change its host or escape its path. */
export async function openApiTools(options: OpenApiToolsOptions): Promise<Tool[]> {
  const api = await openApi(options);
  const { chosen, unmatched } = chooseOperations(api, options.tools);
  if (unmatched.length > 0) {
    const known = [...api.operations.keys()].slice(0, 50).join(", ");
    throw new DefinitionError(`The document has no operation "${unmatched[0]}". Its operations include: ${known}.`);
  }
  return chosen.flatMap(({ id, settings, isByGlob }) => {
    try {
      const tool = operationTool(api, endpointOf(api, id, settings), settings);
      if (isByGlob) checkTool(tool);
      return [tool];
    } catch (error) {
      if (!isByGlob || !options.onLeftOut) throw error;
      options.onLeftOut(id, (error as Error).message);
      return [];
    }
  });
}
