import type { Accepted } from "../model/accepted.ts";
import { isAccepted } from "../model/accepted.ts";
import type { Attempt, Call } from "../model/call.ts";
import { type CallError, type Refusal, refuse } from "../model/errors.ts";
import { say } from "../model/text/phrase.ts";
import type { Tool } from "../model/tool.ts";
import type { PreparedResult } from "../results/prepare.ts";
import { describeCause, withoutSecrets } from "../results/redact.ts";
import { cancelledByCaller } from "../scheduling/slots.ts";
import { errorFor } from "../tools/guard.ts";
import { type Reply, type Silence, timeoutOf } from "./dispatch.ts";
import type { Launch } from "./request.ts";
import { resultOf, secretsOf } from "./results.ts";
import type { PipelineServices } from "./services.ts";

/** How one attempt ended, cleared of secrets and ready to store. */
export type Ending = { attempt: number; end: NonNullable<Attempt["end"]>; detail?: string } & (
  | { kind: "result"; result: PreparedResult }
  | { kind: "hand-off"; runId: string }
  | { kind: "accepted"; job: Accepted }
  /** This attempt had no effect. */
  | { kind: "error"; error: CallError }
  /** `answer` is given if the target did reply, with an error. */
  | { kind: "doubt"; answer?: string }
);

export interface Attempted {
  /** As it was last seen, with this attempt running. */
  call: Call;
  ending: Ending;
  /** For a change that the runtime stopped waiting for: how it really ends, if it ever does. */
  late?: Promise<Ending>;
}

const handOffBrand = Symbol("hand-off");

/** Returned by `execute`: the run now does this call's work, and ends it through `Kernel.finishHandOff`. */
export function handOff(runId: string): { [handOffBrand]: string } {
  return { [handOffBrand]: runId };
}

/** A read changes nothing, so however it ends, nothing is in doubt. */
function readFailure(tool: Tool, end: "threw" | Silence["end"]): Refusal {
  if (end === "timed_out") return refuse("TIMEOUT", say("tool_timed_out", { count: timeoutOf(tool) }));
  if (end === "interrupted") return refuse("UNAVAILABLE", say("runtime_closed"));
  return end === "aborted" ? cancelledByCaller() : refuse("INTERNAL", say("tool_failed"));
}

export async function endingOf(
  services: PipelineServices,
  call: Call,
  { candidate: { tool }, credentials }: Launch,
  reply: Reply | Silence,
): Promise<Ending> {
  const { end } = reply;
  const attempt = call.attempts.length;
  if (reply.end === "succeeded" && isAccepted(reply.value)) {
    if (tool.isChange) return { attempt, end: "accepted", kind: "accepted", job: reply.value };
    const refusal = refuse("INTERNAL", "The tool returned accepted(), which only a draft or a write may.");
    return { attempt, end: "threw", kind: "error", error: errorFor(services, call.id, refusal) };
  }
  if (reply.end === "succeeded") {
    const runId = (reply.value as { [handOffBrand]?: string } | null | undefined)?.[handOffBrand];
    if (runId !== undefined) return { attempt, end, kind: "hand-off", runId };
    return { attempt, end, kind: "result", result: await resultOf(services, call, reply.value, credentials) };
  }
  const secrets = secretsOf(credentials);
  if (reply.end === "refused") {
    const { cause } = reply.refusal;
    const error = errorFor(services, call.id, reply.refusal, secrets);
    const detail = `${error.code}: ${error.message}${cause === undefined ? "" : `\n${describeCause(cause, secrets)}`}`;
    return { attempt, end, detail, kind: "error", error };
  }
  if (reply.end === "errored") {
    const error = errorFor(services, call.id, refuse("CONFLICT", reply.text), secrets);
    if (tool.isChange) return { attempt, end, detail: error.message, kind: "doubt", answer: error.message };
    return { attempt, end: "refused", detail: error.message, kind: "error", error };
  }
  if (reply.end === "threw") services.report(withoutSecrets(reply.cause, secrets));
  const detail = reply.end === "threw" ? describeCause(reply.cause, secrets) : undefined;
  if (tool.isChange) return { attempt, end, detail, kind: "doubt" };
  const error = errorFor(services, call.id, readFailure(tool.definition, reply.end));
  return { attempt, end, detail, kind: "error", error };
}
