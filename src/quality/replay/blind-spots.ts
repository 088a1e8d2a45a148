import { isRefusal } from "../../core/model/errors.ts";
import type { Principal } from "../../core/model/principal.ts";

/** Each check that a replay may be unable to judge, and why. */
export const unjudgedChecks = {
  arguments: "the record did not keep arguments that were refused unread",
  roles: "the principal's roles are not known; give --role, or a `principal` lookup with the tools",
  contexts: "a log does not say which page or step the user was on",
  load: "whether the target exists needs the live system",
  authorize: "it reads the target, or rights that are not known",
  policy: "it reads the target, or rights that are not known",
  check: "the target's present state needs the live system",
  approval: "the rule reads the target",
  key: "a business key was compared only within its conversation",
  budget: "it reads the target, or a log has no times and each conversation was counted by itself",
  rateLimit: "it depends on the timing of all traffic",
} as const;

export type Check = keyof typeof unjudgedChecks;

/** Stands in for what the record of one call lacks, and notices which checks reach for it. */
export class BlindSpots {
  readonly unjudged = new Set<Check>();
  #readTarget = false;
  #readRights = false;

  /** A target that stops whatever looks into it. */
  missingTarget(): object {
    const stop = (): never => {
      this.#readTarget = true;
      throw new Error("The record has no target.");
    };
    // `await` asks every value for `then`, which is no look into it.
    const get = (_target: object, name: string | symbol): undefined => (name === "then" ? undefined : stop());
    return new Proxy({}, { get, has: stop, ownKeys: stop });
  }

  withoutRights(principal: Principal): Principal {
    const get = (): undefined => {
      this.#readRights = true;
    };
    return Object.defineProperties({ ...principal }, { roles: { get }, attributes: { get } });
  }

  /** Gives undefined if the check looked into a missing target, or refused for want of rights that are not known. */
  async attempt<Value>(check: Check, run: () => Promise<Value>): Promise<Value | undefined> {
    this.#readTarget = this.#readRights = false;
    try {
      const value = await run();
      if (!this.#readTarget) return value;
    } catch (error) {
      if (!isRefusal(error) || !(this.#readTarget || this.#readRights)) throw error;
    }
    this.unjudged.add(check);
    return undefined;
  }
}
