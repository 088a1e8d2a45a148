import { type Clock, sleep } from "../core/model/clock.ts";
import { type Model, ModelError, type ModelRequest, type Reading, type Usage } from "../core/model/codec.ts";
import { say } from "../core/model/text/phrase.ts";
import { describeCause } from "../core/results/redact.ts";
import { backoffMs } from "../core/scheduling/backoff.ts";
import type { RunError, RunReason } from "./api.ts";

export interface Asking {
  clock: Clock;
  random(): number;
  /** Told of the tokens of each answer, discarded ones included. */
  spend(usage: Usage | undefined): void;
  onRetry?(attempt: number): void;
}

const attempts = 3;
const baseDelayMs = 500;
const longestDelayMs = 60_000;

/** Rejects as soon as `signal` aborts, even if the work takes no notice of it. */
export function abortable<Result>(work: PromiseLike<Result>, signal: AbortSignal): Promise<Result> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason);
    if (signal.aborted) abort();
    signal.addEventListener("abort", abort);
    Promise.resolve(work)
      .then(resolve, reject)
      .finally(() => signal.removeEventListener("abort", abort));
  });
}

function isPassing({ kind }: ModelError): boolean {
  return kind === "rate_limited" || kind === "unavailable";
}

export function discardedError(): ModelError {
  return new ModelError("unavailable", "The provider said that its response must not be used.");
}

export function retryDelayMs(failures: number, random: () => number): number {
  return backoffMs(failures, baseDelayMs, longestDelayMs, random);
}

/** Asking a model changes nothing, so a passing failure is tried again. Rejects with the last failure. */
export async function ask(model: Model, request: ModelRequest<unknown>, asking: Asking): Promise<Reading<unknown>> {
  for (let attempt = 1; ; attempt++) {
    request.signal.throwIfAborted();
    try {
      const reading = await abortable(model.respond(request), request.signal);
      asking.spend(reading.usage);
      if (reading.stop !== "discarded") return reading;
      throw discardedError();
    } catch (error) {
      if (!(error instanceof ModelError && isPassing(error)) || attempt === attempts || request.signal.aborted)
        throw error;
      const delayMs = error.retryAfterMs ?? retryDelayMs(attempt, asking.random);
      if (delayMs > longestDelayMs) throw error;
      asking.onRetry?.(attempt + 1);
      await sleep(asking.clock, delayMs, request.signal);
    }
  }
}

const modelFailures: Record<ModelError["kind"], Pick<RunError, "code" | "message">> = {
  context_full: {
    code: "INVALID_ARGUMENT",
    ...say("context_full"),
  },
  rate_limited: { code: "RATE_LIMITED", ...say("model_limited") },
  unavailable: { code: "UNAVAILABLE", ...say("model_unavailable") },
  unauthorized: { code: "INTERNAL", ...say("model_unauthorized") },
  bad_request: { code: "INTERNAL", ...say("model_refused") },
};

/** A provider's own words may quote a key or an address, so they go to the operator alone. */
export function modelFailure(cause: unknown): { reason: RunReason; error: RunError } {
  const detail = describeCause(cause);
  if (!(cause instanceof ModelError)) {
    return { reason: "model_error", error: { code: "INTERNAL", ...say("model_failed"), detail } };
  }
  const { retryAfterMs = 0 } = cause;
  const wait =
    isPassing(cause) &&
    retryAfterMs > longestDelayMs &&
    say("model_wait", { minutes: Math.ceil(retryAfterMs / 60_000) });
  const error = { ...modelFailures[cause.kind], ...wait, provider: cause.kind, detail };
  return {
    reason: cause.kind === "context_full" ? "context_full" : "model_error",
    error,
  };
}

/** Whether the provider refused what the request held, so that sending it again cannot help. */
export function isUnfitRequest({ provider }: RunError): boolean {
  return provider === "context_full" || provider === "bad_request";
}
