import {
  CLIENT_CAPABILITIES_META_KEY,
  type ClientCapabilities,
  type CompleteRequest,
  type CompleteResult,
  ProtocolError,
  ProtocolErrorCode,
  ResourceNotFoundError,
  Server,
  type ServerCapabilities,
  type ServerContext,
} from "@modelcontextprotocol/server";
import { product } from "../../sources/remote/identity.ts";
import { answer, type Exchange, type Gateway, headerKeyOf, principalOf, type Visitor } from "./gateway.ts";
import { send } from "./passed-requests.ts";
import type { PlainCall } from "./plain-call.ts";
import { findPrompt, getPrompt, listPrompts } from "./prompts.ts";
import {
  findResource,
  listResources,
  listTemplates,
  mostSubscriptions,
  readResource,
  watchResources,
} from "./resources.ts";
import { callTool } from "./tool-call.ts";
import { listTools } from "./tool-list.ts";

function capabilitiesOf({ sources }: Gateway): ServerCapabilities {
  // A server that is down may turn out to have anything, and a client asks only once.
  const [prompts, resources] = (["prompts", "resources"] as const).map((extra) =>
    sources.servers.some(
      (server) => server.shares(extra) && (server.upstream.capabilities[extra] || !server.upstream.isConnected),
    ),
  );
  return {
    tools: { listChanged: true },
    ...(prompts && { prompts: { listChanged: true } }),
    ...(resources && { resources: { listChanged: true, subscribe: true } }),
    ...((prompts || resources) && { completions: {} }),
    ...(sources.servers.some(({ settings }) => settings.relay.includes("logging")) && { logging: {} }),
  };
}

async function complete(
  exchange: Exchange,
  { ref, argument, context }: CompleteRequest["params"],
): Promise<CompleteResult> {
  const found =
    ref.type === "ref/prompt"
      ? await findPrompt(exchange, ref.name)
      : { passage: await findResource(exchange, ref.uri) };
  if (!found.passage.server.upstream.capabilities.completions) return { completion: { values: [] } };
  const asked = "prompt" in found ? { ...ref, name: found.prompt.name } : ref;
  const { completion } = await send(found.passage, "completion/complete", { ref: asked, argument, context });
  return { completion };
}

/**
 * The MCP server for one connection, or for one request. With `subscribed`, it lasts, and tells its client of changes:
 * to the lists, and to the resources in that set. With `started`, it only words the answer to that call.
 */
export function createServer(
  gateway: Gateway,
  visitor: Visitor,
  { subscribed, started }: { subscribed?: Set<string>; started?: PlainCall } = {},
): Server {
  const capabilities = capabilitiesOf(gateway);
  const server = new Server(product, { capabilities, instructions: gateway.kernel.skills?.instructions });

  function serve<Result>(context: ServerContext, work: (exchange: Exchange) => Promise<Result>): Promise<Result> {
    const request = context.mcpReq;
    const declared = (request.envelope as Record<string, ClientCapabilities> | undefined)?.[
      CLIENT_CAPABILITIES_META_KEY
    ];
    const exchange = {
      ...visitor,
      gateway,
      request,
      headerKey: headerKeyOf(context.http?.req),
      capabilities: declared ?? server.getClientCapabilities() ?? {},
    };
    return answer(exchange, work);
  }

  server.setRequestHandler("tools/list", async (_request, context) => ({ tools: await serve(context, listTools) }));
  server.setRequestHandler("tools/call", async ({ params: { name, arguments: args } }, context) => {
    const result = await (started?.result ??
      serve(context, (exchange) => callTool(exchange, { name, arguments: args })));
    return "resultType" in result ? result : server.projectCallToolResult(result, undefined);
  });
  if (capabilities.prompts) {
    server.setRequestHandler("prompts/list", async (_request, context) => ({
      prompts: await serve(context, listPrompts),
    }));
    server.setRequestHandler("prompts/get", ({ params }, context) =>
      serve(context, (exchange) => getPrompt(exchange, params)),
    );
  }
  if (capabilities.resources) {
    server.setRequestHandler("resources/list", async (_request, context) => ({
      resources: await serve(context, listResources),
    }));
    server.setRequestHandler("resources/templates/list", async (_request, context) => ({
      resourceTemplates: await serve(context, listTemplates),
    }));
    server.setRequestHandler("resources/read", ({ params }, context) =>
      serve(context, (exchange) => readResource(exchange, params.uri)),
    );
  }
  if (capabilities.completions) {
    server.setRequestHandler("completion/complete", ({ params }, context) =>
      serve(context, (exchange) => complete(exchange, params)),
    );
  }
  const watches = new Map<string, AbortController>();
  if (capabilities.resources && subscribed) {
    server.setRequestHandler("resources/subscribe", ({ params: { uri } }, context) =>
      serve(context, async (exchange) => {
        if (subscribed.size >= mostSubscriptions) {
          throw new ProtocolError(
            ProtocolErrorCode.InvalidParams,
            `At most ${mostSubscriptions} resources can be watched.`,
          );
        }
        const watch = new AbortController();
        if ((await watchResources(gateway, await principalOf(exchange), [uri], watch.signal)).length === 0) {
          watch.abort();
          throw new ResourceNotFoundError(uri);
        }
        watches.get(uri)?.abort();
        watches.set(uri, watch);
        subscribed.add(uri);
        // The client may have left meanwhile.
        if (!server.transport) watch.abort();
        return {};
      }),
    );
    server.setRequestHandler("resources/unsubscribe", ({ params: { uri } }) => {
      subscribed.delete(uri);
      watches.get(uri)?.abort();
      watches.delete(uri);
      return {};
    });
  }
  if (subscribed) {
    const stopAnnouncing = announceChanges(gateway, server, subscribed);
    server.onclose = () => {
      stopAnnouncing();
      for (const watch of watches.values()) watch.abort();
    };
  }
  return server;
}

/** Returns a function that stops it. */
function announceChanges({ sources }: Gateway, server: Server, subscribed: ReadonlySet<string>): () => void {
  return sources.events.subscribe((event) => {
    const announce = async (): Promise<void> => {
      if (event.kind === "tools_list_changed") await server.sendToolListChanged();
      else if (event.kind === "prompts_list_changed") await server.sendPromptListChanged();
      else if (event.kind === "resources_list_changed") await server.sendResourceListChanged();
      else if (subscribed.has(event.uri)) await server.sendResourceUpdated({ uri: event.uri });
    };
    // The client may have gone, or not have been promised this kind of news.
    announce().catch(() => {});
  });
}
