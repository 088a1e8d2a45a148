import type { Standing } from "../../core/dry-run.ts";
import { Memory } from "../../core/dry-run.ts";
import type { Call } from "../../core/model/call.ts";
import { canonicalJson } from "../../core/model/digest.ts";
import { refuse } from "../../core/model/errors.ts";
import type { Json } from "../../core/model/json.ts";
import type { Limits } from "../../core/model/limits.ts";
import { prepareResult } from "../../core/results/prepare.ts";
import type { Candidate } from "../../core/tools/candidate.ts";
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
  readonly #limits: Limits;
  readonly #changes: Change[] = [];

  constructor(limits: Limits) {
    this.#limits = limits;
    this.memory = new Memory(limits.provenanceBytes);
  }

  /** How a proposal stands to the changes that took effect before it in its turn, or under its business key. */
  standingOf(turn: string, candidate: Candidate): Standing {
    const free: Standing = { kind: "free", questions: [], notes: [] };
    const { intent, key, resource } = changeOf(turn, candidate);
    const { repeats } = candidate.tool.definition;
    if (key !== undefined) {
      const holder = this.#changes.findLast((each) => each.key === key);
      if (!holder || holder.intent === intent) return holder ? { kind: "repeat" } : free;
      return { kind: "conflict", refusal: refuse("CONFLICT", "Its business key is taken, with other arguments.") };
    }
    const earlier = this.#changes.findLastIndex((each) => each.turn === turn && each.intent === intent);
    if (earlier < 0 || repeats === "run") return free;
    const later = this.#changes
      .slice(earlier + 1)
      .filter((each) => resource === undefined || each.resource === resource);
    if (repeats !== "ask" && later.length === 0) return { kind: "repeat" };
    if (repeats !== "ask" && resource !== undefined) return free;
    return { ...free, questions: [{ kind: "repeat", message: "An identical call already succeeded in this turn." }] };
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
    const options = { ...this.#limits, resultBytes: Number.POSITIVE_INFINITY, secrets: [], masks: [] };
    const prepared = await prepareResult(output, { ...options, output: schema });
    return { output: prepared.withheld ? output : prepared.output };
  }
}
