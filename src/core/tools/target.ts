import { refuse } from "../model/errors.ts";
import type { Json } from "../model/json.ts";
import { toJson } from "../results/normalise.ts";
import { redact } from "../results/redact.ts";
import type { RegisteredTool } from "./registry.ts";

const mostTargetCharacters = 1024 * 1024;

/** The target as JSON; undefined if it is too large or not data. */
export function snapshotOf(target: unknown): Json | undefined {
  if (target === undefined) return undefined;
  try {
    const snapshot = toJson(target);
    return JSON.stringify(snapshot).length <= mostTargetCharacters ? snapshot : undefined;
  } catch {
    return undefined;
  }
}

/**
 * The snapshot to store. It keeps the target's secrets only for a tool that will be given it again.
 * Refuses where `reconcile` or `undo` would be left without it.
 */
export function keptTarget({ definition }: RegisteredTool, target: unknown): Json | undefined {
  const snapshot = snapshotOf(target);
  const isNeededWhole = definition.reconcile || definition.undo || definition.idempotent;
  if (target !== undefined && snapshot === undefined && (definition.reconcile || definition.undo)) {
    const message = `The target is over 1 MiB or is not JSON, so it cannot be kept for "reconcile" or "undo". The tool's "load" must return less.`;
    throw refuse("INTERNAL", message);
  }
  return snapshot === undefined || isNeededWhole ? snapshot : redact(snapshot, { rules: definition.secrets });
}
