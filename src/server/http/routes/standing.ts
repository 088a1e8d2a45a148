import { z } from "zod";
import { currentId } from "../../auth/persons.ts";
import { wordingOfTool } from "../call-detail.ts";
import { peopleAmong, principalsOf } from "../people.ts";
import { accepted, found } from "../problem.ts";
import * as replies from "../replies.ts";
import { instant, label, type Route, type RouteInput, route } from "../route.ts";
import type { Listed } from "../wire.ts";

/** A budget's key is often a person's id. */
const mostNamedUses = 50;

/** What is someone else's gets the same answer as what does not exist. */
function listed(items: readonly { id: string }[], id: string, what: string): string {
  return found(
    items.find((item) => item.id === id),
    what,
  ).id;
}

async function withPeople<Item>(
  { service, visitor }: RouteInput,
  items: Item[],
  idsIn: (item: Item) => (string | undefined)[],
): Promise<Listed<Item>> {
  return { items, people: await peopleAmong(principalsOf(service.kernel), visitor, items.flatMap(idsIn)) };
}

/** What stands apart from any one call: grants, cover, pauses and budgets. */
export const standingRoutes: Route[] = [
  route(
    {
      name: "listGrants",
      method: "GET",
      path: "/api/grants",
      summary: "The grants in force, newest first: your own, or for an operator the tenant's.",
      reply: replies.grants,
    },
    async (input) => {
      const grants = await input.visitor.actor.grants();
      const worded = grants.map((grant) => ({ ...grant, wording: wordingOfTool(input.service.kernel, grant.tool) }));
      return withPeople(input, worded, (grant) => [grant.principal]);
    },
  ),
  route(
    {
      name: "revokeGrant",
      method: "POST",
      path: "/api/grants/:id/revoke",
      summary: "End a grant, so that its requester is asked again.",
      decides: true,
      reply: replies.acceptance,
    },
    async ({ visitor: { actor }, id }) => accepted(await actor.revokeGrant(listed(await actor.grants(), id, "grant"))),
  ),
  route(
    {
      name: "listCovers",
      method: "GET",
      path: "/api/covers",
      summary: "The covers for you and by you that have not ended, or for an operator the tenant's.",
      reply: replies.covers,
    },
    async (input) => withPeople(input, await input.visitor.actor.covers(), (cover) => [cover.for, cover.by]),
  ),
  route(
    {
      name: "arrangeCover",
      method: "POST",
      path: "/api/covers",
      summary: "Let someone sign in your place for a time.",
      decides: true,
      body: z.strictObject({
        by: label.describe("Who stands in."),
        for: label.optional().describe("Who is away. Only an operator may name someone else."),
        from: instant.optional(),
        until: instant,
      }),
      reply: replies.cover,
    },
    async ({ visitor, body }) => accepted(await visitor.actor.cover(body)),
  ),
  route(
    {
      name: "endCover",
      method: "POST",
      path: "/api/covers/:id/end",
      summary: "End a cover now. What was signed under it still counts.",
      decides: true,
      reply: replies.acceptance,
    },
    async ({ visitor: { actor }, id }) => accepted(await actor.endCover(listed(await actor.covers(), id, "cover"))),
  ),
  route(
    {
      name: "listPauses",
      method: "GET",
      path: "/api/pauses",
      summary: "The pauses that may stop your calls, or for an operator the tenant's.",
      reply: replies.pauses,
    },
    async (input) => withPeople(input, await input.visitor.actor.pauses(), (pause) => [pause.by, pause.principal]),
  ),
  route(
    {
      name: "pause",
      method: "POST",
      path: "/api/pauses",
      summary: "Stop your tenant's calls that match all that is named, or with nothing named all its changes.",
      access: "operator",
      decides: true,
      body: z
        .strictObject({ tool: label, source: label, principal: label, client: label, reason: z.string().max(2000) })
        .partial(),
      reply: replies.pause,
    },
    async ({ service, visitor, body }) => {
      // Calls carry one id for a person whom tokens call by several names.
      const principal = body.principal && (await currentId(service.kernel.store, body.principal));
      return visitor.actor.pause({ ...body, principal });
    },
  ),
  route(
    {
      name: "resume",
      method: "POST",
      path: "/api/pauses/:id/resume",
      summary: "End a pause. The calls that waited behind it then run.",
      access: "operator",
      decides: true,
      reply: replies.acceptance,
    },
    async ({ visitor: { actor, administers, principal }, service, id }) => {
      // A pause from the command line stops every tenant, so ending it concerns the whole server.
      const decider = administers ? service.options.runtime.operator(principal.id) : actor;
      return accepted(await decider.resume(listed(await actor.pauses(), id, "pause")));
    },
  ),
  route(
    {
      name: "listBudgets",
      method: "GET",
      path: "/api/budgets",
      summary: "Each budget, with your own use of it, or for an operator the tenant's.",
      reply: replies.budgets,
    },
    async (input) =>
      withPeople(input, await input.visitor.actor.budgets(), ({ uses }) =>
        uses.slice(0, mostNamedUses).map(({ key }) => key),
      ),
  ),
];
