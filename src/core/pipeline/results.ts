import type { Step } from "../ledger/ledger.ts";
import { originalWrite, resultWasLost } from "../ledger/originals.ts";
import { pageKind } from "../ledger/pages.ts";
import { standInWrites } from "../ledger/stand-ins.ts";
import { type Call, isChange, isInDoubt } from "../model/call.ts";
import { sha256 } from "../model/digest.ts";
import type { Write } from "../model/store.ts";
import type { Credentials } from "../model/tool.ts";
import { filesWrite } from "../results/files.ts";
import { type PreparedResult, prepareResult } from "../results/prepare.ts";
import { namesAddress } from "../results/secret-names.ts";
import type { PipelineServices } from "./services.ts";

export function secretsOf(credentials: Credentials): string[] {
  return Object.entries(credentials).flatMap(([name, value]) =>
    typeof value === "string" && !namesAddress(name) ? [value] : [],
  );
}

/** Never rejects. A process without the tool applies every rule but its output schema. */
export async function resultOf(
  services: PipelineServices,
  call: Call,
  raw: unknown,
  credentials: Credentials = {},
): Promise<PreparedResult> {
  const { registry, masks, limits } = services;
  const tool = registry.of(call);
  // A page from `read_result` was cleaned with its result, by that tool's rules, and its placeholders are ours.
  const isCleaned = tool?.builtIn;
  const result = await prepareResult(raw, {
    output: tool?.schemas.output,
    secrets: secretsOf(credentials),
    masks: isCleaned ? [] : masks,
    rules: isCleaned ? "keep" : (tool?.definition.secrets ?? { hide: call.hidden }),
    html: tool?.definition.html,
    resultBytes: tool?.definition.resultBytes ?? limits.resultBytes,
    storedResultBytes: limits.storedResultBytes,
    fileBytes: limits.fileBytes,
  });
  return isCleaned ? withoutLiterals(result) : result;
}

/** For output that may repeat the placeholders of earlier results, which must not pass for the data's own text. */
export function withoutLiterals(result: PreparedResult): PreparedResult {
  return result.standIns ? { ...result, standIns: { ...result.standIns, literal: [] } } : result;
}

/** The result of a change that the target or an operator says has happened, with or without its output. */
export async function reportedResultOf(
  services: PipelineServices,
  call: Call,
  output: unknown,
  credentials?: Credentials,
): Promise<PreparedResult> {
  if (output !== undefined) return resultOf(services, call, output, credentials);
  return { output: null, withheld: resultWasLost };
}

/** `more` names the event, and adds to the step. */
export function successStep(
  { registry, clock, dataKey }: PipelineServices,
  call: Call,
  result: PreparedResult,
  more: Step,
): Step {
  const { output, truncated, withheld, full } = result;
  const declared = registry.of(call)?.definition.trusted;
  const trusted = typeof declared === "object" ? [...declared] : declared || undefined;
  const unconfirmed = isInDoubt(call) || call.state === "failed" ? true : undefined;
  const { original, standIns } = result;
  const altered = result.altered ?? (standIns && []);
  const writes: Write[] = standInWrites(call.owner, standIns, clock.now());
  // Only `undo` and a workflow's steps are ever given it.
  if (original && (isChange(call) || call.runId !== undefined)) writes.push(originalWrite(dataKey, call, original));
  if (result.files) writes.push(filesWrite(call, result.files, clock.now()));
  const files = result.files?.map((file) => file.toJSON());
  if (full !== undefined) {
    const record = {
      kind: pageKind,
      id: call.id,
      version: 1,
      owner: call.owner,
      closedAt: clock.now(),
      body: { text: full },
    };
    writes.push({ type: "record", record });
  }
  return {
    event: more.event,
    to: { state: "succeeded", output, truncated, withheld, files, altered, trusted, unconfirmed },
    set: more.set,
    details: { digest: sha256(full ?? JSON.stringify(output)), ...more.details },
    writes,
  };
}
