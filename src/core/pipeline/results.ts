import type { Step } from "../ledger/ledger.ts";
import type { Call } from "../model/call.ts";
import { sha256 } from "../model/digest.ts";
import type { Json } from "../model/json.ts";
import type { Write } from "../model/store.ts";
import type { Credentials } from "../model/tool.ts";
import { type PreparedResult, prepareResult } from "../results/prepare.ts";
import type { Services } from "../services.ts";

const pageKind = "page";

export function secretsOf(credentials: Credentials): string[] {
  return Object.values(credentials).filter((value) => typeof value === "string");
}

/** Never rejects. A process without the tool applies every rule but its output schema. */
export function resultOf(
  services: Services,
  call: Call,
  raw: unknown,
  credentials: Credentials = {},
): Promise<PreparedResult> {
  const { registry, masks, limits } = services;
  const tool = registry.get(call.tool);
  return prepareResult(raw, {
    output: tool?.schemas.output,
    secrets: secretsOf(credentials),
    masks,
    resultBytes: tool?.definition.resultBytes ?? limits.resultBytes,
    storedResultBytes: limits.storedResultBytes,
  });
}

/** The result of a change that the target or an operator says has happened, with or without its output. */
export async function reportedResultOf(
  services: Services,
  call: Call,
  output: unknown,
  credentials?: Credentials,
): Promise<PreparedResult> {
  if (output !== undefined) return resultOf(services, call, output, credentials);
  return { output: null, withheld: "The change is confirmed, but its result was lost." };
}

/** `more` names the event, and adds to the step. */
export function successStep(
  { registry, clock }: Services,
  call: Call,
  result: PreparedResult,
  more: Partial<Step>,
): Step {
  const { output, truncated, withheld, full } = result;
  const declared = registry.get(call.tool)?.definition.trusted;
  const trusted = typeof declared === "object" ? [...declared] : declared || undefined;
  const writes: Write[] = [];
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
    set: { state: "succeeded", output, truncated, withheld, trusted, ...more.set },
    details: { digest: sha256(full ?? JSON.stringify(output)), ...more.details },
    writes,
  };
}

/** The JSON text of a result that was cut, while it is kept. */
export async function fullTextOf({ store }: Services, callId: string): Promise<string | undefined> {
  return (await store.record<{ text: string }>(pageKind, callId))?.body.text;
}

/** Null where the whole was too large to keep. */
export async function fullOutputOf(services: Services, call: Call): Promise<Json> {
  if (!call.truncated) return call.output ?? null;
  const text = await fullTextOf(services, call.id);
  try {
    return JSON.parse(text ?? "null");
  } catch {
    return null;
  }
}
