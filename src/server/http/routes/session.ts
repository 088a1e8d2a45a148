import { z } from "zod";
import type { Visitor } from "../../auth/visitors.ts";
import { admit } from "../admission.ts";
import { personOf } from "../people.ts";
import { HttpProblem } from "../problem.ts";
import * as replies from "../replies.ts";
import { label, publicRoute, type Route, route } from "../route.ts";
import type { Service } from "../service.ts";
import type { Session } from "../wire.ts";

function maySwitch({ options }: Service, visitor: Visitor): boolean {
  return visitor.csrfToken !== undefined && (options.switchBetween?.includes(visitor.caller.principal) ?? false);
}

async function sessionOf(service: Service, visitor: Visitor | undefined): Promise<Session> {
  const { providers, options, kernel } = service;
  const open = {
    providers: providers.map(({ label }, index) => ({ label, url: `auth/login?provider=${index}` })),
    extra: options.extra !== undefined,
    isDemo: options.switchBetween && true,
  };
  if (!visitor || visitor.anonymous) return { ...open, user: null };

  const { principal, caller, csrfToken } = visitor;
  const others = maySwitch(service, visitor) ? options.switchBetween : undefined;
  const people = others && (await Promise.all(others.map((id) => kernel.principal(id))));
  return {
    ...open,
    user: {
      ...personOf(principal),
      tenant: principal.tenant,
      roles: [...(principal.roles ?? [])],
      signedInAt: caller.signedInAt === undefined ? undefined : new Date(caller.signedInAt).toISOString(),
      can: {
        approve: caller.canApprove,
        operate: visitor.operates,
        administer: visitor.administers,
        signOut: csrfToken !== undefined,
      },
    },
    csrfToken,
    connections: await options.connections?.hasAny(principal),
    people: people?.flatMap((each) => (each ? { ...personOf(each), roles: [...(each.roles ?? [])] } : [])),
  };
}

export const sessionRoutes: Route[] = [
  publicRoute(
    {
      name: "getSession",
      method: "GET",
      path: "/api/session",
      summary: "Who is signed in, and the ways to sign in.",
      reply: replies.session,
    },
    async (exchange) => {
      const visitor = await admit(exchange).catch((error) => {
        if (error instanceof HttpProblem && error.details.code === "UNAUTHENTICATED") return undefined;
        throw error;
      });
      return sessionOf(exchange.service, visitor);
    },
  ),
  route(
    {
      name: "signOut",
      method: "POST",
      path: "/api/session/sign-out",
      summary: "End a console session.",
      reply: replies.acceptance,
    },
    async ({ service, request }) =>
      Response.json({ accepted: true }, { headers: { "set-cookie": await service.sessions.end(request) } }),
  ),
  route(
    {
      name: "switchPerson",
      method: "POST",
      path: "/api/session/switch",
      summary: "In a demonstration, become another of its people.",
      decides: true,
      body: z.strictObject({ principal: label }),
      reply: replies.session,
    },
    async ({ service, request, visitor, body: { principal } }) => {
      if (!maySwitch(service, visitor) || !service.options.switchBetween?.includes(principal)) {
        throw new HttpProblem("FORBIDDEN", "This server does not let you switch to that person.");
      }
      const who = { principal, signedInAt: service.kernel.clock.now() };
      const other = await service.visitors.admit({ caller: { ...who, canApprove: true } });
      const { cookie, csrfToken } = await service.sessions.open(request, who);
      return Response.json(await sessionOf(service, { ...other, csrfToken }), { headers: { "set-cookie": cookie } });
    },
  ),
];
