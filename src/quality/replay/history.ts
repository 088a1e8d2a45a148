import type { Candidate } from "../../core/checks/candidate.ts";
import type { Call } from "../../core/model/call.ts";
import { canonicalJson } from "../../core/model/digest.ts";
import { refuse } from "../../core/model/errors.ts";
import type { Json } from "../../core/model/json.ts";
import { Memory } from "../../core/provenance/memory.ts";
import { prepareResult } from "../../core/results/prepare.ts";
import type { Services } from "../../core/services.ts";
import type { RecordedCall } from "./recording.ts";

interface Change {
  turn: string;
  intent: string;
  resource: string | undefined;
  key: string | undefined;
}

function changeOf(turn: string, { tool, inputJson, arguments: args, resource, businessKey }: Candidate): Change {
  return {
    turn,
    intent: `${tool.name} ${canonicalJson(inputJson ?? args)}`,
    resource: resource?.claim,
    key: businessKey,
  };
}

/** One conversation so far, as it was recorded: the model saw each result, whatever these rules would have decided. */
export class History {
  readonly memory: Memory;
  readonly succeeded = new Set<string>();
  readonly #services: Services;
  readonly #changes: Change[] = [];

  constructor(services: Services) {
    this.#services = services;
    this.memory = new Memory(services.limits.provenanceBytes);
  }

  /** How a change stands to those that took effect before it. Throws a refusal if its business key is taken. */
  repeatOf(turn: string, candidate: Candidate): "new" | "same" | "ambiguous" {
    const { intent, key, resource } = changeOf(turn, candidate);
    if (key !== undefined) {
      const holder = this.#changes.findLast((each) => each.key === key);
      if (holder && holder.intent !== intent)
        throw refuse("CONFLICT", "Its business key is taken, with other arguments.");
      return holder ? "same" : "new";
    }
    const earlier = this.#changes.findLastIndex((each) => each.turn === turn && each.intent === intent);
    if (earlier < 0) return "new";
    const between = this.#changes.slice(earlier + 1);
    if (resource !== undefined) return between.some((each) => each.resource === resource) ? "new" : "same";
    return between.length === 0 ? "same" : "ambiguous";
  }

  noteEffect(turn: string, { result }: RecordedCall, candidate: Candidate | undefined, isRepeat: boolean): void {
    if (!candidate || !result || "error" in result) return;
    this.succeeded.add(candidate.tool.name);
    if (candidate.tool.isChange && !isRepeat) this.#changes.push(changeOf(turn, candidate));
  }

  async noteResult({ at, name, result }: RecordedCall, candidate: Candidate | undefined): Promise<void> {
    if (!result) return;
    const { effect = "read", trusted = false } = candidate?.tool.definition ?? {};
    const call = { id: at, tool: name, effect, arguments: candidate?.arguments ?? {}, attempts: [{}] };
    const end =
      "error" in result
        ? { state: "failed", error: { code: "CONFLICT", message: result.error } }
        : { state: "succeeded", trusted: trusted || undefined, ...(await this.#prepared(result.output, candidate)) };
    this.memory.addResult({ ...call, ...end } as Call);
  }

  /** A field that the new output schema leaves out would not have been read. */
  async #prepared(output: Json, candidate: Candidate | undefined): Promise<{ output: Json }> {
    const schema = candidate?.tool.schemas.output;
    if (!schema) return { output };
    const options = { ...this.#services.limits, resultBytes: Number.POSITIVE_INFINITY, secrets: [], masks: [] };
    const prepared = await prepareResult(output, { ...options, output: schema });
    return { output: prepared.withheld ? output : prepared.output };
  }
}
