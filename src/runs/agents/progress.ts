import type { Catalogue } from "../../core/kernel.ts";
import type { Usage } from "../../core/model/codec.ts";
import { canonicalJson } from "../../core/model/digest.ts";
import type { Outcome } from "../../core/model/outcome.ts";
import { say } from "../../core/model/text/phrase.ts";
import type { Proposal } from "../../core/model/tool.ts";
import type { LogBodies } from "../log.ts";
import { addUsage, type Ending, noUsage, stopped } from "../record.ts";
import { argumentsOf } from "../values.ts";
import type { AgentLimits } from "./definition.ts";
import { mostNonAnswers, type NonAnswer } from "./non-answers.ts";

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
    return this.calls > calls ? stopped("call_limit", say("agent_call_limit", { calls })) : undefined;
  }

  /** Why the model must not be asked again. */
  limit(): Ending | undefined {
    const { steps, tokens, cost, repeats, refusals } = this.#limits;
    const used = this.#usage;
    const lastNonAnswer = this.#nonAnswers[mostNonAnswers - 1];
    if (lastNonAnswer) return stopped(lastNonAnswer, say(lastNonAnswer));
    if (this.#mostRepeats >= repeats) {
      return stopped("loop", say("model_looped", { repeats }));
    }
    if (this.#refusals >= refusals) {
      return stopped("refusals", say("every_call_refused", { refusals }));
    }
    if (this.steps >= steps) return stopped("step_limit", say("agent_step_limit", { steps }));
    if (used.inputTokens + used.outputTokens >= tokens) {
      return stopped("token_limit", say("agent_token_limit", { tokens }));
    }
    if (this.steps > 0 && Number.isFinite(tokens) && used === noUsage) {
      return stopped("token_limit", say("model_reports_no_usage"));
    }
    if (this.steps > 0 && Number.isFinite(cost) && used.cost === undefined) {
      return stopped("cost_limit", say("model_reports_no_cost"));
    }
    return (used.cost ?? 0) >= cost ? stopped("cost_limit", say("agent_cost_limit", { cost })) : undefined;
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
