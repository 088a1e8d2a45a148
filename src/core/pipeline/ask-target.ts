import { findPrincipal } from "../access/identity.ts";
import { loadTarget } from "../checks/authorise.ts";
import type { Call } from "../model/call.ts";
import { isRecord } from "../model/json.ts";
import type { PreparedResult } from "../results/prepare.ts";
import { describeCause } from "../results/redact.ts";
import { restoreCandidate } from "../tools/candidate.ts";
import { asRefusal } from "../tools/guard.ts";
import type { RegisteredTool } from "../tools/registry.ts";
import { contextOf, credentialsFor, invoke } from "./dispatch.ts";
import { reportedResultOf, secretsOf } from "./results.ts";
import type { PipelineServices } from "./services.ts";

/** `why` is for operators only. */
export type Answer =
  { status: "applied"; result: PreparedResult } | { status: "absent" } | { status: "unsure"; why?: string };

/** Puts a call to its tool's `reconcile`. Whatever goes wrong, the answer is "unsure". */
export async function askTarget(services: PipelineServices, call: Call, tool: RegisteredTool): Promise<Answer> {
  const { definition } = tool;
  const { reconcile } = definition;
  if (!reconcile) return { status: "unsure", why: "the tool has no reconcile" };
  try {
    // Asking changes nothing, so it goes on after the requester has left.
    const found = await findPrincipal(services, call.principal);
    const principal =
      found && (found.tenant ?? "") === call.tenant ? found : { id: call.principal, tenant: call.tenant || undefined };
    const candidate = await restoreCandidate(services, call, tool, principal);
    const credentials = await credentialsFor(services, call, candidate);
    const target = call.state === "checking" ? await loadTarget(services, candidate) : call.target;
    const dispatchedAt = call.attempts.at(-1)?.startedAt ?? call.createdAt;
    const reply = await invoke(services, definition, (signal) =>
      reconcile({
        ...contextOf(call, { candidate, target, credentials }, signal),
        dispatchedAt,
        ageMs: Math.max(0, services.clock.now() - dispatchedAt),
      }),
    );
    if (reply.end !== "succeeded") {
      const cause = "cause" in reply ? reply.cause : "refusal" in reply ? reply.refusal : undefined;
      const why = cause === undefined ? "reconcile did not answer" : describeCause(cause, secretsOf(credentials));
      return { status: "unsure", why };
    }
    const { status, output } = isRecord(reply.value) ? reply.value : ({} as Record<string, unknown>);
    if (status === "applied") return { status, result: await reportedResultOf(services, call, output, credentials) };
    if (status === "absent" || status === "unsure") return { status };
    return { status: "unsure", why: 'reconcile must return { status: "applied" | "absent" | "unsure" }' };
  } catch (error) {
    return { status: "unsure", why: describeCause(asRefusal(error)) };
  }
}
