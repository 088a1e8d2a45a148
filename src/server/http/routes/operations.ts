import { z } from "zod";
import { auditStatus } from "../../../core/audit/status.ts";
import { verifyAudit } from "../../../core/audit/verify.ts";
import type { Kernel } from "../../../core/kernel.ts";
import type { CallView } from "../../../core/model/api.ts";
import { type Call, hasTargetsResult } from "../../../core/model/call.ts";
import type { Principal } from "../../../core/model/principal.ts";
import { resultFieldsReadByUndo } from "../../../core/tools/undo-reads.ts";
import { overviewOf } from "../../../reporting/overview.ts";
import { acceptDefinition, changedDefinitions } from "../../../sources/mcp/pins.ts";
import { describeCall } from "../call-detail.ts";
import { personOf, principalsOf } from "../people.ts";
import { HttpProblem } from "../problem.ts";
import * as replies from "../replies.ts";
import { instant, label, pageOf, paging, type Route, route, withinMs } from "../route.ts";
import type { Attention, AttentionItem, AuditVerdict, Overview } from "../wire.ts";

const dayMs = 86_400_000;
const timeZone = label.describe("The IANA zone whose hours and days the buckets follow. Default: UTC.");
/** Requests that come during a verification share its verdict. */
const verifications = new WeakMap<Kernel, Promise<AuditVerdict>>();

function actionsFor(kernel: Kernel, { tool, attention }: CallView): AttentionItem["actions"] {
  const undo = kernel.tools.get(tool)?.definition.undo ? (["compensate"] as const) : [];
  if (attention === "unknown") return ["applied", "absent", "resend", ...undo];
  return [...undo, "dismiss"];
}

async function resultFormFor(kernel: Kernel, call: Call, principal: Principal): Promise<AttentionItem["result"]> {
  const tool = kernel.tools.get(call.tool);
  if (!tool || hasTargetsResult(call)) return undefined;
  const context = { input: call.input ?? call.arguments, principal, client: call.client, target: call.target };
  return { schema: tool.outputSchema, undoReads: await resultFieldsReadByUndo(tool.definition, context) };
}

export const operationRoutes: Route[] = [
  route(
    {
      name: "listAttention",
      method: "GET",
      path: "/api/attention",
      summary: "Unknown outcomes, failed compensations and changed tool definitions.",
      access: "operator",
      query: z.strictObject(paging),
      reply: replies.attention,
    },
    async ({ service: { kernel }, visitor, query: { cursor, limit } }): Promise<Attention> => {
      const page = pageOf(
        await visitor.actor.calls({ needsAttention: true, cursor, limit: limit + 1 }),
        limit,
        ({ id }) => id,
      );
      const principalOf = principalsOf(kernel);
      const items = page.items.map(async (view) => {
        const [call] = await kernel.store.calls([view.id]);
        return {
          call: await describeCall(kernel, visitor, view, principalOf),
          requester: personOf(await principalOf(view.principal)),
          actions: actionsFor(kernel, view),
          result: call && (await resultFormFor(kernel, call, await principalOf(view.principal))),
        };
      });
      return {
        ...page,
        items: await Promise.all(items),
        definitions: visitor.administers && cursor === undefined ? await changedDefinitions(kernel.store) : [],
      };
    },
  ),
  route(
    {
      name: "acceptDefinition",
      method: "POST",
      path: "/api/definitions/accept",
      summary: "Put a tool back in service under its changed definition.",
      access: "administrator",
      decides: true,
      body: z.strictObject({ tool: label, digest: label }),
      reply: replies.acceptance,
    },
    async ({ service: { kernel }, visitor, body }) => {
      const answer = await acceptDefinition(kernel.store, {
        ...body,
        by: visitor.principal.id,
        at: kernel.clock.now(),
      });
      if (!answer.accepted) throw new HttpProblem(answer.reason === "stale" ? "CONFLICT" : "NOT_FOUND", answer);
      return answer;
    },
  ),
  route(
    {
      name: "getOverview",
      method: "GET",
      path: "/api/overview",
      summary: "Volume, outcomes, time to approve, latency and cost in your tenant. By default, for the last 24 hours.",
      access: "operator",
      query: z.strictObject({ from: instant, before: instant, withinMs, tool: label, timeZone }).partial(),
      reply: replies.overview,
    },
    ({ service: { kernel }, visitor, query }): Promise<Overview> => {
      const { tool, timeZone, withinMs = dayMs } = query;
      const before = query.before?.getTime() ?? kernel.clock.now() + 1;
      const period = { from: query.from?.getTime() ?? before - withinMs, before, timeZone };
      return overviewOf(kernel, { ...period, tenant: visitor.principal.tenant ?? "", tool }).catch((error) => {
        throw error instanceof RangeError ? new HttpProblem("INVALID_ARGUMENT", error.message) : error;
      });
    },
  ),
  route(
    {
      name: "getAudit",
      method: "GET",
      path: "/api/audit",
      summary: "How much of the audit chain is sealed.",
      access: "administrator",
      reply: replies.auditStatus,
    },
    ({ service }) => auditStatus(service.kernel.store),
  ),
  route(
    {
      name: "verifyAudit",
      method: "POST",
      path: "/api/audit/verify",
      summary: "Verify the audit chain. It reads the whole ledger.",
      access: "administrator",
      reply: replies.auditVerdict,
    },
    ({ service: { kernel } }) => {
      const verdict =
        verifications.get(kernel) ??
        verifyAudit(kernel.store, kernel.secrets()).finally(() => verifications.delete(kernel));
      verifications.set(kernel, verdict);
      return verdict;
    },
  ),
];
