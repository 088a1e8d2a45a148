import type { Ledger } from "../ledger/ledger.ts";
import { endStep } from "../ledger/steps.ts";
import { attemptsThatMayHaveLanded, type Call, isUnsent } from "../model/call.ts";
import type { Clock } from "../model/clock.ts";
import { plainError } from "../model/errors.ts";
import type { StoredRecord } from "../model/store.ts";
import { say } from "../model/text/phrase.ts";
import type { Background } from "../scheduling/background.ts";
import { hasFingerprint } from "../tools/fingerprint.ts";
import type { RegisteredTool, Registry } from "../tools/registry.ts";

interface Services {
  ledger: Ledger;
  registry: Registry;
  background: Background;
  clock: Clock;
  newId: (prefix: string) => string;
}

/** Asks whether any process has a version of a tool. Its id is the fingerprint, and deleting it answers "here". */
type RollCall = StoredRecord<{ tool: string; question: string }>;

const kind = "roll_call";
/** Looks for which a roll call must stand unanswered. Counting looks, not time, keeps an outage from counting. */
const looksUntilGone = 3;
/** Looks after which a version is asked for again, in case it has been rolled back to. */
const looksUntilForgotten = 30;

/** The version of its tool that a call is bound to: the one that sent it, or else the one that was signed for. */
function fingerprintFor(call: Call): string | undefined {
  const sent = call.doubt?.resend === "operator" ? undefined : attemptsThatMayHaveLanded(call).at(-1)?.fingerprint;
  return (call.doubt && sent) ?? call.approval?.fingerprint;
}

export function isVersionFor(call: Call, tool: RegisteredTool): boolean {
  const fingerprint = fingerprintFor(call);
  return fingerprint === undefined || hasFingerprint(tool, fingerprint);
}

/** During a deploy, leaves each call to a process with its version of the tool, and finds out when none is left. */
export class Versions {
  readonly #services: Services;
  /** The versions that calls need, of tools that this process has in another version. */
  readonly #missed = new Map<string, { tool: string; question?: string; looks: number }>();
  #scanned: { revision: number; cursor?: string } | undefined;

  constructor(services: Services) {
    this.#services = services;
  }

  /** Whether this process should leave an open call to another, which may still have its version. */
  isForAnother(call: Call, tool: RegisteredTool): boolean {
    if (isVersionFor(call, tool)) return false;
    const fingerprint = fingerprintFor(call) as string;
    const missed = this.#missed.get(fingerprint) ?? { tool: call.tool, looks: 0 };
    this.#missed.set(fingerprint, missed);
    return missed.looks < looksUntilGone;
  }

  /** One round: answers other processes' roll calls, and makes this one's. */
  async look(): Promise<void> {
    const { ledger, registry } = this.#services;
    await this.#scanHolds();
    const rollCalls: RollCall[] = await ledger.store.findRecords({ kind, limit: 1000 });
    for (const { id, version, body } of rollCalls) {
      const tool = registry.get(body.tool);
      if (tool && hasFingerprint(tool, id)) await ledger.write([{ type: "delete", kind, id, version }]);
    }
    for (const fingerprint of this.#missed.keys()) {
      await this.#callRoll(
        fingerprint,
        rollCalls.find(({ id }) => id === fingerprint),
      );
    }
  }

  /** A held call is not due, so no sweep would come across it. Each is read once, and again if the tools change. */
  async #scanHolds(): Promise<void> {
    const { ledger, registry } = this.#services;
    if (this.#scanned?.revision !== registry.revision) this.#scanned = { revision: registry.revision };
    const scanned = this.#scanned;
    for await (const call of ledger.scan({ states: ["held"], cursor: scanned.cursor })) {
      const tool = registry.of(call);
      if (tool) this.isForAnother(call, tool);
      scanned.cursor = call.id;
    }
  }

  async #callRoll(fingerprint: string, standing: RollCall | undefined): Promise<void> {
    const { ledger, background, clock, newId } = this.#services;
    const missed = this.#missed.get(fingerprint);
    if (!missed) return;
    const question = standing?.body.question ?? newId("question");
    missed.looks = question === missed.question ? missed.looks + 1 : 0;
    missed.question = question;
    if (!standing) {
      const body = { tool: missed.tool, question };
      await ledger.write([
        { type: "record", record: { kind, id: fingerprint, version: 1, closedAt: clock.now(), body } },
      ]);
    } else if (missed.looks >= looksUntilForgotten) {
      this.#missed.delete(fingerprint);
      await ledger.write([{ type: "delete", kind, id: fingerprint, version: standing.version }]);
    } else if (missed.looks >= looksUntilGone) {
      await this.#endHolds(missed.tool, fingerprint);
      background.wakeAt(clock.now());
    }
  }

  async #endHolds(tool: string, fingerprint: string): Promise<void> {
    const { ledger } = this.#services;
    const message = say("tool_version_gone");
    for await (const held of ledger.scan({ states: ["held"], tool })) {
      await ledger.update(held, (call) =>
        isUnsent(call) && call.approval?.fingerprint === fingerprint
          ? endStep("denied", plainError(call.id, "CONFLICT", message), { failedCheck: "approval" })
          : undefined,
      );
    }
  }
}
