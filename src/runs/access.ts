import type { Identity, Kernel, SignedInPerson } from "../core/kernel.ts";
import { refuse } from "../core/model/errors.ts";
import type { Json } from "../core/model/json.ts";
import { redact } from "../core/results/redact.ts";
import { type RunRecord, readRun } from "./record.ts";

export async function requirePerson(kernel: Kernel, identity: Identity): Promise<SignedInPerson> {
  const person = await kernel.access.personOf(identity);
  if (!person) throw refuse("FORBIDDEN", "There is no such principal.");
  return person;
}

export interface VisibleRun {
  record: RunRecord;
  isOperator: boolean;
  isOwner: boolean;
}

/** Someone else's run and a missing one get the same answer. */
export async function visibleRun(kernel: Kernel, identity: Identity, runId: string): Promise<VisibleRun | undefined> {
  const person = await kernel.access.personOf(identity);
  const record = person && /^run_[a-z0-9]{1,64}$/.test(runId) ? await readRun(kernel, runId) : undefined;
  if (!person || !record) return undefined;
  const isOperator = kernel.access.operates(person, record);
  const isOwner = kernel.access.owns(person, record);
  return isOperator || isOwner ? { record, isOperator, isOwner } : undefined;
}

/** A user may paste a secret, and a model may repeat it. Only that user is shown it again. */
export function shownTo<Value extends Json | undefined>({ isOwner }: Pick<VisibleRun, "isOwner">, value: Value): Value {
  return isOwner || value === undefined ? value : (redact(value) as Value);
}

export const noSuchRun = "There is no such run.";
