import { attemptsThatMayHaveLanded, type Call } from "../model/call.ts";
import { canonicalJson } from "../model/digest.ts";
import { refuse } from "../model/errors.ts";
import { say } from "../model/text/phrase.ts";
import type { Tool } from "../model/tool.ts";
import { keyWindowMs } from "../tools/fingerprint.ts";
import { snapshotOf } from "../tools/target.ts";
import { timeoutOf } from "./dispatch.ts";

/** Whether the target will still know the call's key when a request that is sent now arrives. */
export function remembersKey(tool: Tool, call: Call, now: number): boolean {
  const windowMs = keyWindowMs(tool);
  const [first] = attemptsThatMayHaveLanded(call);
  return (
    windowMs > 0 && first !== undefined && now + Math.min(timeoutOf(tool), windowMs / 2) < first.startedAt + windowMs
  );
}

/** Whether the next attempt is a copy of one that may have landed, for the target to drop if it did. */
export function isDuplicate(tool: Tool, call: Call, now: number): boolean {
  return call.doubt !== undefined && call.doubt.resend !== "absent" && remembersKey(tool, call, now);
}

/** Whether the target itself refuses a request that was made on stale state. */
export function isConditional({ idempotent }: Tool): boolean {
  return typeof idempotent === "object" && idempotent.conditional === true;
}

/** Whether JSON keeps its types: no date, big integer, map or instance of a class. */
function isPlain(value: unknown): boolean {
  if (typeof value !== "object" || value === null) return typeof value !== "bigint";
  const isBare = Array.isArray(value) || [Object.prototype, null].includes(Object.getPrototypeOf(value));
  return isBare && Object.values(value).every(isPlain);
}

/** What a duplicate is given, so that it is the same request as the first. The checks judge the target as it is now. */
export function targetAsItWas(call: Call, loaded: unknown): unknown {
  const snapshot = snapshotOf(loaded);
  if (call.target === undefined || canonicalJson(snapshot ?? null) === canonicalJson(call.target)) return loaded;
  if (snapshot !== undefined && isPlain(loaded)) return call.target;
  if (call.doubt?.resend === "operator") return loaded;
  throw refuse("CONFLICT", say("target_not_repeatable"));
}
