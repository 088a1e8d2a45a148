import {
  type CallToolResult,
  isInputRequiredResult,
  ProtocolError,
  ProtocolErrorCode,
} from "@modelcontextprotocol/client";
import { digestOf } from "../../core/model/digest.ts";
import { refuse } from "../../core/model/errors.ts";
import type { ExecuteContext, ReconcileContext, Tool } from "../../core/model/tool.ts";
import { markLongNumbers } from "../../core/tools/exact-json.ts";
import type { Caller } from "../remote/caller.ts";
import { type RemoteToolOptions, remoteTool } from "../remote/fields.ts";
import { answerFailure, requestFailure } from "./failures.ts";
import { ageMetaKey, findingOf, reconciledBy } from "./marks.ts";
import { dataOfOutput, outputOf, textOf } from "./output.ts";
import { mayRelay, type Relay, type RelayKind, type Sending, sendRelayed } from "./relay.ts";
import type { OfferedTool, Upstream } from "./upstream.ts";

type Input = Record<string, unknown>;

export interface McpToolSettings {
  /** Whether `readOnlyHint` makes a tool a read. */
  trustAnnotations: boolean;
  /** Whether the server's marks in `_meta` are believed: its refusals, and which tool reconciles which. */
  trustDeclarations: boolean;
  /** Another tool of the server, as it may be asked now. */
  inService: (name: string) => OfferedTool | undefined;
  /** "data" gives the structured result, or else the JSON or text of the content. "verbatim" gives `McpOutput`. */
  result: "data" | "verbatim";
  relayed?: readonly RelayKind[];
  /** Finds the client that waits for a call which did not run at once. */
  relayOf?: (callId: string) => Relay | undefined;
}

const defaultTimeoutMs = 60_000;

function send(
  upstream: Upstream,
  { definition: { name, inputSchema }, digest }: OfferedTool,
  input: Input,
  sending: Omit<Sending, "isModern">,
): Promise<CallToolResult> {
  return upstream.request(sending.caller, (client, isModern) => {
    if (sending.signal.aborted) throw refuse("CANCELLED", "The call was stopped before it was sent.");
    if (upstream.tools.get(name)?.digest !== digest) {
      throw refuse("UNAVAILABLE", "The server has changed or withdrawn this tool.", { retryable: false });
    }
    return sendRelayed({ ...sending, isModern }, (params, options) =>
      client.callTool(
        { ...params, name, arguments: markLongNumbers(input, inputSchema) },
        // Given a definition, the SDK neither lists again and resends, nor fails a finished call over its output schema.
        { ...options, toolDefinition: { name, inputSchema } },
      ),
    );
  });
}

/** Asks the tool that the server has marked, with those of the change's arguments that it takes. */
async function askMarked(
  upstream: Upstream,
  answerer: OfferedTool | undefined,
  context: ReconcileContext<Input, unknown> & Caller,
): Promise<ReturnType<typeof findingOf>> {
  if (!answerer) throw new Error("The tool to ask is out of service.");
  const takes = answerer.definition.inputSchema.properties ?? {};
  const input = Object.fromEntries(Object.entries(context.input).filter(([name]) => Object.hasOwn(takes, name)));
  const meta = { [ageMetaKey]: context.ageMs };
  const sending = { caller: context, signal: context.signal, relay: undefined, relayed: [], meta };
  const result = await send(upstream, answerer, input, sending);
  if (result.isError) throw new Error(textOf(result.content));
  return findingOf(dataOfOutput(result));
}

/** A tool of an MCP server, as the pipeline runs it. It refuses once the server's definition is no longer this one. */
export function upstreamTool(
  upstream: Upstream,
  offered: OfferedTool,
  options: RemoteToolOptions,
  settings: McpToolSettings,
): Tool {
  const { definition, digest } = offered;
  const { name, inputSchema } = definition;
  const { trustDeclarations } = settings;
  const hinted = settings.trustAnnotations && definition.annotations?.readOnlyHint === true ? "read" : "write";
  const failureContext = {
    isChange: (options.effect ?? hinted) !== "read",
    refusals: options.refusals,
    trustDeclarations,
  };
  const relayed = settings.relayed ?? [];
  const answerer = trustDeclarations && failureContext.isChange ? reconciledBy(definition) : undefined;

  async function execute(context: ExecuteContext<Input, unknown>): Promise<unknown> {
    const { signal } = context;
    const relay = (context.attachment as Relay | undefined) ?? settings.relayOf?.(context.callId);
    let result: CallToolResult;
    try {
      result = await send(upstream, offered, context.input, { caller: context, signal, relay, relayed });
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
    if (result.isError) {
      if (relay) relay.isAnswered = true;
      throw answerFailure({ text: textOf(result.content), marks: result._meta }, failureContext);
    }
    return settings.result === "data" ? dataOfOutput(outputOf(result)) : outputOf(result);
  }

  const { title: _title, ...hints } = definition.annotations ?? {};
  const description = definition.description?.trim() || definition.title || name;
  return remoteTool(
    { name, description, effect: hinted, input: inputSchema, execute },
    {
      ...(answerer && { reconcile: (context) => askMarked(upstream, settings.inService(answerer), context) }),
      ...options,
      timeoutMs: options.timeoutMs ?? defaultTimeoutMs,
      // Wording is left out. The runtime adds the input schema to what is signed.
      version: options.version ?? digestOf([name, hints, definition._meta ?? {}]),
      formatOneVersion: options.formatOneVersion ?? (options.version === undefined ? digest : undefined),
    },
  );
}
