import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo, Socket } from "node:net";
import { getRequestListener } from "@hono/node-server";
import { DefinitionError } from "../../core/model/errors.ts";
import { registerKeys } from "../auth/stored-keys.ts";
import { serviceOf } from "./handler.ts";
import { isLoopback } from "./loopback.ts";
import type { Handler, Listener } from "./options.ts";
import { type ListenSettings, listenSettings, parseSettings } from "./settings.ts";

/** Serves a handler on a port: by default 8787, on loopback. */
export async function listen(handler: Handler, settings: ListenSettings = {}): Promise<Listener> {
  const { host, port: wanted, drainMs } = parseSettings("listening", listenSettings, settings);
  const { options, site, log } = serviceOf(handler);
  if (!isLoopback(host)) {
    const authenticates = options.authenticate !== undefined || options.directory?.authenticates;
    if (!authenticates || options.anonymous !== undefined || options.switchBetween) {
      throw new DefinitionError(
        `Won't serve ${host} without authentication. Configure API keys or an issuer, or listen on 127.0.0.1.`,
      );
    }
  }

  if (options.directory) await registerKeys(options.runtime, options.directory.rules.apiKeys);

  let closing: Promise<void> | undefined;
  const serve = getRequestListener(
    (request, { incoming }) =>
      handler.fetch(request, { address: incoming.socket.remoteAddress?.replace("::ffff:", "") }),
    { overrideGlobalObjects: false },
  );
  const server = createServer({ requestTimeout: 60_000, keepAliveTimeout: 65_000 }, serve);
  // Node's own `closeIdleConnections` leaves out a connection that has sent nothing yet, and browsers open those.
  const replying = new Map<Socket, number>();
  server.on("connection", (socket) =>
    replying.set(
      socket.once("close", () => replying.delete(socket)),
      0,
    ),
  );
  server.on("request", ({ socket }, response) => {
    const count = (change: number): void => {
      const before = replying.get(socket);
      if (before === undefined) return;
      replying.set(socket, before + change);
      if (before + change === 0 && !server.listening) socket.destroySoon();
    };
    count(1);
    response.once("close", () => count(-1));
  });
  await once(server.listen(wanted, host), "listening").catch((error: NodeJS.ErrnoException) => {
    if (error.code !== "EADDRINUSE") throw error;
    throw Object.assign(new Error(`Port ${wanted} on ${host} is in use. Stop what has it, or choose another.`), {
      code: error.code,
    });
  });

  const { port } = server.address() as AddressInfo;
  const reachable = host === "0.0.0.0" || host === "::" ? "localhost" : host.includes(":") ? `[${host}]` : host;
  const url = site.publicUrl ?? `http://${reachable}:${port}${site.basePath}`;
  log.info({ host, port, url }, "listening");

  async function drain(): Promise<void> {
    const closed = once(server, "close");
    const deadline = setTimeout(() => server.close().closeAllConnections(), drainMs);
    // The port stays open meanwhile, so that a load balancer sees readiness fail.
    await Promise.race([handler.close(), closed]);
    if (server.listening) server.close();
    for (const [socket, replies] of replying) if (replies === 0) socket.destroySoon();
    await closed;
    clearTimeout(deadline);
    log.info({}, "closed");
  }

  return {
    url,
    port,
    signInLink: (principalId, link) => handler.signInLink(principalId, { url, ...link }),
    close: () => (closing ??= drain()),
  };
}
