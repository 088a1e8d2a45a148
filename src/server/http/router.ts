import { Hono } from "hono";
import { admit, bounded } from "./admission.ts";
import { consoleFiles } from "./console-files.ts";
import { openApiDocument } from "./openapi.ts";
import type { HandlerOptions } from "./options.ts";
import { HttpProblem, problemResponse } from "./problem.ts";
import { type BrowserPage, publicRoute, type Route } from "./route.ts";
import { approvalRoutes } from "./routes/approvals.ts";
import { callRoutes } from "./routes/calls.ts";
import { catalogueRoute, trialRoute } from "./routes/catalogue.ts";
import { completionRoute } from "./routes/completions.ts";
import { connectionPages, connectionRoutes } from "./routes/connections.ts";
import { fileRoute } from "./routes/files.ts";
import { liveRoute } from "./routes/live.ts";
import { operationRoutes } from "./routes/operations.ts";
import { probeRoutes, probes } from "./routes/probes.ts";
import { resourceMetadata } from "./routes/resource-metadata.ts";
import { runRoutes } from "./routes/runs.ts";
import { sessionRoutes } from "./routes/session.ts";
import { signInPages } from "./routes/sign-in.ts";
import { standingRoutes } from "./routes/standing.ts";
import { stepRoutes } from "./routes/steps.ts";
import { turnRoutes } from "./routes/turns.ts";
import type { Exchange } from "./service.ts";

export const routes: readonly Route[] = [
  ...turnRoutes,
  ...stepRoutes,
  ...callRoutes,
  fileRoute,
  completionRoute,
  ...approvalRoutes,
  ...standingRoutes,
  ...runRoutes,
  liveRoute,
  catalogueRoute,
  trialRoute,
  ...operationRoutes,
  ...probeRoutes,
  ...sessionRoutes,
  ...connectionRoutes,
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

/** Addresses that a browser passes through. They are not part of the API, and each checks its own visitor. */
const pages: readonly (readonly [path: string, page: BrowserPage])[] = [...signInPages, ...connectionPages];

type App = Hono<{ Bindings: Exchange }>;

function parametersIn({ path }: Route): number {
  return path.split(":").length - 1;
}

/** Hono passes a parameter that it can't decode on as it is. */
function checkEscapes(path: string): void {
  try {
    decodeURIComponent(path);
  } catch {
    throw new HttpProblem("INVALID_ARGUMENT", "The path has a broken percent escape.");
  }
}

function mountApi(app: App): void {
  // Hono takes the first match, so a fixed path must come before a pattern that also fits it.
  const ordered = routes.toSorted((a, b) => parametersIn(a) - parametersIn(b));
  for (const route of ordered) {
    app.on(route.method, route.path, ({ env: exchange, req }, next) => {
      // Hono answers HEAD with the GET handler, which would open a stream that nobody reads.
      if (req.method === "HEAD" && !probes.includes(route.path)) return next();
      exchange.route = route.path;
      checkEscapes(exchange.path);
      return route.serve(exchange, req.param());
    });
  }
  for (const { path } of ordered) {
    const methods = routes.filter((route) => route.path === path).map(({ method }) => method);
    app.all(path, () => {
      const { body, headers } = problemResponse(
        new HttpProblem("NOT_FOUND", `This route takes ${methods.join(" or ")}.`),
      );
      headers.set("allow", methods.join(", "));
      return new Response(body, { status: 405, headers });
    });
  }
}

function mountHostHandlers(app: App, { mcp, extra }: HandlerOptions): void {
  if (mcp) {
    app.all("/mcp", async ({ env: exchange }) => {
      exchange.route = "/mcp";
      const { caller } = await admit(exchange);
      return mcp(await bounded(exchange), caller);
    });
  }
  if (extra) {
    app.all("/api/extra/:rest{.*}", async ({ env: exchange }) => {
      exchange.route = "/api/extra";
      const { caller } = await admit(exchange);
      const response = await extra(await bounded(exchange), caller, exchange.path.slice(exchange.route.length));
      // The host's own response may have headers that can't be changed.
      return response ? new Response(response.body, response) : noSuchRoute();
    });
  }
}

function mountPages(app: App, options: HandlerOptions): void {
  for (const [path, page] of pages) {
    app.get(path, ({ env: exchange, req }) => {
      // A link checker's HEAD must not use up a one-time link.
      if (req.method === "HEAD") return noSuchRoute();
      exchange.route = path;
      return page(exchange, req.param());
    });
  }
  const serveFile = options.console === false ? undefined : consoleFiles(options.console?.folder);
  app.get("*", async ({ env: exchange }) => {
    const { path, url, request, service } = exchange;
    if (url.pathname.includes("/.well-known/")) return resourceMetadata(exchange) ?? noSuchRoute();
    if (!serveFile || /^\/(api|auth)\//.test(path)) return noSuchRoute();
    exchange.route = "console";
    // The console's addresses are relative, so its page needs the final slash.
    if (path === "") {
      return new Response(null, { status: 308, headers: { location: `${service.site.urlFor(request)}/` } });
    }
    return (await serveFile(path)) ?? noSuchRoute();
  });
}

function noSuchRoute(): never {
  throw new HttpProblem("NOT_FOUND", "There is no such route. api/openapi.json lists them.");
}

/** Errors pass through, for the handler to answer and log. */
export function createRouter(options: HandlerOptions): (exchange: Exchange) => Promise<Response> {
  const app: App = new Hono({ getPath: (_, context) => context?.env?.path || "/" });
  mountHostHandlers(app, options);
  mountApi(app);
  mountPages(app, options);
  app.notFound(noSuchRoute).onError((error) => {
    throw error;
  });
  return async (exchange) => app.fetch(exchange.request, exchange);
}
