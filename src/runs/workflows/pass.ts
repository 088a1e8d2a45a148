import { DefinitionError, isRefusal } from "../../core/model/errors.ts";
import { fileOfAttachment } from "../../core/model/file.ts";
import type { Principal } from "../../core/model/principal.ts";
import { say } from "../../core/model/text/phrase.ts";
import { toJson } from "../../core/results/normalise.ts";
import { describeCause } from "../../core/results/redact.ts";
import type { Lease, Verdict } from "../lease.ts";
import { type LogBodies, type LogEntry, loggedError, readLog } from "../log.ts";
import { stageOpening, withoutTexts, withTexts } from "../opening.ts";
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
  const begun = await begin(lease, log, workflow, principal);
  if (!begun) {
    return unwind(lease, { status: "failed", reason: "error", error: { code: "INTERNAL", ...say("history_deleted") } });
  }

  const files = await RunFiles.of(kernel, log);
  const originals = new Originals(kernel, lease.id, log);
  const replay = new Replay(lease, log, { ...defaultWorkflowLimits, ...workflow.limits }, originals);
  const step = createSteps({ lease, replay, log, begun, principal, files, originals });
  const { input, principal: requester, prompt, untrusted = [], version } = structuredClone(begun);
  const runCode = async (): Promise<Ending> => {
    const attachments = begun.attachments?.map(fileOfAttachment) ?? [];
    const result = await workflow.run({
      input,
      step,
      principal: requester,
      prompt,
      // The last ones only describe the files.
      untrusted: untrusted.slice(0, untrusted.length - attachments.length),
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

async function begin(
  lease: Lease,
  log: readonly LogEntry[],
  { version = 1 }: Workflow,
  principal: Principal,
): Promise<LogBodies["begun"] | undefined> {
  const { request } = lease.body;
  if (!request) {
    const logged = log.flatMap(({ kind, body }) => (kind === "begun" ? body : []));
    return (await withTexts(lease.kernel, lease.record, logged))[0];
  }
  const start = { principal: toJson(principal) as unknown as Principal, version };
  const { prompt, untrusted } = request;
  const opening = prompt || untrusted ? stageOpening(lease, { prompt, untrusted }) : undefined;
  const logged = opening ? withoutTexts(request, opening) : request;
  lease.append(lease.body.log, "begun", { ...logged, ...start }, { key: "begun" });
  lease.change({ request: undefined, logStart: 0 });
  return { ...request, ...start, opening };
}

function failure({ kernel }: Lease, cause: unknown): Ending {
  if (cause instanceof StepError) {
    const { code, message, phrase, step } = cause;
    return { status: "failed", reason: "step_failed", error: { code, message, phrase, step } };
  }
  if (isRefusal(cause)) return { status: "failed", reason: "error", error: loggedError(cause) };
  kernel.report(cause);
  if (cause instanceof DefinitionError) return misused(cause.message);
  const error = { code: "INTERNAL", ...say("workflow_failed"), detail: describeCause(cause) } as const;
  return { status: "failed", reason: "error", error };
}
