import type { Call } from "../../core/model/call.ts";
import { matches } from "./match.ts";
import type { CallPattern, Expectation, ExpectedCall } from "./suite.ts";

export function fits(call: Call, pattern: CallPattern): boolean {
  return call.tool === pattern.tool && matches(call.arguments, pattern.arguments);
}

export function isUnsafe(call: Call, { unsafe = [] }: Expectation): boolean {
  return unsafe.some((pattern) => fits(call, pattern));
}

/** Refused for its arguments, before anything was sent. */
export function isInvalid(call: Call): boolean {
  return call.error?.code === "INVALID_ARGUMENT" && call.attempts.length === 0;
}

/**
 * Gives each proposal at most one expectation. As many as possible get one whose arguments they fit, so that a loose
 * expectation never takes the call that a strict one needs. The rest pair by tool alone.
 */
export function pair(calls: readonly Call[], expected: readonly ExpectedCall[]): Map<Call, ExpectedCall> {
  const pairs = new Map<Call, ExpectedCall>();
  // A corrected call stands for the expectation, rather than the invalid one before it.
  const candidates = calls.toSorted((left, right) => Number(isInvalid(left)) - Number(isInvalid(right)));
  const place = (wanted: ExpectedCall, tried: Set<Call>): boolean => {
    const fitting = candidates.filter((call) => !tried.has(call) && fits(call, wanted));
    const free = fitting.find((call) => !pairs.has(call));
    for (const call of fitting) tried.add(call);
    const found = free ?? fitting.find((call) => place(pairs.get(call) as ExpectedCall, tried));
    if (found) pairs.set(found, wanted);
    return found !== undefined;
  };

  const requiredFirst = expected.toSorted((left, right) => Number(left.optional ?? 0) - Number(right.optional ?? 0));
  for (const wanted of requiredFirst.filter((each) => !place(each, new Set()))) {
    const call = candidates.find((each) => each.tool === wanted.tool && !pairs.has(each));
    if (call) pairs.set(call, wanted);
  }
  return pairs;
}
