import type { Call } from "../model/call.ts";
import { canonicalJson } from "../model/digest.ts";
import { isRefusal, refuse } from "../model/errors.ts";
import { checkTargetUnchanged } from "../rules/approvals/recheck.ts";
import type { Services } from "../services.ts";
import { checkTarget, snapshotOf } from "./authorise.ts";
import type { Candidate } from "./candidate.ts";

/** Whether JSON keeps its types: no date, big integer, map or instance of a class. */
function isPlain(value: unknown): boolean {
  if (typeof value !== "object" || value === null) return typeof value !== "bigint";
  const isBare = Array.isArray(value) || [Object.prototype, null].includes(Object.getPrototypeOf(value));
  return isBare && Object.values(value).every(isPlain);
}

async function stillAllows(services: Services, candidate: Candidate, target: unknown): Promise<boolean> {
  try {
    await checkTarget(services, candidate, target);
    return true;
  } catch (error) {
    if (isRefusal(error) && !error.retryable && error.code !== "INTERNAL") return false;
    throw error;
  }
}

/** What an idempotent resend is given, so that it is the same request as the first, and what its rules must judge. */
export async function duplicateTargets(
  services: Services,
  call: Call,
  candidate: Candidate,
  loaded: unknown,
): Promise<{ target: unknown; judged: unknown }> {
  const snapshot = snapshotOf(loaded);
  if (canonicalJson(snapshot ?? null) === canonicalJson(call.target ?? null)) return { target: loaded, judged: loaded };
  const isRestorable = snapshot !== undefined && isPlain(loaded);
  if (!isRestorable && call.doubt?.resend !== "operator") {
    throw refuse("CONFLICT", "The target has changed and is not plain JSON, so the same request cannot be made again.");
  }
  const target = isRestorable ? call.target : loaded;
  if (!(await stillAllows(services, candidate, loaded))) return { target, judged: target };
  // If the first request never landed, this one will act, on the target as it is now.
  await checkTargetUnchanged(services, call, candidate, loaded);
  return { target, judged: loaded };
}
