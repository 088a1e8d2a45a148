import type { CheckServices, Occasion, Passed } from "../../core/dry-run.ts";
import {
  asksOf,
  budgetFault,
  budgetNote,
  budgetsOf,
  CheckLog,
  checkCall,
  checkProposal,
  exposedAmong,
  judge,
  judgeWithKnown,
  reading,
  requirementsOf,
  type Spending,
} from "../../core/dry-run.ts";
import { describeRequirement } from "../../core/model/approval-rule.ts";
import type { Call } from "../../core/model/call.ts";
import { systemClock } from "../../core/model/clock.ts";
import { type ErrorCode, refuse } from "../../core/model/errors.ts";
import type { Host, PolicyTerms } from "../../core/model/host.ts";
import { defaultLimits, type Limits } from "../../core/model/limits.ts";
import type { Principal } from "../../core/model/principal.ts";
import type { Tool } from "../../core/model/tool.ts";
import { redactText } from "../../core/results/redact.ts";
import type { Candidate } from "../../core/tools/candidate.ts";
import { asRefusal } from "../../core/tools/guard.ts";
import { type RegisteredTool, Registry } from "../../core/tools/registry.ts";
import { ToolSearch } from "../../discovery/search.ts";
import { BlindSpots, type Check } from "./blind-spots.ts";
import { History } from "./history.ts";
import type { RecordedCall, RecordedConversation, Verdict } from "./recording.ts";
import { Spendings } from "./spending.ts";

/** The tools and rules to try. Of a tool's functions, only those that decide are called: never `load` or `execute`. */
export interface Rules extends Partial<Omit<Host, "credentials">> {
  tools: readonly Tool[];
  limits?: Partial<Limits>;
  /** The roles of each principal whom `principal` does not know. */
  roles?: readonly string[] | undefined;
}

export interface Ruling {
  verdict: Verdict;
  code?: ErrorCode;
  reason?: string;
  unjudged: Check[];
}

/** What is known of one call while it is judged. */
interface Case {
  recorded: RecordedCall;
  turn: string;
  conversation: string;
  history: History;
  principal: Principal;
  hasRights: boolean;
  blind: BlindSpots;
  spendings: Spendings;
  candidate?: Candidate;
}

const builtInTools = ["read_result", "search_tools"];

/** Takes recorded calls through the pipeline's own checks, and stops where it would act. */
export class Rehearsal {
  readonly #rules: Rules;
  readonly #registry = new Registry(new ToolSearch());
  readonly #spendings = new Spendings();
  readonly #limits: Limits;

  constructor(rules: Rules) {
    const { tools, limits } = rules;
    this.#rules = rules;
    for (const tool of tools) this.#registry.set(tool);
    const fault = budgetFault(
      rules.budgets ?? [],
      tools.map(({ name }) => name),
    );
    if (fault) throw new Error(`"budgets[${fault.index}].${fault.path}" ${fault.problem}`);
    this.#limits = { ...defaultLimits, ...limits };
  }

  /** A ruling for each call, in order. */
  async rule({ id, principal: named, steps }: RecordedConversation): Promise<Ruling[]> {
    const { principal: lookUp, roles } = this.#rules;
    const known = (await lookUp?.(named.id)) ?? (roles && { ...named, roles });
    const history = new History(this.#limits);
    const began = steps.find((step) => step.kind === "response")?.calls[0]?.time;
    // A log has no times, so nothing says which of its conversations shared a window.
    const spendings = began === undefined ? new Spendings() : this.#spendings;
    spendings.forgetBefore(began ?? 0);
    const rulings: Ruling[] = [];
    for (const step of steps) {
      if (step.kind === "turn") {
        history.memory.addTurn(step);
        continue;
      }
      const cases: Case[] = [];
      for (const recorded of step.calls) {
        const blind = new BlindSpots();
        const principal = known ?? blind.withoutRights(named);
        const each: Case = {
          recorded,
          turn: step.turn,
          conversation: id,
          history,
          principal,
          hasRights: !!known,
          blind,
          spendings,
        };
        const ruling = await this.#ruling(each);
        history.noteEffect(step.turn, recorded, each.candidate, ruling.verdict === "repeated");
        rulings.push(ruling);
        cases.push(each);
      }
      for (const { recorded, candidate } of cases) await history.noteResult(recorded, candidate);
    }
    return rulings;
  }

  async #ruling(each: Case): Promise<Ruling> {
    try {
      const ruling = await this.#admit(each);
      const unjudged = [...each.blind.unjudged];
      // What refused it then may be one of the checks that could not be made now.
      const mayStillRefuse = each.recorded.before === "refused" && unjudged.length > 0;
      return mayStillRefuse ? { verdict: "undecided", unjudged } : { ...ruling, unjudged };
    } catch (error) {
      const { code, message } = asRefusal(error);
      return { verdict: "refused", code, reason: redactText(message), unjudged: [] };
    }
  }

  async #admit(each: Case): Promise<Omit<Ruling, "unjudged">> {
    const { recorded, principal, blind } = each;
    const tool = this.#registry.get(recorded.name);
    if (!tool && builtInTools.includes(recorded.name)) return { verdict: "allowed" };
    if (!tool) throw refuse("UNKNOWN_TOOL", "There is no such tool.");
    const services = this.#servicesFor(each);
    await checkExposure(services, each, tool);
    if (recorded.arguments === undefined) {
      blind.unjudged.add("arguments");
      return { verdict: "undecided" };
    }
    const log = new CheckLog();
    const source = {
      tool: async () => ({ tool, principal }),
      read: reading(services, recorded.arguments, recorded.client),
    };
    const ruling = await checkCall(services, log, dryRunOf(each), await checkProposal(services, log, source));
    if (ruling.kind !== "passed") return { verdict: "repeated" };

    const { candidate, terms, hold } = ruling;
    const over = (await spend(services, each, ruling)).filter((spending) => spending.over !== undefined);
    const asks = [
      ...hold.asks,
      ...over.flatMap((spending) => asksOf(spending.over, candidate.provenance?.influenced ?? true)),
    ];
    if (asks.length > 0) {
      const reasons = [
        whyHeld({ ...hold, asks }, candidate, terms),
        ...over.map(({ preview }) => budgetNote(preview).message),
      ];
      return { verdict: "held", reason: reasons.join(" ") };
    }
    if (terms.hold && terms.hold !== "never" && blind.unjudged.has("approval"))
      return { verdict: "held", reason: terms.reason };
    if (blind.unjudged.has("approval") || blind.unjudged.has("policy")) return { verdict: "undecided" };
    return terms.notBefore ? { verdict: "deferred", reason: terms.reason } : { verdict: "allowed" };
  }

  /** With no ledger among them, nothing can be recorded or sent. */
  #servicesFor({ history }: Case): CheckServices {
    const { policy, stage, expose, known, budgets } = this.#rules;
    return {
      clock: systemClock,
      limits: this.#limits,
      host: { principal: () => undefined, policy, stage, expose, known, budgets },
      operatorRole: "",
      provenance: {
        assess: (_stream, tool, args, askHost) =>
          judgeWithKnown((isKnown) => judge(history.memory, tool, args, isKnown), askHost),
      },
    };
  }
}

/** Judges the call against the budgets, and charges them unless the record shows that it had no effect. */
async function spend(services: CheckServices, each: Case, { candidate, target }: Passed): Promise<Spending[]> {
  const { recorded, principal, blind, spendings } = each;
  const { tool, input } = candidate;
  if (budgetsOf(services.host, tool.name).length === 0) return [];
  if (recorded.time === undefined) blind.unjudged.add("budget");
  const now = recorded.time ?? 0;
  const judged =
    (await blind.attempt("budget", () =>
      spendings.judge(services, { tool: tool.name, input, target, principal }, now),
    )) ?? [];
  if (recorded.result && "output" in recorded.result) spendings.charge(judged, now);
  return judged;
}

async function checkExposure(services: CheckServices, each: Case, tool: RegisteredTool): Promise<void> {
  const { recorded, principal, hasRights, blind } = each;
  if (tool.definition.contexts && !recorded.contexts) blind.unjudged.add("contexts");
  if (tool.definition.roles && !hasRights) blind.unjudged.add("roles");
  const asked = hasRights ? tool : { ...tool, definition: { ...tool.definition, roles: undefined } };
  await blind.attempt("roles", async () => {
    const exposed = await exposedAmong(services, [asked], principal, recorded.contexts ?? "any");
    if (exposed.length === 0) throw refuse("FORBIDDEN", "The tool is not exposed to this principal.");
  });
}

/** Answers the checks from the recording, and notes each that needs the live system. */
function dryRunOf(each: Case): Occasion {
  const { recorded, history, blind, conversation } = each;
  return {
    call: { conversation } as Call,
    phase: "admit",
    async standing(candidate) {
      each.candidate = candidate;
      const standing = history.standingOf(each.turn, candidate);
      if (standing.kind === "free" && candidate.tool.definition.key) blind.unjudged.add("key");
      return standing;
    },
    async target({ tool }) {
      if (!tool.definition.load) return undefined;
      if (recorded.target === undefined) blind.unjudged.add("load");
      return recorded.target ?? blind.missingTarget();
    },
    hasSucceeded: async (tool) => history.succeeded.has(tool),
    async checkRate({ tool }) {
      if (tool.definition.rateLimit) blind.unjudged.add("rateLimit");
    },
    async make(check, run) {
      if (check !== "check") return blind.attempt(check, run);
      if (each.candidate?.tool.definition.check) blind.unjudged.add("check");
      return undefined;
    },
  };
}

function whyHeld({ asks, notes }: Passed["hold"], { tool, provenance }: Candidate, terms: PolicyTerms): string {
  const who = requirementsOf(asks).map(describeRequirement);
  const origin =
    tool.definition.approval === "if-influenced" ? provenance?.origins.find((each) => each.suspicious) : undefined;
  const repeat = notes.find(({ kind }) => kind === "repeat");
  return [`It needs ${who.join(" and ")}.`, terms.reason, origin?.explanation, repeat?.message]
    .filter(Boolean)
    .join(" ");
}
