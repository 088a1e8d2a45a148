import { afterStep, type Step } from "../ledger/ledger.ts";
import { endStep } from "../ledger/steps.ts";
import { type Call, isChange } from "../model/call.ts";
import { plainError, StoreError } from "../model/errors.ts";
import { isOpen } from "../model/states.ts";
import { say } from "../model/text/phrase.ts";
import { asStoreError, keepTrying } from "../scheduling/persist.ts";
import type { PipelineServices } from "./services.ts";

/** The commit that would have stored a new call failed. `call` is what it would have stored. */
export class FailedCommit extends StoreError {
  readonly call: Call;
  /** It repeats a change that stands, or it may have landed, and any process may then run it. */
  readonly mayTakeEffect: boolean;

  constructor(cause: StoreError, call: Call) {
    super(cause.message, { cause });
    this.call = call;
    this.mayTakeEffect = isChange(call) && (call.state === "repeated" || (isOpen(call.state) && !cause.changedNothing));
  }
}

/** Records the call as cancelled, if it is missing or has not been sent. */
async function cancelUnsent({ ledger }: PipelineServices, proposed: Call, intended: Call): Promise<void> {
  const message = say("store_failed_unsent");
  const step = endStep("cancelled", plainError(proposed.id, "CANCELLED", message, true));
  // Its id keeps the lost commit from landing later. It leaves its response's place free for that to be handled again.
  const response = `lost:${proposed.id}`;
  // A run always handles it again, and lists the calls of its turn, so this record stays out of that turn.
  const turnKey = proposed.runId === undefined ? proposed.turnKey : response;
  const facts = { response, turnKey, arguments: intended.arguments, keys: undefined };
  if (await ledger.commit(proposed, { ...step, set: facts })) return;
  const landed = await ledger.get(proposed.id);
  if (!landed) return;
  // Only the attempt of that very commit is known not to have been sent.
  await ledger.update(landed, (call) =>
    isOpen(call.state) && call.attempts.length <= intended.attempts.length ? step : undefined,
  );
}

/** The error to throw for a new call's commit. If that may have landed, it is taken back once the store allows. */
export function commitFailed(services: PipelineServices, proposed: Call, step: Step, error: unknown): unknown {
  if (!(error instanceof StoreError)) return error;
  const failure = new FailedCommit(error, afterStep(proposed, step));
  if (error.changedNothing || !isOpen(failure.call.state)) return failure;
  const { unclear } = services.local;
  const cancel = async (): Promise<void> => {
    if (unclear.has(proposed.id)) await cancelUnsent(services, proposed, failure.call);
    unclear.delete(proposed.id);
  };
  unclear.set(proposed.id, { owner: proposed.owner, tool: proposed.tool, cancel });
  keepTrying(services, cancel);
  return failure;
}

/** Cancels the unclear calls that a new proposal may repeat. It would otherwise join one, and be cancelled with it. */
export async function cancelUnclearLike({ local }: PipelineServices, { owner, tool }: Call): Promise<void> {
  try {
    for (const unclear of local.unclear.values()) {
      if (unclear.owner === owner && unclear.tool === tool) await unclear.cancel();
    }
  } catch (error) {
    // The store is still down, which the proposal's own commit will find and report.
    asStoreError(error);
  }
}
