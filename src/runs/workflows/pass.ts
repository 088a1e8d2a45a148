import { DefinitionError, isRefusal } from "../../core/model/errors.ts";
import { fileOfAttachment } from "../../core/model/file.ts";
import type { Principal } from "../../core/model/principal.ts";
import { say } from "../../core/model/text/phrase.ts";
import { toJson } from "../../core/results/normalise.ts";
import { describeCause } from "../../core/results/redact.ts";
import type { Lease, Verdict } from "../lease.ts";
import { type LogBodies, type LogEntry, readLog } from "../log.ts";
import type { Ending } from "../record.ts";
import { storable } from "../values.ts";
import { defaultWorkflowLimits, StepError, type Workflow } from "./definition.ts";
import { RunFiles } from "./files.ts";
import { Originals } from "./originals.ts";
import { misused, Replay } from "./replay.ts";
import { createSteps } from "./steps.ts";
import { unwind } from "./unwind.ts";

/** One pass over a run of a workflow. */
export async function passOverWorkflow(
  lease: Lease,
  workflow: Workflow,
  principal: Principal,
  emptyLog: boolean,
): Promise<Verdict> {
  const { kernel } = lease;
  if (lease.halt === "cancelled") return unwind(lease, lease.cancellation());
  const log = emptyLog ? [] : await readLog(kernel, lease.body.log);
  const begun = begin(lease, log, workflow, principal);
  if (!begun) {
    const message = "The run's history has been deleted, so it cannot go on.";
    return unwind(lease, { status: "failed", reason: "error", error: { code: "INTERNAL", message } });
  }

  const files = await RunFiles.of(kernel, log);
  const originals = new Originals(kernel, lease.id, log);
  const replay = new Replay(lease, log, { ...defaultWorkflowLimits, ...workflow.limits }, originals);
  const step = createSteps({ lease, replay, log, begun, principal, files, originals });
  const { input, principal: requester, prompt, version } = structuredClone(begun);
  const runCode = async (): Promise<Ending> => {
    const attachments = begun.attachments?.map(fileOfAttachment) ?? [];
    const result = await workflow.run({
      input,
      step,
      principal: requester,
      prompt,
      attachments,
      runId: lease.id,
      version,
    });
    const output = storable("The workflow's result", result, kernel.limits.storedResultBytes);
    return { status: "completed", reason: "finished", output };
  };
  runCode()
    .catch((cause) => failure(lease, cause))
    .then((ending) => replay.codeEnded(ending));

  const verdict = await replay.run();
  if ("waitingFor" in verdict) return verdict;
  const isClean = verdict.status === "completed" && replay.isTidy && lease.body.callId === undefined;
  return isClean ? verdict : unwind(lease, verdict);
}

function begin(
  lease: Lease,
  log: readonly LogEntry[],
  { version = 1 }: Workflow,
  principal: Principal,
): LogBodies["begun"] | undefined {
  const { request } = lease.body;
  if (!request) return log.find((entry) => entry.kind === "begun")?.body;
  const begun = { ...request, principal: toJson(principal) as unknown as Principal, version };
  lease.append(lease.body.log, "begun", begun, "begun");
  lease.change({ request: undefined, logStart: 0 });
  return begun;
}

function failure({ kernel }: Lease, cause: unknown): Ending {
  if (cause instanceof StepError) {
    const { code, message, phrase, step } = cause;
    return { status: "failed", reason: "step_failed", error: { code, message, phrase, step } };
  }
  if (isRefusal(cause))
    return { status: "failed", reason: "error", error: { code: cause.code, message: cause.message } };
  kernel.report(cause);
  if (cause instanceof DefinitionError) return misused(cause.message);
  const error = { code: "INTERNAL", ...say("workflow_failed"), detail: describeCause(cause) } as const;
  return { status: "failed", reason: "error", error };
}
