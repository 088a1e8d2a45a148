import type { Catalogue } from "../../core/kernel.ts";
import type { Usage } from "../../core/model/codec.ts";
import { canonicalJson } from "../../core/model/digest.ts";
import type { Outcome } from "../../core/model/outcome.ts";
import type { Proposal } from "../../core/model/tool.ts";
import type { LogBodies } from "../log.ts";
import { addUsage, type Ending, noUsage, stopped } from "../record.ts";
import { argumentsOf } from "../values.ts";
import type { AgentLimits } from "./definition.ts";
import { endingAfter, mostNonAnswers, type NonAnswer } from "./non-answers.ts";

/** What one run of an agent has used. It is rebuilt from the history, so the limits hold across restarts. */
export class Progress {
  steps = 0;
  calls = 0;
  elapsedMs = 0;
  text = "";
  readonly #limits: AgentLimits;
  readonly #tools: Catalogue;
  #usage: Usage = noUsage;
  #refusals = 0;
  #nonAnswers: NonAnswer[] = [];
  #mostRepeats = 0;
  readonly #streaks = new Map<string, { result: string; count: number }>();

  constructor(limits: AgentLimits, tools: Catalogue) {
    this.#limits = limits;
    this.#tools = tools;
  }

  spent(usage: Usage | undefined): void {
    this.#usage = addUsage(this.#usage, usage);
  }

  answered({ reading, elapsedMs, nonAnswer }: LogBodies["answer"]): void {
    this.#nonAnswers = nonAnswer ? [...this.#nonAnswers, nonAnswer] : [];
    this.steps += 1;
    this.calls += reading.proposals.length;
    this.elapsedMs += elapsedMs;
    this.spent(reading.usage);
    this.text = reading.text || this.text;
  }

  /** Returns, for each call, a warning if the model is going round in circles. */
  settled(proposals: readonly Proposal[], outcomes: readonly Outcome[], elapsedMs: number): (string | undefined)[] {
    this.elapsedMs += elapsedMs;
    const refused = outcomes.length > 0 && outcomes.every(({ status }) => status === "failed");
    this.#refusals = refused ? this.#refusals + 1 : 0;
    const counted = new Set<string>();
    const counts = outcomes.map((outcome, position) => {
      const request = `${outcome.tool}\n${requestText(proposals[position])}`;
      if (counted.has(request)) return 0;
      counted.add(request);
      const result = resultText(outcome);
      const before = this.#streaks.get(request);
      const count = before?.result === result ? before.count + 1 : 1;
      // Reading the same thing again after each new change is work, not a loop.
      if (count === 1 && this.#changedSomething(outcome)) this.#forgetReads();
      this.#streaks.set(request, { result, count });
      return count;
    });
    this.#mostRepeats = Math.max(0, ...counts);
    const { repeats } = this.#limits;
    return counts.map((count) =>
      count >= Math.max(2, repeats - 2) && count < repeats
        ? `Warning: you have made this same call ${count} times with the same result, and will be stopped at ${repeats}. Try something else, or answer with what you have.`
        : undefined,
    );
  }

  /** Responses in a row that held neither a call nor an answer. */
  get nonAnswers(): number {
    return this.#nonAnswers.length;
  }

  /** Why the calls of the last answer must not run. */
  callLimit(): Ending | undefined {
    const { calls } = this.#limits;
    return this.calls > calls ? stopped("call_limit", `The agent reached its limit of ${calls} calls.`) : undefined;
  }

  /** Why the model must not be asked again. */
  limit(): Ending | undefined {
    const { steps, tokens, cost, repeats, refusals } = this.#limits;
    const used = this.#usage;
    const lastNonAnswer = this.#nonAnswers[mostNonAnswers - 1];
    if (lastNonAnswer) return endingAfter(lastNonAnswer);
    if (this.#mostRepeats >= repeats) {
      return stopped("loop", `The model made the same call ${repeats} times with the same result.`);
    }
    if (this.#refusals >= refusals) {
      return stopped("refusals", `Every call in the model's last ${refusals} answers was refused.`);
    }
    if (this.steps >= steps) return stopped("step_limit", `The agent reached its limit of ${steps} steps.`);
    if (used.inputTokens + used.outputTokens >= tokens) {
      return stopped("token_limit", `The agent reached its limit of ${tokens} tokens.`);
    }
    if (this.steps > 0 && Number.isFinite(tokens) && used === noUsage) {
      return stopped("token_limit", "The agent has a token limit, but its model reports no usage.");
    }
    if (this.steps > 0 && Number.isFinite(cost) && used.cost === undefined) {
      return stopped("cost_limit", "The agent has a cost limit, but its model reports no cost. Give the model prices.");
    }
    return (used.cost ?? 0) >= cost ? stopped("cost_limit", `The agent reached its cost limit of ${cost}.`) : undefined;
  }

  #isRead(tool: string): boolean {
    return (this.#tools.get(tool)?.definition.effect ?? "read") === "read";
  }

  #changedSomething(outcome: Outcome): boolean {
    return outcome.status === "succeeded" && !outcome.replayed && !this.#isRead(outcome.tool);
  }

  #forgetReads(): void {
    for (const request of this.#streaks.keys()) {
      if (this.#isRead(request.slice(0, request.indexOf("\n")))) this.#streaks.delete(request);
    }
  }
}

function requestText(proposal: Proposal | undefined): string {
  try {
    return canonicalJson(argumentsOf(proposal?.arguments));
  } catch {
    // A model can write what has no canonical form: half a surrogate pair, or nesting too deep to walk.
    return typeof proposal?.arguments === "string" ? proposal.arguments : "";
  }
}

function resultText(outcome: Outcome): string {
  if (outcome.status === "succeeded") return JSON.stringify(outcome.output ?? null);
  return outcome.status === "failed" ? outcome.error.code : outcome.status;
}
