import { HttpProblem } from "../problem.ts";
import * as replies from "../replies.ts";
import { publicRoute, type Route, route } from "../route.ts";

/** A probe comes to an address, not a name, and must be answered while the server drains. */
export const probes = ["/healthz", "/readyz"];

export const probeRoutes: Route[] = [
  publicRoute(
    { name: "health", method: "GET", path: "/healthz", summary: "Whether the process answers.", reply: replies.health },
    () => ({ status: "ok" }),
  ),
  publicRoute(
    {
      name: "readiness",
      method: "GET",
      path: "/readyz",
      summary: "Whether the store answers and work is being taken.",
      reply: replies.health,
    },
    async ({ service: { kernel, draining, options } }) => {
      if (draining.aborted || kernel.closing.aborted)
        throw new HttpProblem("UNAVAILABLE", "The server is shutting down.");
      await kernel.store.record("readiness", "probe").catch((cause) => {
        throw new HttpProblem("UNAVAILABLE", "The store is unavailable.", { cause });
      });
      if (options.ready && !(await options.ready())) throw new HttpProblem("UNAVAILABLE", "The server is not ready.");
      return { status: "ok" };
    },
  ),
  route(
    {
      name: "metrics",
      method: "GET",
      path: "/metrics",
      summary: "Prometheus metrics.",
      access: "monitor",
      produces: "text/plain",
    },
    ({ service }) => service.metrics.expose(),
  ),
];
