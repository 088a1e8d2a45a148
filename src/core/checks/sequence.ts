import type { Call } from "../model/call.ts";
import { canonicalJson } from "../model/digest.ts";
import { type Refusal, refuse } from "../model/errors.ts";
import type { PolicyContext, PolicyTerms } from "../model/host.ts";
import type { Note } from "../model/outcome.ts";
import type { Principal } from "../model/principal.ts";
import { say } from "../model/text/phrase.ts";
import { type Hold, holdFor } from "../rules/approvals/hold.ts";
import { type Candidate, checkSemantics, checkStructure, readArguments } from "../tools/candidate.ts";
import type { GuardServices } from "../tools/guard.ts";
import type { RegisteredTool } from "../tools/registry.ts";
import { askPolicy, authorise, type CheckServices, checkTarget } from "./authorise.ts";
import type { CheckLog } from "./check-log.ts";

const mostAmendments = 4;

/** Where a proposal's tool and arguments come from: a model, an editor, an `undo`, the store or a recording. */
export interface ProposalSource {
  /** The tool, and the principal as they are now. Refuses a tool that is not exposed to them. */
  tool(): Promise<{ tool: RegisteredTool; principal: Principal }>;
  /** The arguments, passed through the tool's schema. */
  read(tool: RegisteredTool, principal: Principal): Promise<Candidate>;
}

/** How a proposal stands to other calls. */
export type Standing =
  /** It must wait for another change before it is judged. */
  | { kind: "queued" }
  /** It shares an earlier call's outcome, if the requester still has the right. */
  | { kind: "repeat" }
  /** Its key or its record is taken. It is refused only once authorised, so that a stranger learns nothing. */
  | { kind: "conflict"; refusal: Refusal }
  /** Each of `questions` needs the requester's word. `notes` only inform an approver. */
  | { kind: "free"; questions: Note[]; notes: Note[] };

/** The checks that call the host's or the tool's own functions with the target. */
export type TargetCheck = "authorize" | "policy" | "check" | "approval";

/** What differs between a new call, a resumed one and a dry run. The checks and their order do not. */
export interface Occasion {
  readonly call: Call;
  readonly phase: PolicyContext["phase"];
  standing(candidate: Candidate): Promise<Standing>;
  target(candidate: Candidate): Promise<unknown>;
  hasSucceeded(tool: string): Promise<boolean>;
  /** Refuses a call past its tool's rate limit. */
  checkRate(candidate: Candidate): Promise<void>;
  /** Makes a check, or gives undefined for one that this occasion must leave out. By default all are made. */
  make?<Value>(check: TargetCheck, run: () => Promise<Value>): Promise<Value | undefined>;
}

export interface Passed {
  kind: "passed";
  /** After any amendment. */
  candidate: Candidate;
  target: unknown;
  terms: PolicyTerms;
  hold: Hold;
}

export type Ruling = { kind: "queued" | "repeat" } | Passed;

/** The checks that need nothing but the proposal. Throws the refusal of the first that fails. */
export async function checkProposal(
  services: GuardServices,
  log: CheckLog,
  source: ProposalSource,
): Promise<Candidate> {
  log.begin("tool");
  log.revision = services.revision;
  const { tool, principal } = await source.tool();
  log.begin("structure");
  const candidate = await source.read(tool, principal);
  log.begin("semantics");
  await checkSemantics(services, candidate);
  return candidate;
}

/** A `ProposalSource.read` for arguments that have not been read yet. */
export function reading(services: GuardServices, raw: unknown, client: string | undefined): ProposalSource["read"] {
  return async (tool, principal) => {
    const { arguments: args, mended } = await readArguments(services, tool, raw);
    return { ...(await checkStructure(services, tool, { principal, client }, args)), mended };
  };
}

/** The policy's own version of the proposal, if it differs. */
async function amendment(
  services: GuardServices,
  log: CheckLog,
  candidate: Candidate,
  { amended }: PolicyTerms,
): Promise<Candidate | undefined> {
  if (!amended) return undefined;
  const next = await checkProposal(services, log, {
    tool: async () => candidate,
    read: reading(services, amended, candidate.client),
  });
  return canonicalJson(next.arguments) === canonicalJson(candidate.arguments) ? undefined : next;
}

/** The checks that follow `checkProposal`. They store no call and run no tool. Throws the first refusal. */
export async function checkCall(
  services: CheckServices,
  log: CheckLog,
  occasion: Occasion,
  candidate: Candidate,
  amendments = 0,
): Promise<Ruling> {
  const { call, phase } = occasion;
  const make: NonNullable<Occasion["make"]> = (check, run) => (occasion.make ? occasion.make(check, run) : run());
  log.begin();
  const standing = await occasion.standing(candidate);
  if (standing.kind === "queued") return standing;

  log.begin("authorisation");
  const target = await occasion.target(candidate);
  await make("authorize", () => authorise(services, candidate, target));
  const terms = (await make("policy", () => askPolicy(services, log, call, candidate, target, phase))) ?? {};
  const amended = standing.kind === "repeat" ? undefined : await amendment(services, log, candidate, terms);
  if (amended) {
    if (phase === "execute") throw refuse("CONFLICT", say("policy_now_amends"));
    if (amendments < mostAmendments) return checkCall(services, log, occasion, amended, amendments + 1);
    throw refuse("INTERNAL", say("policy_loops", { count: mostAmendments }));
  }

  log.begin("key");
  if (standing.kind === "repeat") return standing;
  if (standing.kind === "conflict") throw standing.refusal;

  log.begin("state");
  await make("check", () => checkTarget(services, candidate, target));
  for (const required of candidate.tool.definition.requires ?? []) {
    if (await occasion.hasSucceeded(required)) continue;
    throw refuse("CONFLICT", say("requires_tool", { tool: candidate.tool.name, required }));
  }

  log.begin("rate");
  await occasion.checkRate(candidate);

  log.begin("approval");
  const hold = await make("approval", () => holdFor(services, call, candidate, target, terms, standing));
  return { kind: "passed", candidate, target, terms, hold: hold ?? { asks: [], notes: [] } };
}
