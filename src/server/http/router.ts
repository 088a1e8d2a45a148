import { admit, bounded } from "./admission.ts";
import { consoleFiles } from "./console-files.ts";
import { openApiDocument } from "./openapi.ts";
import type { HandlerOptions } from "./options.ts";
import { HttpProblem } from "./problem.ts";
import { publicRoute, type Route } from "./route.ts";
import { approvalRoutes } from "./routes/approvals.ts";
import { callRoutes } from "./routes/calls.ts";
import { catalogueRoute } from "./routes/catalogue.ts";
import { liveRoute } from "./routes/live.ts";
import { operationRoutes } from "./routes/operations.ts";
import { probeRoutes, probes } from "./routes/probes.ts";
import { resourceMetadata } from "./routes/resource-metadata.ts";
import { runRoutes } from "./routes/runs.ts";
import { sessionRoutes } from "./routes/session.ts";
import { signInPages } from "./routes/sign-in.ts";
import { turnRoutes } from "./routes/turns.ts";
import type { Exchange } from "./service.ts";
import { isSafeMethod } from "./site.ts";

export const routes: readonly Route[] = [
  ...turnRoutes,
  ...callRoutes,
  ...approvalRoutes,
  ...runRoutes,
  liveRoute,
  catalogueRoute,
  ...operationRoutes,
  ...probeRoutes,
  ...sessionRoutes,
  publicRoute(
    {
      name: "getOpenApi",
      method: "GET",
      path: "/api/openapi.json",
      summary: "This document.",
      produces: "application/json",
    },
    ({ service, request }) => openApiDocument(routes, service.site.urlFor(request)),
  ),
];

const byPath = new Map(routes.map((route) => [`${route.method} ${route.path}`, route]));

/** A route's `:id` is always the third part of its path. */
function findRoute(method: string, path: string): { route: Route; id: string } | undefined {
  const parts = path.split("/");
  const [id = ""] = parts.splice(3, 1, ":id");
  const route = (id && byPath.get(`${method} ${parts.join("/")}`)) || byPath.get(`${method} ${path}`);
  if (!route) return undefined;
  try {
    return { route, id: decodeURIComponent(id) };
  } catch {
    throw new HttpProblem("INVALID_ARGUMENT", "The path has a broken percent escape.");
  }
}

export function createRouter(options: HandlerOptions): (exchange: Exchange) => Promise<Response> {
  const serveFile = options.console === false ? undefined : consoleFiles(options.console?.folder);

  async function servePage(exchange: Exchange): Promise<Response | undefined> {
    const { path, url, request, service } = exchange;
    if (url.pathname.includes("/.well-known/")) return resourceMetadata(exchange);
    // A link checker's HEAD must not use up a one-time link.
    if (path.startsWith("/auth/")) return request.method === "GET" ? signInPages(exchange) : undefined;
    if (!serveFile || path.startsWith("/api/")) return undefined;
    exchange.route = "console";
    // The console's addresses are relative, so its page needs the final slash.
    if (path === "")
      return new Response(null, { status: 308, headers: { location: `${service.site.urlFor(request)}/` } });
    return serveFile(path);
  }

  async function serve(exchange: Exchange): Promise<Response | undefined> {
    const { request, path } = exchange;
    if (path === "/mcp" && options.mcp) {
      exchange.route = path;
      const { caller } = await admit(exchange);
      return options.mcp(await bounded(exchange), caller);
    }
    if (path.startsWith("/api/extra/") && options.extra) {
      exchange.route = "/api/extra";
      const { caller } = await admit(exchange);
      return options.extra(await bounded(exchange), caller, path.slice(exchange.route.length));
    }
    const match = findRoute(request.method === "HEAD" && probes.includes(path) ? "GET" : request.method, path);
    if (match) {
      exchange.route = match.route.path;
      return match.route.serve(exchange, match.id);
    }
    return isSafeMethod(request) ? servePage(exchange) : undefined;
  }

  return async (exchange) => {
    const response = await serve(exchange);
    if (response) return response;
    const other = ["GET", "POST"].find((method) => findRoute(method, exchange.path));
    throw new HttpProblem(
      "NOT_FOUND",
      other ? `This route takes ${other}.` : "There is no such route. api/openapi.json lists them.",
    );
  };
}
