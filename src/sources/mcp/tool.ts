import { isDeepStrictEqual } from "node:util";
import {
  type CallToolResult,
  type ContentBlock,
  isCallToolResult,
  isInputRequiredResult,
  ProtocolError,
  ProtocolErrorCode,
} from "@modelcontextprotocol/client";
import { refuse } from "../../core/model/errors.ts";
import { isRecord } from "../../core/model/json.ts";
import type { ExecuteContext, Tool } from "../../core/model/tool.ts";
import { dataOfText } from "../remote/data.ts";
import { type RemoteToolOptions, remoteTool } from "../remote/fields.ts";
import { requestFailure, toolFailure } from "./failures.ts";
import { mayRelay, type Relay, type RelayKind, sendRelayed } from "./relay.ts";
import type { OfferedTool, Upstream } from "./upstream.ts";

/** A server's result as it gave it, less any text that only repeats `structuredContent`. */
export interface McpOutput {
  content: ContentBlock[];
  structuredContent?: unknown;
}

export interface McpToolSettings {
  /** Whether `readOnlyHint` makes a tool a read. */
  trustAnnotations: boolean;
  /** "data" gives the structured result, or else the JSON or text of the content. "verbatim" gives `McpOutput`. */
  result: "data" | "verbatim";
  relayed?: readonly RelayKind[];
  /** Finds the client that waits for a call which did not run at once. */
  relayOf?: (callId: string) => Relay | undefined;
}

const defaultTimeoutMs = 60_000;

function textOf(content: readonly ContentBlock[]): string {
  return content.flatMap((block) => (block.type === "text" ? [block.text] : [])).join("\n");
}

/** False of what an operator or a reconcile gave as the result. */
export function isMcpOutput(output: unknown): output is McpOutput {
  return isRecord(output) && Array.isArray(output.content) && isCallToolResult(output);
}

export function dataOfOutput({ content, structuredContent }: McpOutput): unknown {
  if (structuredContent !== undefined) return structuredContent;
  return content.every((block) => block.type === "text") ? dataOfText(textOf(content)) : { content };
}

function outputOf({ content, structuredContent }: CallToolResult): McpOutput {
  if (structuredContent === undefined) return { content };
  // A copy would take half the size budget, and would escape redaction by field name.
  const [only] = content;
  const isCopy =
    content.length === 1 && only?.type === "text" && isDeepStrictEqual(dataOfText(only.text), structuredContent);
  return { content: isCopy ? [] : content, structuredContent };
}

/** A tool of an MCP server, as the pipeline runs it. It refuses once the server's definition is no longer this one. */
export function upstreamTool(
  upstream: Upstream,
  { definition, digest }: OfferedTool,
  options: RemoteToolOptions,
  settings: McpToolSettings,
): Tool {
  const { name, inputSchema } = definition;
  const hinted = settings.trustAnnotations && definition.annotations?.readOnlyHint === true ? "read" : "write";
  const failureContext = { isChange: (options.effect ?? hinted) !== "read", refusals: options.refusals };
  const relayed = settings.relayed ?? [];
  // Given a definition, the SDK neither lists again and resends, nor fails a finished call over its output schema.
  const toolDefinition = { name, inputSchema };

  async function execute(context: ExecuteContext<Record<string, unknown>, unknown>): Promise<unknown> {
    const { signal } = context;
    const relay = (context.attachment as Relay | undefined) ?? settings.relayOf?.(context.callId);
    let result: CallToolResult;
    try {
      result = await upstream.request(context, (client, isModern) => {
        if (signal.aborted) throw refuse("CANCELLED", "The call was stopped before it was sent.");
        if (upstream.tools.get(name)?.digest !== digest) {
          throw refuse("UNAVAILABLE", "The server has changed or withdrawn this tool.", { retryable: false });
        }
        return sendRelayed({ caller: context, signal, relay, relayed, isModern }, (params, sendOptions) =>
          client.callTool({ ...params, name, arguments: context.input }, { ...sendOptions, toolDefinition }),
        );
      });
    } catch (error) {
      const lacksCapability =
        error instanceof ProtocolError && error.code === ProtocolErrorCode.MissingRequiredClientCapability;
      if (lacksCapability && relay?.round && relayed.length > 0) relay.protocolError = error;
      throw requestFailure(error, failureContext);
    }
    if (isInputRequiredResult(result)) {
      if (!relay?.round || !mayRelay(result, relayed)) {
        throw refuse("UNAVAILABLE", "The server wants more input, and nobody can be asked.", { retryable: false });
      }
      relay.question = result;
      throw refuse("CONFLICT", "The server wants more input first, and the client was asked for it.");
    }
    if (result.isError) throw toolFailure(textOf(result.content), failureContext);
    return settings.result === "data" ? dataOfOutput(result) : outputOf(result);
  }

  const description = definition.description?.trim() || definition.title || name;
  return remoteTool(
    { name, description, effect: hinted, input: inputSchema, execute },
    { ...options, timeoutMs: options.timeoutMs ?? defaultTimeoutMs, version: options.version ?? digest },
  );
}
