import { memoryStore } from "../../src/stores/memory.fixture.ts";
import { Bank } from "./bank.ts";
import { isAtRest, violations } from "./checker.ts";
import { Faults } from "./faults.ts";
import { Node } from "./node.ts";
import { operator, requester } from "./people.ts";
import { Timeline } from "./timeline.ts";
import { defineTools } from "./tools.ts";

const stormMs = 2500;
const longestCalmMs = 120_000;

/** One to three nodes on one store, a bank, and the people who use them. */
class World {
  store = memoryStore();
  people = { ann: [], ben: [], mia: ["manager"], max: ["manager"] };
  revokedAt = {};
  /** What approvers were shown and agreed to. */
  approvals = [];
  /** Every outcome that a requester was given. */
  told = [];
  surprises = [];

  constructor(countersign, tools, seed, crashAt) {
    this.countersign = countersign;
    this.tools = tools;
    this.time = new Timeline(seed);
    this.faults = new Faults(this.time, crashAt);
    this.bank = new Bank(this.time);
    this.nodes = Array.from({ length: this.time.between(1, 3) }, () => new Node(this));
  }

  replace(dead) {
    this.time.after(this.time.chance(0.15) ? 4500 : this.time.between(10, 400), () => {
      this.nodes[this.nodes.indexOf(dead)] = new Node(this);
    });
  }

  /** Someone with write access to the database, but not the secret, raises an amount. */
  async tamper(id) {
    const [call] = await this.store.calls([id]);
    if (!call || call.attempts.length > 0) return;
    const changed = { ...call, version: call.version + 1, arguments: { ...call.arguments, cents: 99_999 } };
    await this.store.commit([{ type: "call", call: changed }]);
  }

  async run() {
    const { time } = this;
    const wishes = Array.from({ length: time.between(1, 3) }, (_, index) => requester(this, `wish${index}`));
    let isAsking = true;
    void Promise.all(wishes).then(() => {
      isAsking = false;
    });
    const hasOperator = time.chance(0.7);
    time.after(stormMs, () => {
      this.faults.isCalm = true;
    });
    for (let waitedMs = 0, restingFor = 0; ; waitedMs += 500) {
      await time.run(500);
      const calls = await this.store.findCalls({ limit: 1000 });
      restingFor = !isAsking && calls.every((call) => isAtRest(call, calls)) ? restingFor + 1 : 0;
      // Requests that are still on their way get time to land.
      if (restingFor > 3 || waitedMs > longestCalmMs) return calls;
      if (hasOperator && calls.some(({ attention }) => attention)) void operator(this);
    }
  }
}

/** Gives a function that runs one seed against this build of the package. The same seed always runs the same way. */
export function simulator(countersign) {
  const tools = defineTools(countersign);
  return async (seed, crashAt) => {
    const world = new World(countersign, tools, seed, crashAt);
    const calls = await world.run();
    const { struck, boundaries } = world.faults;
    return { violations: violations(world, calls), calls, effects: world.bank.effects, struck, boundaries, world };
  };
}
