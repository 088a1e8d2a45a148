import type { Call } from "../model/call.ts";
import { isAnsweredError, isRefusal, type Refusal, refuse } from "../model/errors.ts";
import type { Awaitable } from "../model/json.ts";
import { say } from "../model/text/phrase.ts";
import type { Credentials, ExecuteContext, Tool } from "../model/tool.ts";
import { cancelledByCaller } from "../scheduling/slots.ts";
import type { Candidate } from "../tools/candidate.ts";
import { guard } from "../tools/guard.ts";
import type { Caller, Launch } from "./request.ts";
import type { PipelineServices } from "./services.ts";

/** How a tool's function ended. */
export type Reply =
  | { end: "succeeded"; value: unknown }
  | { end: "refused"; refusal: Refusal }
  | { end: "errored"; text: string }
  | { end: "threw"; cause: unknown };

/** The runtime stopped waiting. The target may not have, so the reply can still come. */
export interface Silence {
  end: "timed_out" | "aborted" | "interrupted";
  late: Promise<Reply>;
}

export function timeoutOf(tool: Tool): number {
  return tool.timeoutMs ?? 30_000;
}

export async function credentialsFor(
  services: PipelineServices,
  call: Call,
  candidate: Candidate,
): Promise<Credentials> {
  const { credentials } = services.host;
  const { tool, principal } = candidate;
  if (!credentials || tool.builtIn) return {};
  const context = { principal, tool: tool.name, effect: tool.definition.effect, delegate: call.delegate };
  return (await guard(services, "credentials", () => credentials(context))) ?? {};
}

/** The last step before an attempt is recorded. */
export async function launchOf(
  services: PipelineServices,
  call: Call,
  candidate: Candidate,
  target: unknown,
): Promise<Launch> {
  const retryAfterMs = services.breakers.claim(call);
  if (retryAfterMs > 0) throw refuse("UNAVAILABLE", say("breaker_open", { tool: call.tool }), { retryAfterMs });
  return { candidate, target, credentials: await credentialsFor(services, call, candidate) };
}

export function contextOf(
  call: Call,
  launch: Launch,
  signal: AbortSignal,
): ExecuteContext<Candidate["input"], unknown> {
  const { id, attempts, conversation, delegate } = call;
  const { candidate, target, credentials } = launch;
  const { input, principal, client } = candidate;
  const attempt = attempts.length;
  return {
    input,
    principal,
    client,
    target,
    credentials,
    signal,
    idempotencyKey: id,
    callId: id,
    attempt,
    conversation,
    delegate,
  };
}

/** A refusal or an answered error means the same whether it is returned or thrown. */
function statedReply(value: unknown): Reply | undefined {
  if (isRefusal(value)) return { end: "refused", refusal: value };
  return isAnsweredError(value) ? { end: "errored", text: value.message } : undefined;
}

async function replyOf(run: () => Awaitable<unknown>): Promise<Reply> {
  try {
    const value = await run();
    return statedReply(value) ?? { end: "succeeded", value };
  } catch (cause) {
    return statedReply(cause) ?? { end: "threw", cause };
  }
}

/** Runs `execute` or `reconcile` until it ends, its time is up, the caller gives up or the runtime closes. */
export function invoke(
  { clock, local: { inFlight } }: PipelineServices,
  tool: Tool,
  run: (signal: AbortSignal) => Awaitable<unknown>,
  { callId, callerSignal }: { callId?: string; callerSignal?: AbortSignal } = {},
): Promise<Reply | Silence> {
  return new Promise((resolve) => {
    const controller = new AbortController();
    const finish = (ending: Reply | Silence): void => {
      cancelTimer();
      callerSignal?.removeEventListener("abort", onAbort);
      resolve(ending);
    };
    const giveUp = (end: Silence["end"]): void => {
      finish({ end, late: reply });
      // Never the caller's own reason: were that a refusal, a tool that rethrew it would claim that nothing happened.
      controller.abort(end === "timed_out" ? new DOMException("The call timed out.", "TimeoutError") : undefined);
    };
    const onAbort = (): void => giveUp("aborted");
    const cancelTimer = clock.after(timeoutOf(tool), () => giveUp("timed_out"));
    const flight = { callId, interrupt: () => giveUp("interrupted") };
    inFlight.add(flight);
    const reply = replyOf(() => run(controller.signal));
    if (callerSignal?.aborted) onAbort();
    else callerSignal?.addEventListener("abort", onAbort);
    void reply.then((ending) => {
      inFlight.delete(flight);
      finish(ending);
    });
  });
}

/** The one place where a tool's `execute` is called. `call` has this attempt as its last. */
export async function dispatch(
  services: PipelineServices,
  call: Call,
  launch: Launch,
  caller?: Caller,
): Promise<Reply | Silence> {
  if (caller?.signal?.aborted) return { end: "refused", refusal: cancelledByCaller() };
  const { definition } = launch.candidate.tool;
  const execute = (signal: AbortSignal): unknown => {
    const context = contextOf(call, launch, signal);
    if (caller?.attachment !== undefined) context.attachment = caller.attachment;
    return definition.execute(context);
  };
  const ending = await invoke(services, definition, execute, { callId: call.id, callerSignal: caller?.signal });
  if (ending.end !== "aborted" && ending.end !== "interrupted") {
    const isDown = ending.end === "refused" && ["UNAVAILABLE", "TIMEOUT"].includes(ending.refusal.code);
    services.breakers.record(call, isDown || ending.end === "threw" || ending.end === "timed_out");
  }
  return ending;
}
