import { exposedAmong } from "../../core/access/identity.ts";
import { askPolicy, type PolicyTerms } from "../../core/checks/authorise.ts";
import { type Candidate, checkSemantics, checkStructure } from "../../core/checks/candidate.ts";
import type { Call, Requirement } from "../../core/model/call.ts";
import { systemClock } from "../../core/model/clock.ts";
import { type ErrorCode, isRefusal, refuse } from "../../core/model/errors.ts";
import { defaultLimits, type Limits } from "../../core/model/limits.ts";
import type { Principal } from "../../core/model/principal.ts";
import type { Tool } from "../../core/model/tool.ts";
import { judge } from "../../core/provenance/judge.ts";
import { redactText } from "../../core/results/redact.ts";
import { askedFor } from "../../core/rules/approvals/requirements.ts";
import type { Services } from "../../core/services.ts";
import { parseArguments } from "../../core/tools/arguments.ts";
import { asRefusal, guard, Trail } from "../../core/tools/guard.ts";
import { type RegisteredTool, Registry } from "../../core/tools/registry.ts";
import { ToolSearch } from "../../discovery/search.ts";
import { BlindSpots, type Check } from "./blind-spots.ts";
import { History } from "./history.ts";
import type { RecordedCall, RecordedConversation, Verdict } from "./recording.ts";

/** The tools and rules to try. Of a tool's functions, only those that decide are called: never `load` or `execute`. */
export interface Rules extends Partial<Pick<Services["host"], "principal" | "policy" | "stage" | "expose">> {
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
  candidate?: Candidate;
}

const builtInTools = ["read_result", "search_tools"];
const mostAmendments = 3;

/** Takes recorded calls through the pipeline's own checks, in its order, and stops where it would act. */
export class Rehearsal {
  readonly #rules: Rules;
  readonly #registry = new Registry(new ToolSearch());
  readonly #services: Services;

  constructor(rules: Rules) {
    const { tools, limits, policy, stage, expose } = rules;
    this.#rules = rules;
    for (const tool of tools) this.#registry.set(tool);
    // The checks need no more than this. With no store and no ledger, nothing can be recorded or dispatched.
    const services = { clock: systemClock, limits: { ...defaultLimits, ...limits }, host: { policy, stage, expose } };
    this.#services = services as Services;
  }

  /** A ruling for each call, in order. */
  async rule({ id, principal: named, steps }: RecordedConversation): Promise<Ruling[]> {
    const { principal: lookUp, roles } = this.#rules;
    const known = (await lookUp?.(named.id)) ?? (roles && { ...named, roles });
    const history = new History(this.#services);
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
    const { recorded, history, blind } = each;
    const tool = this.#registry.get(recorded.name);
    if (!tool && builtInTools.includes(recorded.name)) return { verdict: "allowed" };
    if (!tool) throw refuse("UNKNOWN_TOOL", "There is no such tool.");
    await this.#checkExposure(each, tool);
    if (recorded.arguments === undefined) {
      blind.unjudged.add("arguments");
      return { verdict: "undecided" };
    }
    const { load, check, requires = [], rateLimit, key } = tool.definition;
    if (load && recorded.target === undefined) blind.unjudged.add("load");
    const target = load && (recorded.target ?? blind.missingTarget());
    const { candidate, terms } = await this.#authorise(each, tool, target);

    const repeat = tool.isChange ? history.repeatOf(each.turn, candidate) : "new";
    if (repeat === "same") return { verdict: "repeated" };
    if (key) blind.unjudged.add("key");
    if (check) blind.unjudged.add("check");
    const missing = requires.find((name) => !history.succeeded.has(name));
    if (missing) throw refuse("CONFLICT", `It needs "${missing}" to have succeeded first.`);
    if (rateLimit) blind.unjudged.add("rateLimit");

    const call = { conversation: each.conversation } as Call;
    const asked = await blind.attempt("approval", () => askedFor(this.#services, call, candidate, target, terms ?? {}));
    if (asked?.length) return { verdict: "held", reason: whyHeld(asked, candidate, terms) };
    if (terms?.hold && terms.hold !== "never" && !asked) return { verdict: "held", reason: terms.reason };
    if (repeat === "ambiguous") return { verdict: "held", reason: "An identical call already succeeded in this turn." };
    if (!asked || !terms) return { verdict: "undecided" };
    return terms.notBefore ? { verdict: "deferred", reason: terms.reason } : { verdict: "allowed" };
  }

  async #checkExposure({ recorded, principal, hasRights, blind }: Case, tool: RegisteredTool): Promise<void> {
    if (tool.definition.contexts && !recorded.contexts) blind.unjudged.add("contexts");
    if (tool.definition.roles && !hasRights) blind.unjudged.add("roles");
    const asked = hasRights ? tool : { ...tool, definition: { ...tool.definition, roles: undefined } };
    await blind.attempt("roles", async () => {
      const exposed = await exposedAmong(this.#services, [asked], principal, recorded.contexts ?? "any");
      if (exposed.length === 0) throw refuse("FORBIDDEN", "The tool is not exposed to this principal.");
    });
  }

  /** Structure, semantics, `authorize` and the policy, again after each amendment. No `terms`: the policy is unjudged. */
  async #authorise(
    each: Case,
    tool: RegisteredTool,
    target: unknown,
  ): Promise<{ candidate: Candidate; terms?: PolicyTerms }> {
    const services = this.#services;
    const { principal, blind, history } = each;
    const { authorize, approval = "never" } = tool.definition;
    let proposed = each.recorded.arguments;
    for (let amendments = 0; amendments <= mostAmendments; amendments++) {
      const args = parseArguments(proposed, tool.inputSchema, services.limits);
      if (isRefusal(args)) throw args;
      const candidate = await checkStructure(services, tool, principal, args);
      each.candidate = candidate;
      await checkSemantics(services, candidate, new Trail());
      await blind.attempt("authorize", async () => {
        const isAllowed =
          !authorize ||
          (await guard(services, "authorize", () => authorize({ input: candidate.input, principal, target })));
        if (isAllowed !== true) throw refuse("FORBIDDEN", "The tool's authorize does not allow it.");
      });
      if (approval !== "never" || services.host.policy)
        candidate.provenance = judge(history.memory, tool.definition, args);
      const call = { conversation: each.conversation } as Call;
      const terms = await blind.attempt("policy", () =>
        askPolicy(services, call, candidate, target, "admit", new Trail()),
      );
      if (!terms?.amended) return { candidate, terms };
      proposed = terms.amended;
    }
    throw refuse("INTERNAL", "The policy amends the arguments without end.");
  }
}

function whyHeld(
  asked: readonly Requirement[],
  { tool, provenance }: Candidate,
  terms: PolicyTerms | undefined,
): string {
  const who = [...new Set(asked.map(({ role, count }) => (role ? `${count} of the role "${role}"` : "the requester")))];
  const origin =
    tool.definition.approval === "if-influenced" ? provenance?.origins.find((each) => each.suspicious) : undefined;
  return [`It needs ${who.join(" and ")}.`, terms?.reason, origin?.explanation].filter(Boolean).join(" ");
}
