import { randomUUID } from "node:crypto";
import { setMaxListeners } from "node:events";
import { isDeepStrictEqual } from "node:util";
import type { Kernel } from "../../core/kernel.ts";
import { DefinitionError } from "../../core/model/errors.ts";
import { say } from "../../core/model/text/phrase.ts";
import { labelInBackground } from "../../reporting/labelling.ts";
import { kernelOf } from "../../runtime/internals.ts";
import { ProviderSignIn } from "../auth/provider-sign-in.ts";
import { Sessions } from "../auth/sessions.ts";
import { authSettings } from "../auth/settings.ts";
import { sweepEndedKeys } from "../auth/stored-keys.ts";
import { issueSignInLink, sweepTickets } from "../auth/tickets.ts";
import { Visitors } from "../auth/visitors.ts";
import { ChangeFeed } from "./change-feed.ts";
import { causeOf, silentLog } from "./log.ts";
import { createMetrics } from "./metrics.ts";
import type { Handler, HandlerOptions, Log } from "./options.ts";
import { HttpProblem, problemOf, problemResponse } from "./problem.ts";
import { createQuotas } from "./quotas.ts";
import { rosterOf } from "./roster.ts";
import { createRouter } from "./router.ts";
import { probes } from "./routes/probes.ts";
import { challengeFor } from "./routes/resource-metadata.ts";
import type { Exchange, Service } from "./service.ts";
import { handlerSettings, parseSettings } from "./settings.ts";
import { Site } from "./site.ts";

const services = new WeakMap<Handler, Service>();

export function serviceOf(handler: Handler): Service {
  const service = services.get(handler);
  if (!service) throw new TypeError("Expected what createHandler() returned.");
  return service;
}

/** The parts that come from the settings, and so are made again at a reload. */
function settledParts(
  options: HandlerOptions,
  before?: Service,
): Omit<Service, "feed" | "metrics" | "log" | "draining"> {
  const { runtime, directory, authenticate, publicUrl, allowedHosts, allowedOrigins, proxies, homeTenant, limits } =
    options;
  const rules = parseSettings("server", handlerSettings, {
    publicUrl,
    allowedHosts,
    allowedOrigins,
    proxies,
    homeTenant,
    limits,
  });
  const localOnly = options.anonymous !== undefined || options.switchBetween !== undefined;
  const site = new Site(rules, options.basePath ?? "", authenticate !== undefined && !localOnly);
  if (localOnly && site.exposed) {
    throw new DefinitionError(
      "publicUrl or allowedHosts names a host beyond loopback, which needs authentication. Configure API keys or an issuer.",
    );
  }
  const kernel = kernelOf(runtime);
  const auth = directory?.rules ?? authSettings.parse({});
  const sessions = new Sessions(kernel, site, auth);
  return {
    options,
    limits: rules.limits,
    kernel,
    site,
    sessions,
    visitors: new Visitors(options, kernel, sessions),
    providers: auth.issuers.flatMap((issuer) =>
      directory && issuer.signIn ? new ProviderSignIn(kernel, directory, issuer, issuer.signIn) : [],
    ),
    quotas: before && isDeepStrictEqual(before.limits, rules.limits) ? before.quotas : createQuotas(rules.limits),
  };
}

/** Checks other settings for a running handler, and returns the step that puts them in force. */
export function prepareSettings(handler: Handler, options: HandlerOptions): () => void {
  const service = serviceOf(handler);
  const parts = settledParts(options, service);
  return () => void Object.assign(service, parts);
}

/** A request's line names no call, so each change that a client proposes gets one of its own. Returns how to stop. */
function logChanges(kernel: Kernel, log: Log): () => void {
  return kernel.afterCommit(({ id, tool, effect, principal, delegate, client }, before) => {
    if (before || client === undefined || effect === undefined || effect === "read") return;
    log.info({ callId: id, tool, principal, delegate, client }, "a change was proposed");
  });
}

/** The HTTP API and the console as one fetch handler. Mount it in your own server, or give it to `listen`. */
export function createHandler(options: HandlerOptions): Handler {
  const draining = new AbortController();
  setMaxListeners(0, draining.signal);
  const parts = settledParts(options);
  const { kernel } = parts;
  const { log = silentLog } = options;
  const metrics = createMetrics(kernel, draining.signal);
  const service: Service = { ...parts, feed: new ChangeFeed(kernel), metrics, log, draining: draining.signal };
  draining.signal.addEventListener("abort", logChanges(kernel, log));
  kernel.setRoster(() => rosterOf(options.directory));
  sweepTickets(kernel);
  labelInBackground(kernel);
  sweepEndedKeys(options.runtime);
  const dispatch = createRouter(options);
  const inProgress = new Set<Promise<Response>>();

  async function answer(exchange: Exchange): Promise<Response> {
    const { request, url, path } = exchange;
    if (!probes.includes(path)) {
      service.site.check(request, url);
      if (draining.signal.aborted) {
        throw new HttpProblem("UNAVAILABLE", say("shutting_down"), { retryAfterMs: 1000 });
      }
    }
    if (request.method === "OPTIONS") return new Response(null, { status: 204 });
    return dispatch(exchange);
  }

  async function serve(request: Request, address: string | undefined): Promise<Response> {
    const startedAt = performance.now();
    const { site } = service;
    const url = new URL(request.url);
    const mounted = `${url.pathname}/`.startsWith(`${site.basePath}/`);
    const path = mounted ? url.pathname.slice(site.basePath.length) : `/outside${url.pathname}`;
    const exchange: Exchange = { service, request, url, path, address, route: "other" };
    let problem: HttpProblem | undefined;
    const response = await answer(exchange).catch((error) => {
      problem = problemOf(error);
      return problemResponse(problem);
    });

    const { headers, status } = response;
    const requestId = randomUUID();
    site.protect(request, headers);
    headers.set("x-request-id", requestId);
    if (status === 401) headers.set("www-authenticate", challengeFor(exchange));

    const ms = Math.round((performance.now() - startedAt) * 10) / 10;
    const { route, principal, onBehalfOf, client } = exchange;
    metrics.request(route, status, ms);
    // The route's pattern is logged, never the address, which may hold a sign-in token or searched text.
    const entry = {
      requestId,
      method: request.method,
      route,
      status,
      ms,
      principal,
      onBehalfOf,
      client,
      code: problem?.details.code,
    };
    if (problem?.cause) log.error({ ...entry, cause: causeOf(problem.cause) }, "request failed");
    else if (!probes.includes(path)) log.info(entry, "request");
    return response;
  }

  const handler: Handler = {
    fetch(request, connection) {
      const response = serve(request, service.site.clientOf(request) ?? connection?.address).finally(() =>
        inProgress.delete(response),
      );
      inProgress.add(response);
      return response;
    },
    async signInLink(principal, { url = service.site.publicUrl, next } = {}) {
      if (!url) throw new DefinitionError("signInLink needs the console's address. Give `url`, or set publicUrl.");
      if (!(await kernel.principal(principal))) throw new DefinitionError(`There is no principal "${principal}".`);
      return issueSignInLink(kernel.store, { url, principal, next, now: kernel.clock.now() });
    },
    async close() {
      draining.abort();
      await Promise.allSettled(inProgress);
    },
  };
  services.set(handler, service);
  return handler;
}
