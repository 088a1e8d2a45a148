import { z } from "zod";
import { readTrace } from "../../../quality/trace/index.ts";
import type { Run } from "../../../runs/api.ts";
import { requirePerson } from "../admission.ts";
import { eventStream } from "../event-stream.ts";
import { withPeople } from "../people.ts";
import { accepted, found } from "../problem.ts";
import * as replies from "../replies.ts";
import {
  label,
  pageOf,
  paging,
  type Route,
  type RouteInput,
  route,
  storedId,
  untilLeft,
  waitMs,
  why,
} from "../route.ts";
import { idempotencyHeader, idempotencyKeyOf, userMessage } from "./turns.ts";

async function visibleRun({ visitor, id }: RouteInput): Promise<Run> {
  return found(storedId.safeParse(id).success ? await visitor.actor.getRun(id) : undefined, "run");
}

export const runRoutes: Route[] = [
  route(
    {
      name: "listAgents",
      method: "GET",
      path: "/api/agents",
      summary: "The agents and workflows that you may run.",
      reply: replies.runnables,
    },
    async ({ visitor }) => {
      const all = await visitor.actor.runnables();
      return {
        agents: all.filter(({ kind }) => kind === "agent"),
        workflows: all.filter(({ kind }) => kind === "workflow"),
      };
    },
  ),
  route(
    {
      name: "createRun",
      method: "POST",
      path: "/api/runs",
      summary: "Run an agent or workflow until it ends or waits. With Accept: text/event-stream, stream its events.",
      headers: idempotencyHeader,
      body: z.strictObject({
        name: label,
        conversation: label.optional(),
        ...userMessage,
        input: z.unknown().optional().describe("A workflow's input."),
        id: label.optional().describe("The same as Idempotency-Key."),
        follow: z.boolean().optional().describe("Stream on through waits, to the end of the run."),
      }),
      reply: replies.run,
      produces: "text/event-stream",
    },
    async (input) => {
      const { visitor, request } = input;
      const { name, follow, ...fields } = input.body;
      const start = { ...fields, id: fields.id ?? idempotencyKeyOf(request) };
      if (request.headers.get("accept")?.includes("text/event-stream")) {
        return eventStream(input, (signal) => visitor.actor.stream(name, { ...start, follow, signal }));
      }
      return visitor.actor.run(name, start);
    },
  ),
  route(
    {
      name: "listRuns",
      method: "GET",
      path: "/api/runs",
      summary: "Your runs, or an operator's tenant's, newest first.",
      query: z.strictObject({
        status: z.enum(["running", "waiting", "completed", "stopped", "failed"]).optional(),
        kind: z.enum(["agent", "workflow"]).optional(),
        name: label.optional(),
        conversation: label.optional(),
        ...paging,
      }),
      reply: replies.runs,
    },
    async ({ visitor, query }) =>
      pageOf(await visitor.actor.runs({ ...query, limit: query.limit + 1 }), query.limit, ({ runId }) => runId),
  ),
  route(
    {
      name: "getRun",
      method: "GET",
      path: "/api/runs/:id",
      summary: "A run, with its steps and what it waits for.",
      query: z.strictObject({ waitMs }),
      reply: replies.run,
    },
    async (input) => {
      const run = await visibleRun(input);
      const timeoutMs = input.query.waitMs;
      return timeoutMs === 0
        ? run
        : untilLeft(input, (signal) => input.visitor.actor.waitForRun(run.runId, { timeoutMs, signal }));
    },
  ),
  route(
    {
      name: "streamRun",
      method: "GET",
      path: "/api/runs/:id/events",
      summary: "A run's events, from its start or from a cursor.",
      headers: { "Last-Event-ID": "The same as after." },
      query: z.strictObject({ after: storedId.optional(), follow: z.stringbool().default(false) }),
      produces: "text/event-stream",
    },
    async (input) => {
      const { runId } = await visibleRun(input);
      const after = input.request.headers.get("last-event-id") ?? input.query.after;
      return eventStream(input, (signal) =>
        input.visitor.actor.runEvents(runId, { after, follow: input.query.follow, signal }),
      );
    },
  ),
  route(
    {
      name: "sendRunEvent",
      method: "POST",
      path: "/api/runs/:id/events",
      summary: "Give a workflow an event that a step waits for.",
      body: z.strictObject({ name: label, payload: z.unknown().optional(), id: label.optional() }),
      reply: replies.acceptance,
    },
    async (input) => accepted(await input.visitor.actor.sendEvent(await runToChange(input), input.body)),
  ),
  route(
    {
      name: "cancelRun",
      method: "POST",
      path: "/api/runs/:id/cancel",
      summary: "Stop a run and withdraw its held calls. A workflow then compensates.",
      body: why,
      reply: replies.acceptance,
    },
    async (input) => accepted(await input.visitor.actor.cancelRun(await runToChange(input), input.body)),
  ),
  route(
    {
      name: "traceRun",
      method: "GET",
      path: "/api/runs/:id/trace",
      summary: "The trace of a run.",
      reply: replies.trace,
    },
    async (input) => {
      const audience = input.visitor.operates ? "operator" : "owner";
      const { kernel } = input.service;
      const trace = await readTrace(kernel.store, (await visibleRun(input)).runId, { audience });
      return withPeople(kernel, input.visitor, found(trace, "run"));
    },
  ),
];

/** An operator's agent may read the tenant's runs, but only the operator may interfere with them. */
async function runToChange(input: RouteInput): Promise<string> {
  const run = await visibleRun(input);
  if (!input.visitor.owns(run)) requirePerson(input.visitor);
  return run.runId;
}
