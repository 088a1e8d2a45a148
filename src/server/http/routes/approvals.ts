import { z } from "zod";
import { ownerOf } from "../../../core/model/principal.ts";
import { amountsOf, batchesOf, isFlagged } from "../../../reporting/batches.ts";
import { approvalDescriber } from "../approval-detail.ts";
import { peopleAmong, principalsOf } from "../people.ts";
import { accepted, found } from "../problem.ts";
import * as replies from "../replies.ts";
import { label, pageOf, paging, type Route, type RouteInput, route, storedId, why } from "../route.ts";
import { visibleCall } from "./calls.ts";

const digest = label.describe(
  "The digest of the approval as it was shown. If anything has changed since, nothing is decided.",
);

const mostInBatch = 200;

const remember = z
  .strictObject({
    forMs: z.int().positive().describe("Default: one hour. At most 30 days."),
    same: z.array(label).max(100).describe("The arguments that must be what they are in this call."),
    under: z.record(label, z.string().min(1).max(4096)).describe("For arguments that are paths, the folder of each."),
    times: z.int().positive().describe("How many more calls it covers."),
  })
  .partial()
  .describe("For the requester of an approval that has `remember`: do not ask again.");

async function approvalId(input: RouteInput): Promise<string> {
  return found((await visibleCall(input, "approval")).approval, "approval").id;
}

export const approvalRoutes: Route[] = [
  route(
    {
      name: "listApprovals",
      method: "GET",
      path: "/api/approvals",
      summary: "The approvals that you may decide, or your own held calls, oldest first.",
      query: z.strictObject({ view: z.enum(["decide", "requested"]).default("decide"), ...paging }),
      reply: replies.approvals,
    },
    async ({ service: { kernel }, visitor, query: { view, cursor, limit } }) => {
      const page = { cursor, limit: limit + 1 };
      const ids =
        view === "decide"
          ? (await visitor.actor.approvals(page)).map(({ id, callId }) => ({ cursor: id, callId }))
          : (await kernel.store.findCalls({ owner: ownerOf(visitor.principal), states: ["held"], ...page })).map(
              ({ id }) => ({ cursor: id, callId: id }),
            );
      const { items, nextCursor } = pageOf(ids, limit, (item) => item.cursor);
      const describe = approvalDescriber(kernel, visitor);
      const details = await Promise.all(items.map(({ callId }) => describe(callId)));
      return { items: details.filter((detail) => detail !== undefined), nextCursor };
    },
  ),
  route(
    {
      name: "getApproval",
      method: "GET",
      path: "/api/approvals/:id",
      summary: "An approval, also after it was decided.",
      reply: replies.approval,
    },
    async ({ service, visitor, id }) => found(await approvalDescriber(service.kernel, visitor)(id), "approval"),
  ),
  route(
    {
      name: "approve",
      method: "POST",
      path: "/api/approvals/:id/approve",
      summary: "Sign an approval. The call runs once it has every signature.",
      decides: true,
      body: z.strictObject({ digest, remember: remember.optional() }),
      reply: replies.signature,
    },
    async (input) => accepted(await input.visitor.actor.approve(await approvalId(input), input.body)),
  ),
  route(
    {
      name: "listBatches",
      method: "GET",
      path: "/api/approvals/batches",
      summary: `The oldest ${mostInBatch} approvals that you may decide, with like ones together and their totals.`,
      reply: replies.batches,
    },
    async ({ service, visitor }) => {
      const approvals = await visitor.actor.approvals({ limit: mostInBatch + 1 });
      const listed = approvals
        .slice(0, mostInBatch)
        .map((each) => ({ ...each, isFlagged: isFlagged(each), amounts: amountsOf(each) }));
      const requesters = listed.map(({ requester }) => requester);
      const people = await peopleAmong(principalsOf(service.kernel), visitor, requesters);
      return { items: batchesOf(listed), people, hasMore: approvals.length > mostInBatch };
    },
  ),
  route(
    {
      name: "approveAll",
      method: "POST",
      path: "/api/approvals/approve",
      summary: "Sign several approvals, each by its own digest. There is one decision for each, in order.",
      decides: true,
      body: z.strictObject({ approvals: z.array(z.strictObject({ id: storedId, digest })).max(mostInBatch) }),
      reply: replies.decisions,
    },
    async ({ visitor, body }) => ({ decisions: await visitor.actor.approveAll(body.approvals) }),
  ),
  route(
    {
      name: "reject",
      method: "POST",
      path: "/api/approvals/:id/reject",
      summary: "Refuse a held call.",
      decides: true,
      body: why,
      reply: replies.acceptance,
    },
    async (input) => accepted(await input.visitor.actor.reject(await approvalId(input), input.body)),
  ),
  route(
    {
      name: "edit",
      method: "POST",
      path: "/api/approvals/:id/edit",
      summary: "Replace a held call with a new proposal, which passes every check again.",
      decides: true,
      body: z.strictObject({ arguments: z.union([z.looseObject({}), z.string()]), digest }),
      reply: replies.edit,
    },
    async (input) => accepted(await input.visitor.actor.edit(await approvalId(input), input.body)),
  ),
];
