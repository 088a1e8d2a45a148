import type { Identity, Kernel, SignedInPerson } from "../core/kernel.ts";
import { refuse } from "../core/model/errors.ts";
import { type RunRecord, readRun } from "./record.ts";

export async function requirePerson(kernel: Kernel, identity: Identity): Promise<SignedInPerson> {
  const person = await kernel.access.personOf(identity);
  if (!person) throw refuse("FORBIDDEN", "There is no such principal.");
  return person;
}

export interface VisibleRun {
  record: RunRecord;
  isOperator: boolean;
}

/** Someone else's run and a missing one get the same answer. */
export async function visibleRun(kernel: Kernel, identity: Identity, runId: string): Promise<VisibleRun | undefined> {
  const person = await kernel.access.personOf(identity);
  const record = person && /^run_[a-z0-9]{1,64}$/.test(runId) ? await readRun(kernel, runId) : undefined;
  if (!person || !record) return undefined;
  const isOperator = kernel.access.operates(person, record);
  return isOperator || kernel.access.owns(person, record) ? { record, isOperator } : undefined;
}

export const noSuchRun = "There is no such run.";
