import { chooseHabits } from "../traits.ts";
import { clients } from "./clients.ts";
import { startRun } from "./run-owner.ts";
import { Wish } from "./wish.ts";

const statusOfState = {
  succeeded: "succeeded",
  failed: "failed",
  denied: "failed",
  expired: "failed",
  cancelled: "failed",
};

/** A person with a few wishes, whose model and client repeat each in every way that must not make it happen again. */
export class Requester {
  #serial = 0;
  #turn = "m";
  /** Responses that the runtime is known to have stored. They can be handled again at any time. */
  #stored = [];

  constructor(world, name) {
    const { client, remembers, changesSettings, account, locks, approval } = chooseHabits(world);
    Object.assign(this, { world, name, client, remembers, changesSettings });
    this.habits = { account, cents: 100, locks, approval };
  }

  async live() {
    const { world } = this;
    const { time } = world;
    if (world.hasRuns && time.chance(0.7)) return startRun(this);
    if (this.changesSettings) await this.#changeSettings();
    else for (let count = this.remembers ? 3 : time.pick([1, 1, 2]); count > 0; count--) await this.#pay();
    if (this.#stored.length > 0 && time.chance(0.3)) await this.#propose(...time.pick(this.#stored));
  }

  newPayment(kind = this.world.time.pick(this.world.kinds)) {
    const { time } = this.world;
    const account = time.chance(0.2) ? "b" : this.habits.account;
    const input = {
      ...this.habits,
      account,
      ref: this.#newName(),
      keyed: kind !== "keyless" && (this.world.focus.keyed ?? time.chance(0.3)),
    };
    return new Wish(this.world, this.name, "pay", kind, input);
  }

  #newName() {
    return `${this.name}${++this.#serial}`;
  }

  /** A, B, A and the like: one at a time, or in one response. */
  async #changeSettings() {
    const { world, name, habits } = this;
    const { time, kinds } = world;
    const wishFor = (value) => new Wish(world, name, "set", time.pick(kinds), { ...habits, value, keyed: false });
    const values = time.pick(["ABA", "ABA", "BAB", "AA", "AB", "B"]).split("");
    if (this.client === "chat" && (world.focus.inOneResponse ?? time.chance(0.25)))
      return this.#pursue(values.map(wishFor));
    for (const value of values) await this.#pursue([wishFor(value)], 2);
  }

  async #pay() {
    const { world, name } = this;
    const { time, faults } = world;
    if (this.client === "chat" && time.chance(0.2)) return this.#pursue([this.newPayment(), this.newPayment()]);
    const [payment, outages] = [this.newPayment(), faults.struck.outage];
    await this.#pursue([payment]);
    if (!payment.hasSucceeded || payment.isReworded || time.chance(0.6)) return;
    const isUndone = time.chance(0.6) && (await this.#undo(payment));
    // If an outage kept the runtime from noting that a result was delivered, it takes the next proposal for its collection.
    const wasDelivered = faults.struck.outage === outages && payment.answers.some(({ isDelivery }) => isDelivery);
    const canBeMeantTwice = wasDelivered && !payment.input.keyed && this.client !== "gateway";
    if (!isUndone && !canBeMeantTwice) return;
    if (!isUndone) this.#turn = this.#newName();
    if (time.chance(0.6)) await this.#pursue([new Wish(world, name, "pay", payment.kind, payment.input)], 2, true);
  }

  async #undo(payment) {
    const { world, name } = this;
    const { callId } = payment.answers.find(({ status }) => status === "succeeded");
    const wish = new Wish(world, name, "refund", payment.kind, payment.input);
    const ask = async () => {
      wish.requests += 1;
      const outcome = await this.request((actor) => actor.undo(callId));
      // An undo that is refused outright has no call of its own, and bears the payment's id.
      if (outcome) wish.hear(outcome.callId === callId ? { ...outcome, callId: undefined } : outcome);
    };
    for (let rounds = world.time.between(1, 2); rounds > 0; rounds--) {
      await Promise.all([ask(), world.time.chance(0.3) && ask()]);
      await world.time.sleep(world.time.between(1, 250));
    }
    return wish.hasSucceeded;
  }

  /** After a backup is restored the runtime has forgotten calls, so nobody repeats them. */
  async request(work) {
    const { world } = this;
    return world.forgotten.to < Infinity ? undefined : world.request((runtime) => work(runtime.as(this.name)));
  }

  /** Proposes wishes as one response, and then again: as that response, as a new one or in a new turn. */
  async #pursue(wishes, mostRounds = 3, keepsTurn = false) {
    const { time, faults } = this.world;
    const [wish] = wishes;
    if (!keepsTurn && time.chance(0.5)) this.#turn = this.#newName();
    let place = { conversation: this.name, turn: this.#turn, response: this.#newName(), key: this.#newName() };
    const nextPlace = () => {
      // After another change in between, a new response that is identical is a new wish. So several are only handled again.
      if (wishes.length > 1 || wish.requests === 0 || time.chance(0.35)) return place;
      if (time.chance(0.35)) this.#turn = this.#newName();
      place = { ...place, turn: this.#turn, response: this.#newName() };
      return place;
    };
    for (let rounds = time.between(1, mostRounds); rounds > 0; rounds--) {
      await time.sleep(time.between(1, this.world.hasPause ? 900 : 200));
      const outages = faults.struck.outage;
      const copies = Array.from({ length: time.chance(0.2) ? 2 : 1 }, () => this.#propose(wishes, nextPlace()));
      const answers = (await Promise.all(copies)).map((outcomes) => outcomes?.[0]);
      // The guard against rewording starts when the doubt is stored, which an outage puts off.
      const wasStored = faults.struck.outage === outages;
      if (wishes.length === 1 && wasStored && this.#mayReword(wish, answers))
        return this.#reword(wish, answers[0], place);
      if (answers[0] && answers[0].status !== "succeeded" && time.chance(0.5)) await this.#lookUp(wish, answers[0]);
    }
    if (this.client === "chat" && time.chance(0.15))
      await this.request((actor) => actor.turn({ conversation: this.name, id: this.#turn }).end());
  }

  async #propose(wishes, place, proposals = wishes.map(({ proposal }) => proposal)) {
    const isFirst = wishes[0].requests === 0;
    for (const wish of wishes) wish.requests += 1;
    const outcomes = await this.request((actor) => clients[this.client](actor, proposals, place));
    for (const [index, outcome] of outcomes?.entries() ?? []) {
      // Changes in one response are meant in their order. With no resource, one that waits is passed by the next.
      const before = outcomes[index - 1];
      const follows = this.habits.locks || (isFirst && before?.status === "succeeded") ? before?.callId : undefined;
      const isDelivery = outcome.status === "succeeded";
      wishes[index].hear(outcome, {
        isDelivery,
        follows,
      });
    }
    if (this.client === "chat" && outcomes?.every(({ status }) => status === "succeeded" || status === "held"))
      this.#stored.push([wishes, place, proposals]);
    return outcomes;
  }

  /** With a resource it is the tool's `check` that catches a rewording, and a caller's key says that there is none. */
  #mayReword(wish, answers) {
    // While the first wording is only held, nothing but the second's own approval stands in its way.
    const isHeld = (answer) => answer?.status === "held" && wish.input.approval !== "never" && !this.remembers;
    const isOpen = (answer) => (answer?.status === "unknown" && !answer.answer) || isHeld(answer);
    const isOneCall = wish.answers.every(({ callId }) => callId === answers[0]?.callId);
    if (wish.verb !== "pay" || wish.input.locks || this.client === "keyed" || !isOneCall) return false;
    return !wish.hasSucceeded && answers.every(isOpen) && this.world.time.chance(0.4);
  }

  async #reword(wish, { callId }, place) {
    const { time, faults } = this.world;
    Object.assign(wish, { isReworded: faults.note("rewording"), firstWording: callId });
    this.#stored = [];
    await time.sleep(time.between(1, 600));
    const reworded = { ...wish.proposal, arguments: { ...wish.input, memo: "once more" } };
    await this.#propose([wish], { ...place, response: this.#newName() }, [reworded]);
    this.#stored = [];
  }

  /** Learns what became of a call without proposing it again, so that the model is not told. */
  async #lookUp(wish, { callId, status }) {
    const { time, faults } = this.world;
    if (status === "failed") return;
    await time.sleep(time.between(50, 500));
    faults.note("result read, not delivered");
    if (time.chance(0.5)) {
      const call = await this.request((actor) => actor.inspect(callId));
      if (statusOfState[call?.state]) wish.hear({ callId, status: statusOfState[call.state], error: call.error });
    } else {
      const outcome = await this.request((actor) => actor.wait(callId, { timeoutMs: 200 }));
      if (outcome) wish.hear(outcome);
    }
  }
}
