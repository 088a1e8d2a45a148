import type { Store } from "../core/model/store.ts";
import type { Runtime } from "../runtime/contract.ts";
import { assemble } from "./assemble.ts";
import type { Directory } from "./auth/directory.ts";
import { checkExposure } from "./config/check.ts";
import type { Config } from "./config/file.ts";
import { localPrincipal } from "./config/runtime-settings.ts";
import type { Reloadable } from "./follow-config.ts";
import { createHandler, prepareSettings } from "./http/handler.ts";
import { listen } from "./http/listen.ts";
import type { HandlerOptions, Listener, Log } from "./http/options.ts";
import { createEndpoint } from "./mcp/http.ts";

export interface Served extends Reloadable {
  runtime: Runtime;
  url: string;
  /** Signs the local user in to the console. It exists only while no authentication is configured. */
  signInLink: string | undefined;
  close(): Promise<void>;
}

/** Serves a config over HTTP: MCP at `/mcp`, the API and the console. */
export async function serve(config: Config, store: Store, log: Log): Promise<Served> {
  const { host, port, drainMs } = config.settings.server;
  checkExposure(config);
  let listener: Listener | undefined;
  let { publicUrl } = config.settings.server;
  let isOpen = true;
  // A reload that removes the last key must not let everyone in.
  const anonymousUnder = ({ settings: { auth } }: Config): string | undefined =>
    isOpen && auth.apiKeys.length + auth.issuers.length === 0 ? localPrincipal : undefined;
  const consoleUrl = (): string => publicUrl?.replace(/\/+$/, "") ?? listener?.url ?? `http://localhost:${port}`;
  const anonymous = anonymousUnder(config);
  isOpen = anonymous !== undefined;
  const assembly = await assemble({
    ...{ config, store, log, consoleUrl },
    need: "available",
    isDeployment: true,
    hasLocalUser: (each) => anonymousUnder(each) !== undefined,
    whereToDecide: (id) => `It is decided at ${consoleUrl()}/#/inbox/${id}`,
  });
  const { runtime } = assembly;
  const endpoint = createEndpoint(assembly.gateway);

  function handlerOptions(each: Config, directory: Directory): HandlerOptions {
    return {
      ...{ ...each.settings.server, runtime, directory, log },
      anonymous: anonymousUnder(each),
      connections: assembly.connections,
      // With no credentials there are no client names, so `elicitFrom` names the local user.
      mcp: (request, caller) => endpoint.fetch(request, isOpen ? { ...caller, client: localPrincipal } : caller),
    };
  }

  let closing: Promise<void> | undefined;
  const close = (): Promise<void> => {
    closing ??= Promise.allSettled([listener?.close(), endpoint.close(drainMs)]).then(assembly.close);
    return closing;
  };
  try {
    const handler = createHandler(handlerOptions(config, assembly.directory));
    await assembly.start();
    listener = await listen(handler, { host, port, drainMs });
    const reload = (next: Config): Promise<void> =>
      assembly.reload(next, (_, directory) => {
        const options = handlerOptions(next, directory);
        const apply = prepareSettings(handler, options);
        return () => {
          apply();
          publicUrl = options.publicUrl;
          isOpen = options.anonymous !== undefined;
        };
      });
    const signInLink = anonymous && (await listener.signInLink(anonymous));
    return { runtime, url: listener.url, signInLink, reload, close };
  } catch (error) {
    await close();
    throw error;
  }
}
