import type { Reading } from "../model/codec.ts";
import { canonicalJson, nameOf } from "../model/digest.ts";
import { type Refusal, refuse } from "../model/errors.ts";
import { type JournalBodies, longestTracedText, type Payer, tracedResponse } from "../model/journal.ts";
import type { Limits } from "../model/limits.ts";
import type { Principal } from "../model/principal.ts";
import { say } from "../model/text/phrase.ts";
import type { PipelineServices } from "../pipeline/services.ts";
import { redactText } from "../results/redact.ts";
import { clip } from "../results/text.ts";
import { variantOf } from "../tools/registry.ts";
import type { TurnScope } from "./scope.ts";

const keysOfUnnamed = new WeakMap<object, string>();

/**
 * Identifies a response in its turn, by the provider's id and its calls. With no id, only the very same object is the
 * same response: equal content may be a new proposal.
 */
export function responseKeyOf(
  { newId }: Pick<PipelineServices, "newId">,
  reading: Reading<unknown>,
  response: object,
): string {
  const { id, proposals } = reading;
  if (!id) {
    if (!keysOfUnnamed.has(response)) keysOfUnnamed.set(response, newId("response"));
    return keysOfUnnamed.get(response) as string;
  }
  try {
    return nameOf(
      id,
      canonicalJson(proposals.map((proposal) => [proposal.id, proposal.name, proposal.arguments ?? null])),
    );
  } catch {
    // Arguments too deep to digest, or not JSON, are refused whatever they hold.
    return nameOf(id, ...proposals.map((proposal) => `${proposal.id}\n${proposal.name}`));
  }
}

/** Why none of a response's calls may run, if there is a reason. */
export function refusalOfResponse(
  { limits }: { limits: Limits },
  calls: number,
  stop: Reading<unknown>["stop"],
): Refusal | undefined {
  if (calls > limits.callsPerResponse) {
    const message = `A response may hold ${limits.callsPerResponse} calls, and this had ${calls}, so none ran. Send fewer at once.`;
    return refuse("INVALID_ARGUMENT", message);
  }
  if (stop === "truncated") {
    return refuse("INVALID_ARGUMENT", say("response_cut_off"));
  }
  if (stop === "refused" || stop === "discarded")
    return refuse("CANCELLED", `The response was ${stop}, so none of its calls ran.`);
  return undefined;
}

export function traceOf(
  { masks }: Pick<PipelineServices, "masks">,
  codec: { name: string },
  reading: Reading<unknown>,
  key: string,
  latencyMs: number | undefined,
): JournalBodies["response"] {
  const text = reading.text && redactText(clip(reading.text, longestTracedText).toWellFormed(), { masks });
  return tracedResponse(reading, { key, codec: codec.name, text, latencyMs });
}

/** Who shares the cost of a response, as its calls will say once they are stored. */
export async function payersOf(
  services: { limits: Limits },
  { scope, principal }: { scope: TurnScope; principal?: Principal },
  { proposals, stop }: Reading<unknown>,
): Promise<Payer[]> {
  const { tenant, stream } = scope.origin;
  const nobody = { tenant, tool: "" };
  if (!principal || proposals.length === 0 || refusalOfResponse(services, proposals.length, stop)) return [nobody];
  return Promise.all(
    proposals.map(({ name }) =>
      scope.resolve(principal, name).then(
        ({ tool }) => ({ tenant, tool: tool.name, variant: variantOf(tool, stream) }),
        () => nobody,
      ),
    ),
  );
}
