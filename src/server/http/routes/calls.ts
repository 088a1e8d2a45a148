import { z } from "zod";
import type { CallView } from "../../../core/model/api.ts";
import { errorCodes } from "../../../core/model/errors.ts";
import { callIdOf } from "../../../core/model/ids.ts";
import { callStates } from "../../../core/model/states.ts";
import { readTrace } from "../../../quality/trace/index.ts";
import { requirePerson } from "../admission.ts";
import { describeCall } from "../call-detail.ts";
import { searchCalls } from "../call-search.ts";
import { callsAsCsv } from "../csv.ts";
import { peopleAmong, principalsOf, withPeople } from "../people.ts";
import { accepted, found } from "../problem.ts";
import * as replies from "../replies.ts";
import {
  instant,
  label,
  paging,
  type Route,
  type RouteInput,
  route,
  untilLeft,
  waitMs,
  why,
  withinMs,
} from "../route.ts";

const filters = z.strictObject({
  q: z
    .string()
    .trim()
    .max(512)
    .optional()
    .describe("An id, or words that begin words in the tool, people, conversation, arguments, preview or result."),
  tool: label.optional(),
  states: z
    .string()
    .transform((list) => list.split(","))
    .pipe(z.array(z.enum(callStates)))
    .optional()
    .describe(`Comma-separated: ${callStates.join(", ")}.`),
  code: z.enum(errorCodes).optional(),
  from: instant.optional(),
  before: instant.optional(),
  withinMs: withinMs.optional(),
});

const grounds = {
  ...why.shape,
  attempts: z
    .int()
    .min(0)
    .optional()
    .describe("How many attempts you saw. If the call has been sent again since, nothing is decided."),
};
const output = z.unknown().optional().describe("The result that the target gave.");
const resolution = z.discriminatedUnion("action", [
  z.strictObject({ action: z.literal(["applied", "compensate"]), output, ...grounds }),
  z.strictObject({ action: z.literal(["absent", "resend", "dismiss"]), ...grounds }),
]);

/** The call in the path, if it is the visitor's, in the tenant that they operate, or theirs to decide. */
export async function visibleCall({ visitor, id }: RouteInput, what = "call"): Promise<CallView> {
  return found(callIdOf(id) ? await visitor.actor.inspect(id) : undefined, what);
}

async function ownCall(input: RouteInput): Promise<CallView> {
  const call = await visibleCall(input);
  return found(input.visitor.owns(call) ? call : undefined, "call");
}

export const callRoutes: Route[] = [
  route(
    {
      name: "listCalls",
      method: "GET",
      path: "/api/calls",
      summary:
        "Your calls, or an operator's tenant's, newest first. A search may give a short page that has nextCursor.",
      query: filters.extend(paging),
      reply: replies.calls,
    },
    async ({ visitor, query, service: { kernel } }) => {
      const page = await searchCalls(kernel, visitor.actor, query);
      const requesters = page.items.map(({ principal }) => principal);
      return { ...page, people: await peopleAmong(principalsOf(kernel), visitor, requesters) };
    },
  ),
  route(
    {
      name: "exportCalls",
      method: "GET",
      path: "/api/calls.csv",
      summary: "The same list as CSV, up to 100,000 rows.",
      query: filters,
      produces: "text/csv",
    },
    ({ visitor, query, service }) =>
      new Response(
        callsAsCsv(
          (cursor) => searchCalls(service.kernel, visitor.actor, { ...query, cursor, limit: 500 }),
          service.log,
        ),
        {
          headers: {
            "content-type": "text/csv; charset=utf-8",
            "content-disposition": 'attachment; filename="calls.csv"',
          },
        },
      ),
  ),
  route(
    { name: "getCall", method: "GET", path: "/api/calls/:id", summary: "A stored call.", reply: replies.call },
    async (input) => describeCall(input.service.kernel, input.visitor, await visibleCall(input)),
  ),
  route(
    {
      name: "getOutcome",
      method: "GET",
      path: "/api/calls/:id/outcome",
      summary: "The final outcome of your call, or the current one when waitMs is up.",
      query: z.strictObject({ waitMs }),
      reply: replies.outcome,
    },
    async (input) => {
      const { id } = await ownCall(input);
      return untilLeft(input, (signal) => input.visitor.actor.wait(id, { timeoutMs: input.query.waitMs, signal }));
    },
  ),
  route(
    {
      name: "traceCall",
      method: "GET",
      path: "/api/calls/:id/trace",
      summary: "The trace of a call's turn.",
      reply: replies.trace,
    },
    async (input) => {
      // An approver sees the call that they decide, but not the rest of the requester's turn.
      const { operates } = input.visitor;
      const { id } = await (operates ? visibleCall(input) : ownCall(input));
      const { kernel } = input.service;
      const trace = await readTrace(kernel.store, id, { audience: operates ? "operator" : "owner" });
      return withPeople(kernel, input.visitor, found(trace, "call"));
    },
  ),
  route(
    {
      name: "traceConversation",
      method: "GET",
      path: "/api/conversations/:id/trace",
      summary: "Your conversation, turn by turn.",
      reply: replies.trace,
    },
    async ({ service, visitor: { principal }, id }) => {
      const subject = { principal: principal.id, tenant: principal.tenant, conversation: id };
      return found(await readTrace(service.kernel.store, subject), "conversation");
    },
  ),
  route(
    {
      name: "cancelCall",
      method: "POST",
      path: "/api/calls/:id/cancel",
      summary: "Withdraw a call that has not been sent.",
      body: why,
      reply: replies.acceptance,
    },
    async (input) => {
      const call = await visibleCall(input);
      if (!input.visitor.owns(call)) requirePerson(input.visitor);
      return accepted(await input.visitor.actor.cancel(call.id, input.body));
    },
  ),
  route(
    {
      name: "undoCall",
      method: "POST",
      path: "/api/calls/:id/undo",
      summary: "Propose the call that compensates your change. Safe to repeat.",
      reply: replies.outcome,
    },
    async (input) => input.visitor.actor.undo((await ownCall(input)).id),
  ),
  route(
    {
      name: "resolveCall",
      method: "POST",
      path: "/api/calls/:id/resolve",
      summary: "Settle an unknown outcome or a failed compensation.",
      access: "operator",
      decides: true,
      body: resolution,
      reply: replies.acceptance,
    },
    async (input) => accepted(await input.visitor.actor.resolve((await visibleCall(input)).id, input.body)),
  ),
];
