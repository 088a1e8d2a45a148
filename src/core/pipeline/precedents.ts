import type { Standing } from "../checks/sequence.ts";
import { claimsWanted, sameHolders, takeClaims } from "../ledger/claims.ts";
import type { Ledger, Move } from "../ledger/ledger.ts";
import type { Call, RepeatHints } from "../model/call.ts";
import { refuse } from "../model/errors.ts";
import { isOpen } from "../model/states.ts";
import type { Claim, StoredCall, Write } from "../model/store.ts";
import { say } from "../model/text/phrase.ts";
import { judgeKeys } from "../rules/keys.ts";
import { emptyQueue, openForerunner, type QueuePosition, queuePositionOf } from "../rules/queue.ts";
import { judgeRepeat, lastIdentical, mayBeOvertaken, type Repeat, wasSent } from "../rules/repeats.ts";
import { doubtNote, doubtsAbout } from "../rules/rewording.ts";
import { type Candidate, intentsOf } from "../tools/candidate.ts";
import type { PipelineServices } from "./services.ts";

type Services = Pick<PipelineServices, "ledger" | "limits" | "clock">;

/** A `Standing`, with the calls that it was decided on. */
export type Finding = (
  | { kind: "queued"; behind: Call; doubts: string[] }
  | { kind: "repeat"; earlier: Call }
  | Exclude<Standing, { kind: "queued" | "repeat" }>
) & { passes?: Call[] };

const mostSuccessesKept = 10_000;

/** A success is for good, so it is looked for once: the search takes longer as the conversation grows. */
export async function hasSucceeded(
  { ledger, local }: Pick<PipelineServices, "ledger" | "local">,
  stream: string,
  tool: string,
): Promise<boolean> {
  if (local.succeeded.has(stream + tool)) return true;
  if (!(await findsSuccess(ledger, stream, tool))) return false;
  if (local.succeeded.size >= mostSuccessesKept) local.succeeded.clear();
  local.succeeded.add(stream + tool);
  return true;
}

async function findsSuccess(ledger: Ledger, stream: string, tool: string): Promise<boolean> {
  if ((await ledger.store.findCalls({ stream, tool, states: ["succeeded"], limit: 1 })).length > 0) return true;
  for await (const repeat of ledger.scan({ stream, tool, states: ["repeated"] })) {
    if ((await ledger.final(repeat)).state === "succeeded") return true;
  }
  return false;
}

/** One proposal's view of the calls before it: its keys, the last identical call and its resource's queue. */
export class Precedents {
  readonly #services: Services;
  readonly #hints: RepeatHints | undefined;
  /** Those of the proposal and of each amendment, so that a repeat of any of them finds the call. */
  readonly #intents: Set<string>;
  /** By intent, the call whose result the requester had at the first look. One answered later was simultaneous. */
  readonly #delivered = new Map<string, string | undefined>();
  #wanted: string[] = [];
  #claims: Claim[] = [];

  constructor(services: Services, call: Call, hints: RepeatHints | undefined) {
    this.#services = services;
    this.#hints = hints;
    this.#intents = new Set(call.intents);
  }

  /** Reads the claims that `draft` wants, and gives the last identical call that counts. */
  async look(draft: Call, stored: Call, candidate: Candidate): Promise<StoredCall | undefined> {
    const { ledger } = this.#services;
    const intents = intentsOf(draft.owner, candidate);
    for (const intent of intents) this.#intents.add(intent);
    draft.intents = [...this.#intents];
    this.#wanted = claimsWanted(draft, stored);
    this.#claims = await ledger.store.claims(this.#wanted);
    const earlier = await lastIdentical(ledger, draft, this.#claims, this.#hints);
    const intent = intents[0] as string;
    if (!this.#delivered.has(intent)) {
      this.#delivered.set(intent, earlier?.deliveredAt === undefined ? undefined : earlier.id);
    }
    if (earlier && earlier.id !== draft.mayRepeat?.callId) {
      const isDelivered = [...this.#delivered.values()].includes(earlier.id);
      const { replayWindowMs, canAsk, singleCall } = draft.mayRepeat ?? this.#hints ?? {};
      const wasDelivered = stored.version > 0 ? earlier.deliveredAt !== undefined : isDelivered;
      draft.mayRepeat = {
        callId: earlier.id,
        undelivered: !wasDelivered || undefined,
        replayWindowMs,
        canAsk,
        singleCall,
      };
    }
    return earlier;
  }

  /** Sets the draft's intents, predecessor and place as it goes. */
  async find(draft: Call, stored: Call, candidate: Candidate): Promise<Finding> {
    const { ledger, clock } = this.#services;
    const earlier = await this.look(draft, stored, candidate);
    const byKey = await judgeKeys(ledger, draft, this.#claims);
    if (byKey) return byKey.kind === "join" ? { kind: "repeat", earlier: byKey.call } : byKey;

    const position = await this.#position(draft);
    const { place, stuckOn, ahead, passes } = position;
    if (draft.resource) draft.place = place;
    // Set A, set B, set A is a new wish only if B happens, so it is judged once B has ended.
    const isAfterAnother = ahead.some(
      (other) => isLaterThan(other, earlier) && (stuckOn !== "other" || other.owner === draft.owner || wasSent(other)),
    );
    // Joining an A that B may have overtaken would report A, and leave B. So it is judged once the first A has ended.
    const overtaken = earlier && (await mayBeOvertaken(ledger, earlier, draft)) ? earlier : undefined;
    const behind = position.behind ?? overtaken;
    const repeat: Repeat =
      earlier && draft.mayRepeat && !isAfterAnother && !overtaken
        ? await judgeRepeat(ledger, draft, draft.mayRepeat, earlier, candidate.tool.definition)
        : { kind: "new" };
    if (repeat.kind === "join") return { kind: "repeat", earlier: repeat.call };
    if (stuckOn === "other") {
      const refusal = refuse("CONFLICT", say("record_unresolved"), { retryable: true });
      return { kind: "conflict", refusal };
    }
    const doubts = await doubtsAbout(ledger, draft, candidate, clock.now());
    if (behind) return { kind: "queued", behind, doubts: doubts.map(({ id }) => id) };
    const questions = doubts.filter(({ id }) => id !== repeat.note?.callId || repeat.kind !== "ask").map(doubtNote);
    if (repeat.kind === "ask") return { kind: "free", questions: [repeat.note, ...questions], notes: [], passes };
    return { kind: "free", questions, notes: repeat.note ? [repeat.note] : [], passes };
  }

  /** The writes that take the wanted claims which `only` accepts. They conflict if a claim has moved since the look. */
  claims(draft: Call, only: (name: string) => boolean = () => true): Write[] {
    return takeClaims(draft, this.#wanted.filter(only), this.#claims);
  }

  isFree(name: string): boolean {
    return this.#claims.every((claim) => claim.name !== name);
  }

  /** A late success revives a failed call without moving its claims, so whoever takes them insists on its version. */
  writtenOffHolders(): Move[] {
    return this.#claims.flatMap(({ call }): Move[] => (call?.state === "failed" ? [[call, {}]] : []));
  }

  /** Whether another call has taken one of its claims since the last look, which may then have judged a stale target. */
  async wasOvertaken(): Promise<boolean> {
    if (this.#wanted.length === 0) return false;
    return !sameHolders(this.#claims, await this.#services.ledger.store.claims(this.#wanted));
  }

  async #position(draft: Call): Promise<QueuePosition> {
    const forerunner = await openForerunner(this.#services.ledger, draft);
    if (!draft.resource) return emptyQueue;
    const isUntouched = draft.place === undefined && this.isFree(draft.resource);
    const position = isUntouched ? emptyQueue : await queuePositionOf(this.#services, draft);
    return { ...position, behind: position.behind ?? forerunner };
  }
}

/** Whether an open change will take effect after the identical call, if it takes effect at all. */
function isLaterThan(open: Call, earlier: Call | undefined): boolean {
  if (!earlier || open.id === earlier.id || earlier.error) return false;
  return !isOpen(earlier.state) || Number(open.place) > Number(earlier.place);
}
