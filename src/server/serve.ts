import type { Store } from "../core/model/store.ts";
import type { Runtime } from "../runtime/contract.ts";
import { assemble } from "./assemble.ts";
import type { Config } from "./config/file.ts";
import { localPrincipal } from "./config/runtime-settings.ts";
import { createHandler } from "./http/handler.ts";
import { listen } from "./http/listen.ts";
import type { Listener, Log } from "./http/options.ts";
import { createEndpoint } from "./mcp/http.ts";

export interface Served {
  runtime: Runtime;
  url: string;
  /** Signs the local user in to the console. It exists only while no authentication is configured. */
  signInLink: string | undefined;
  close(): Promise<void>;
}

/** Serves a config over HTTP: MCP at `/mcp`, the API and the console. */
export async function serve(config: Config, store: Store, log: Log): Promise<Served> {
  const { server, auth } = config.settings;
  const { host, port, drainMs, ...handlerSettings } = server;
  const anonymous = auth.apiKeys.length + auth.issuers.length === 0 ? localPrincipal : undefined;
  let listener: Listener | undefined;
  const consoleUrl = (): string => listener?.url ?? server.publicUrl ?? `http://localhost:${port}`;
  const assembly = await assemble({
    ...{ config, store, log, consoleUrl },
    need: "available",
    hasLocalUser: anonymous !== undefined,
    whereToDecide: (id) => `It is decided at ${consoleUrl()}/#/inbox/${id}`,
  });
  const { runtime, directory, gateway } = assembly;
  const endpoint = createEndpoint(gateway);
  let closing: Promise<void> | undefined;
  const close = (): Promise<void> => {
    closing ??= Promise.allSettled([listener?.close(), endpoint.close(drainMs)]).then(assembly.close);
    return closing;
  };
  try {
    const handler = createHandler({
      ...{ ...handlerSettings, runtime, directory, anonymous, log },
      // With no credentials there are no client names, so `elicitFrom` names the local user.
      mcp: (request, caller) => endpoint.fetch(request, anonymous ? { ...caller, client: anonymous } : caller),
    });
    await assembly.start();
    listener = await listen(handler, { host, port, drainMs });
    return { runtime, url: listener.url, signInLink: anonymous && (await listener.signInLink(anonymous)), close };
  } catch (error) {
    await close();
    throw error;
  }
}
