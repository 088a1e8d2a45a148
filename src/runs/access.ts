import type { Identity, Kernel } from "../core/kernel.ts";
import { refuse } from "../core/model/errors.ts";
import { ownerOf, type Principal } from "../core/model/principal.ts";
import { type RunRecord, readRun } from "./record.ts";

/** The principal, if they and whoever acts for them both exist, in one tenant. */
export async function signedIn(kernel: Kernel, { id, delegate }: Identity): Promise<Principal | undefined> {
  const principal = await kernel.principal(id);
  if (!principal || delegate === undefined) return principal;
  const agent = await kernel.principal(delegate);
  return agent && (agent.tenant ?? "") === (principal.tenant ?? "") ? principal : undefined;
}

export async function requirePrincipal(kernel: Kernel, identity: Identity): Promise<Principal> {
  const principal = await signedIn(kernel, identity);
  if (!principal) throw refuse("FORBIDDEN", "There is no such principal.");
  return principal;
}

export function operates(kernel: Kernel, principal: Principal): boolean {
  return principal.roles?.includes(kernel.operatorRole) ?? false;
}

export interface VisibleRun {
  record: RunRecord;
  isOwn: boolean;
  isOperator: boolean;
}

/** Someone else's run and a missing one get the same answer. */
export async function visibleRun(kernel: Kernel, identity: Identity, runId: string): Promise<VisibleRun | undefined> {
  const principal = await signedIn(kernel, identity);
  const record = principal && /^run_[a-z0-9]{1,64}$/.test(runId) ? await readRun(kernel, runId) : undefined;
  if (!principal || !record) return undefined;
  const isOwn = record.owner === ownerOf(principal);
  const isOperator = operates(kernel, principal) && (record.tenant ?? "") === (principal.tenant ?? "");
  return isOwn || isOperator ? { record, isOwn, isOperator } : undefined;
}

export const noSuchRun = "There is no such run.";
