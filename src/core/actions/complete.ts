import { type Completion, referenceOf } from "../model/accepted.ts";
import type { Decision } from "../model/api.ts";
import { isAwaitingCompletion } from "../model/call.ts";
import { isRefusal, plainError } from "../model/errors.ts";
import { isRecord } from "../model/json.ts";
import type { StoredRecord } from "../model/store.ts";
import { takingBackClaims } from "../pipeline/late-success.ts";
import { completionStep, earlyMs, type Job, jobKind, jobWrite, readJob, reportOf } from "../pipeline/long-work.ts";
import type { PipelineServices } from "../pipeline/services.ts";
import { refusalOfMisspeltTool } from "./misspelt-tool.ts";

export interface Completer {
  /** Only this tenant's calls are completed. Needed where two tenants' targets may give the same reference. */
  tenant?: string;
  /** Who reports it, for the audit log. */
  by?: string;
}

function checkCompletion(completion: unknown): void {
  const isSound =
    isRecord(completion) && ("output" in completion ? !("refusal" in completion) : isRefusal(completion.refusal));
  if (!isSound) throw new TypeError("A completion must be either { output } or { refusal: refuse(...) }.");
}

/** Ends the calls that were accepted under a reference. With none yet, `callIds` is empty and the completion is kept. */
export async function complete(
  services: PipelineServices,
  name: string,
  given: unknown,
  completion: Completion,
  { tenant, by }: Completer,
): Promise<Decision<{ callIds: string[] }>> {
  const { ledger, registry, dataKey, clock } = services;
  checkCompletion(completion);
  const [tool, reference, report] = [registry.get(name)?.name ?? name, referenceOf(given), reportOf(completion)];
  for (;;) {
    const record = await readJob(services, tool, reference);
    const { early } = record.body;
    const known = record.body.calls.filter((call) => tenant === undefined || call.tenant === tenant);
    if (known.some((call) => call.tenant !== known[0]?.tenant)) {
      const message = "Calls of several tenants have this reference. Say which with { tenant }.";
      return { accepted: false, error: plainError("", "CONFLICT", message) };
    }
    const calls = await ledger.store.calls(known.map(({ id }) => id));
    for (const call of calls) {
      await ledger.update(call, async (current) => {
        const step = await completionStep(services, current, report, by);
        return step && takingBackClaims(ledger, current, step);
      });
    }
    const callIds = calls.map(({ id }) => id);
    // A retry of a refused call may be under way, and about to be accepted under the same reference.
    const mayBeRetried =
      calls.length > 0 && calls.every((call) => call.state === "failed" && !isAwaitingCompletion(call));
    if (known.length > 0 && !mayBeRetried) return { accepted: true, callIds };

    const text = JSON.stringify(report);
    if (!mayBeRetried) {
      const misspelt = await refusalOfMisspeltTool(services, tool);
      if (misspelt) return { accepted: false, error: plainError("", misspelt.code, misspelt.message) };
      const first = early.find((each) => each.tenant === tenant && each.until > clock.now());
      if (first && dataKey.unseal(first.sealed, record.id) === text) return { accepted: true, callIds };
      if (first) {
        const message = "Another completion already waits for this reference's call. Send this one again later.";
        return { accepted: false, error: plainError("", "CONFLICT", message, true) };
      }
    }
    const forTenant = known[0]?.tenant ?? tenant;
    const isResult = ({ sealed }: Job["early"][number]): boolean =>
      "output" in JSON.parse(dataKey.unseal(sealed, record.id) ?? "{}");
    // The old refusal, sent again, must not displace the retry's result.
    if (mayBeRetried && "refusal" in report && early.some((each) => each.tenant === forTenant && isResult(each)))
      return { accepted: true, callIds };
    const kept = { tenant: forTenant, sealed: dataKey.seal(text, record.id), until: clock.now() + earlyMs };
    const body = { ...record.body, early: [...early.filter((each) => each.tenant !== forTenant), kept] };
    if (await ledger.write([jobWrite(record, body)])) return { accepted: true, callIds };
  }
}

/** Drops the completions whose call never came. */
export async function dropUnclaimedCompletions({
  ledger,
  clock,
}: Pick<PipelineServices, "ledger" | "clock">): Promise<void> {
  const now = clock.now();
  const due: StoredRecord<Job>[] = await ledger.store.findRecords({ kind: jobKind, dueBy: now, limit: 1000 });
  for (const record of due) {
    const { id, version, body } = record;
    const early = body.early.filter(({ until }) => until > now);
    const isEmpty = early.length + body.calls.length === 0;
    await ledger.write([
      isEmpty ? { type: "delete", kind: jobKind, id, version } : jobWrite(record, { ...body, early }),
    ]);
  }
}
