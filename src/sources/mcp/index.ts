import { DefinitionError } from "../../core/model/errors.ts";
import type { Tool } from "../../core/model/tool.ts";
import type { Authenticate } from "../remote/caller.ts";
import type { RemoteToolOptions } from "../remote/fields.ts";
import type { McpAddress } from "./connection.ts";
import { reconciles } from "./marks.ts";
import { upstreamTool } from "./tool.ts";
import { Upstream } from "./upstream.ts";

export type { Authenticate, Caller } from "../remote/caller.ts";
export type { RemoteToolOptions } from "../remote/fields.ts";
export type { RefusalRule } from "../remote/refusals.ts";
export type { McpAddress } from "./connection.ts";

export type McpToolsOptions = McpAddress & {
  /** The tools to take, by the server's names. Default: all of them. */
  tools?: Record<string, RemoteToolOptions>;
  /** Goes before each name, to keep two servers apart. */
  prefix?: string;
  /** Believe the server when it marks a tool read-only. Otherwise every tool is a write until you say so. */
  trustAnnotations?: boolean;
  /** Believe what the server says in `_meta`: that an error is a refusal, and which tool reconciles which. */
  trustDeclarations?: boolean;
  authenticate?: Authenticate;
  /** Default 60,000. */
  connectTimeoutMs?: number;
  /** Told of lost connections and faulty lists. */
  onWarning?: (message: string) => void;
};

export interface McpTools {
  tools: Tool[];
  /** Ends the sessions and child processes. Call it after `runtime.close()`. */
  close(): Promise<void>;
}

/**
 * Connects to an MCP server and returns its tools for `createRuntime`. The connection mends itself, a change is
 * never sent twice, and a tool whose definition later changes refuses to run.
 */
export async function mcpTools(options: McpToolsOptions): Promise<McpTools> {
  const {
    tools: chosen,
    prefix = "",
    trustAnnotations = false,
    trustDeclarations = false,
    authenticate,
    connectTimeoutMs,
    onWarning,
    ...address
  } = options;
  const upstream = new Upstream(address, { authenticate, connectTimeoutMs, onWarning });
  try {
    await upstream.connect();
    const listed = upstream.tools;
    const names = [...listed.values()].flatMap(({ definition }) =>
      trustDeclarations && reconciles(definition) ? [] : definition.name,
    );
    const settings = {
      trustAnnotations,
      trustDeclarations,
      result: "data" as const,
      inService: (name: string) => listed.get(name),
    };
    const tools = (chosen ? Object.keys(chosen) : names).map((name) => {
      const offered = upstream.tools.get(name);
      if (!offered) throw new DefinitionError(`The MCP server has no tool "${name}". It has: ${names.join(", ")}.`);
      const fields = { name: prefix + name, ...chosen?.[name] };
      return upstreamTool(upstream, offered, fields, settings);
    });
    return { tools, close: () => upstream.close() };
  } catch (error) {
    await upstream.close();
    throw error;
  }
}
