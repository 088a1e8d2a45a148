import type { Kernel } from "../../core/kernel.ts";
import type { Alteration } from "../../core/model/alteration.ts";
import type { Json } from "../../core/model/json.ts";
import type { Outcome } from "../../core/model/outcome.ts";
import { say } from "../../core/model/text/phrase.ts";
import type { Told } from "../../core/model/text/reader.ts";
import { toJson } from "../../core/results/normalise.ts";
import type { Original } from "../../core/results/prepare.ts";
import { Removed } from "../../core/results/removed.ts";
import { redacted } from "../../core/results/secrets.ts";
import { shownFields } from "../../core/results/shown-fields.ts";
import { type LogEntry, readLog, type StepResult } from "../log.ts";
import type { Ending, RunRecord } from "../record.ts";

/** A step's result as it comes, before it is logged. */
export type FreshResult = StepResult & { original?: Original };

/**
 * A workflow's code works with the secrets and masked values of its calls' results. This keeps them out of the run's
 * log, except encrypted, and out of whatever the run shows or tells a model, wherever the code has copied them.
 */
export class Originals {
  readonly #kernel: Kernel;
  readonly #context: string;
  readonly #removed = new Removed();

  constructor(kernel: Kernel, runId: string, log: readonly LogEntry[]) {
    this.#kernel = kernel;
    this.#context = `run ${runId}`;
    for (const entry of log) {
      if (entry.kind !== "done") continue;
      const removed = this.#unseal<Original["removed"]>(entry.body.sealedRemoved);
      if (removed) this.#learn({ removed, output: this.#unseal<Json>(entry.body.sealedOutput) ?? null }, entry.body);
    }
  }

  static async of(kernel: Kernel, { id, body }: RunRecord): Promise<Originals> {
    return new Originals(kernel, id, body.hasOriginals ? await readLog(kernel, body.log, { kinds: ["done"] }) : []);
  }

  hide<Value extends Json | undefined>(value: Value): Value {
    return value === undefined ? value : (this.#removed.hide(value).value as Value);
  }

  /** Two names that are hidden alike must still differ. */
  stepName(name: string): string {
    const shown = typeof name === "string" ? this.#removed.hideInStepName(name) : name;
    return shown === name ? name : `${shown} ${this.#kernel.dataKey.sign(this.#context, name).slice(0, 8)}`;
  }

  /** A target may echo what an earlier step gave it, and a preview shows it. */
  outcome<Given extends Outcome | undefined>(outcome: Given): Given {
    if (outcome === undefined || this.#removed.isEmpty) return outcome;
    const shown: Record<string, unknown> = { ...outcome };
    for (const field of ["error", "answer", "edited"]) {
      if (field in shown) shown[field] = this.hide(shown[field] as Json);
    }
    if (outcome.status === "held") {
      shown.approval = { ...outcome.approval, preview: this.hide(outcome.approval.preview as unknown as Json) };
    } else if (outcome.status === "succeeded") {
      Object.assign(shown, this.#marked(outcome.output as Json, outcome.altered));
    }
    return shown as Given;
  }

  ending(ending: Ending): Ending {
    if (this.#removed.isEmpty) return ending;
    const { error, output } = ending;
    const hidden = error && { error: { ...error, ...this.#hidden(error), detail: this.hide(error.detail) } };
    const marked = output === undefined ? undefined : this.#marked(output);
    return { ...ending, ...hidden, ...marked, ...(marked?.altered && { sealedOutput: this.#seal(output) }) };
  }

  /** A phrase's values or translations may hold a removed value too. Such a phrase is dropped. */
  #hidden({ message, phrase }: Told): Told {
    const whole = toJson({ message, phrase });
    const isClean = JSON.stringify(this.hide(whole)) === JSON.stringify(whole);
    return { message: this.hide(message), phrase: isClean ? phrase : undefined };
  }

  /** For the call that this run does the work of. */
  originalOf({ sealedOutput }: Ending): Original | undefined {
    const output = this.#unseal<Json>(sealedOutput);
    return output === undefined ? undefined : { output, removed: this.#removed.pairs };
  }

  forLog({ original, ...result }: FreshResult): StepResult {
    if (original) this.#learn(original, { ...result, output: this.hide(result.output) });
    else if (this.#removed.isEmpty) return result;
    const { output, altered } = this.#marked(result.output ?? null, (result.outcome as Marked | undefined)?.altered);
    const whole = original ? original.output : output === (result.output ?? null) ? undefined : result.output;
    const outcome = this.outcome(result.outcome);
    return {
      ...result,
      output: result.output === undefined ? undefined : output,
      error: result.error && { ...result.error, ...this.#hidden(result.error) },
      outcome: outcome?.status === "succeeded" && altered ? { ...outcome, altered } : outcome,
      sealedOutput: this.#seal(whole),
      sealedRemoved: this.#seal(original?.removed),
    };
  }

  forCode(result: StepResult): StepResult {
    if (result.sealedOutput === undefined) return result;
    const output = this.#unseal<Json>(result.sealedOutput);
    if (output !== undefined) return { ...result, output };
    return { error: { code: "INTERNAL", ...say("step_result_sealed") } };
  }

  /** `shown` must already be without the values of earlier results, or an echo of one would pass for ordinary data. */
  #learn({ output, removed }: Original, shown: StepResult): void {
    const fields = [...shownFields(output, shown.output)];
    // The text of a page does not stand for its HTML.
    const hasHtml = (shown.outcome as Marked | undefined)?.altered?.some(({ kind }) => kind === "html");
    this.#removed.add(removed, hasHtml ? fields.filter((each) => [each.text, redacted].includes(each.shown)) : fields);
  }

  #marked(value: Json, before: Alteration[] = []): { output: Json } & Marked {
    const { value: output, altered: more } = this.#removed.hide(value);
    const altered = [...before, ...more];
    return { output, ...(altered.length > 0 && { altered }) };
  }

  #seal(value: unknown): string | undefined {
    return value === undefined ? undefined : this.#kernel.dataKey.seal(JSON.stringify(value), this.#context);
  }

  #unseal<Value>(sealed: string | undefined): Value | undefined {
    const text = sealed && this.#kernel.dataKey.unseal(sealed, this.#context);
    return text ? JSON.parse(text) : undefined;
  }
}

interface Marked {
  altered?: Alteration[];
}
