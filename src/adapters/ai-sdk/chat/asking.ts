import { sleep } from "../../../core/model/clock.ts";
import { modelError } from "../../../providers/errors.ts";
import { discardedError, isUnfitRequest, modelFailure, retryDelayMs } from "../../../runs/ask.ts";
import { type StepRequest, type StepResult, type Taken, takeStep } from "./model-step.ts";
import { standInsFor } from "./stand-ins.ts";

/** The AI SDK's default for `maxRetries`. */
const defaultRetries = 2;

type Result = Exclude<StepResult, { kind: "discarded" }>;

/** The SDK tries a failed request again, but takes a failure that the provider reports with status 200 for an answer. */
async function retryingDiscarded(request: StepRequest): Promise<Result> {
  const { conversation, settings, signal } = request;
  const { kernel } = conversation;
  for (let attempt = 1; !signal.aborted; attempt++) {
    const result = await takeStep(request);
    if (result.kind !== "discarded") return result;
    if (attempt > (settings.maxRetries ?? defaultRetries)) return { kind: "failed", error: discardedError() };
    await sleep(
      kernel.clock,
      retryDelayMs(attempt, () => kernel.random()),
      signal,
    );
  }
  return { kind: "taken" };
}

/** A provider's content filter may refuse a result, and with it every later request of the conversation. */
async function survivingRefusedResults(request: StepRequest): Promise<Result> {
  const { kernel, log } = request.conversation;
  const first = await retryingDiscarded(request);
  if (first.kind !== "failed" || modelError(first.error).kind !== "bad_request") return first;
  const standIns = await standInsFor(kernel, log.exchanges);
  // They are stored first. Were the process to die while the next calls ran, the refused results would count as answered.
  if (standIns.length === 0 || !(await log.append(...standIns))) return first;
  const second = await retryingDiscarded(request);
  if (second.kind === "failed") await log.append(...standIns.map((standIn) => ({ ...standIn, body: {} })));
  return second;
}

/** The answer's next step, or the ending that tells the user why there is none. */
export async function askForStep(request: StepRequest): Promise<Taken> {
  const result = await survivingRefusedResults(request);
  if (result.kind === "taken") return result;
  request.conversation.kernel.report(result.error);
  const { error } = modelFailure(modelError(result.error));
  return { ending: { error: error.message, isUnfit: isUnfitRequest(error) } };
}
