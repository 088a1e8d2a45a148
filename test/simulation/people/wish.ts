import { considerHold } from "./approver.ts";

/** Two wishes or effects are alike if only their wording differs. Nobody wishes for a tampered amount. */
export function likenessOf({ who, verb, kind, input }) {
  return [who, verb, kind, input.account, input.ref ?? input.value].join(" ");
}

/** One change that a person wants made once, however often and in whatever words it is then proposed. */
export class Wish {
  requests = 0;
  answers = [];
  #world;

  constructor(world, who, verb, kind, input) {
    Object.assign(this, { who, verb, kind, input, madeAt: world.time.moment(), at: world.time.now });
    this.#world = world;
    world.wishes.push(this);
  }

  get proposal() {
    return { name: `${this.verb}_${this.kind}`, arguments: this.input };
  }

  get hasSucceeded() {
    return this.answers.some(({ status }) => status === "succeeded");
  }

  effectsSinceMade() {
    const isOwn = (effect) => effect.moment > this.madeAt && likenessOf(effect) === likenessOf(this);
    return this.#world.bank.effects.filter(isOwn);
  }

  /** Notes an outcome that the requester was given for this wish. */
  hear(outcome, more) {
    this.answers.push(this.#world.noteStatement({ ...outcome, ...more, wish: this }));
    if (outcome.status === "held") considerHold(this.#world, outcome.callId, outcome.approval);
  }
}
