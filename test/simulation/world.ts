import { Bank } from "./bank.ts";
import { chooseBudget } from "./budget.ts";
import { isAtRest, openStates } from "./checker/rest.ts";
import { Database } from "./database.ts";
import { Facts } from "./facts.ts";
import { Faults } from "./faults.ts";
import { Node } from "./node.ts";
import { considerHold } from "./people/approver.ts";
import { operate } from "./people/operator.ts";
import { clockErrorsMs, disturb, skewFor } from "./people/outsiders.ts";
import { Requester } from "./people/requester.ts";
import { Timeline } from "./timeline.ts";
import { chooseTraits } from "./traits.ts";

const stormMs = 2500;
const stepMs = 400;
const mostSteps = 150;
/** The host is told what a tool throws, and of a clock that is far off. */
const expectedErrors = /connection reset|fenced|This node's clock is/;
const roles = {
  ...{ ann: ["payer"], ben: ["payer"], cat: ["payer"] },
  ...{ mia: ["manager", "finance"], max: ["manager"], fay: ["finance"], dan: ["director"], cy: [] },
};

/** One to three nodes on one store, a bank, the people who use them, and a record of all that they said and heard. */
export class World {
  /** What requesters wanted, each with the answers that they were given. */
  wishes = [];
  /** Every statement about a call: to its requester, to an approver or, as an event, to the host. */
  statements = [];
  /** By digest: the holds that people have heard of. */
  holds = new Map();
  /** What approvers were shown and agreed to. */
  signatures = [];
  covers = [];
  pauses = [];
  /** Agent and workflow runs that were asked for. */
  runs = [];
  /** The calls that an operator settled by guessing. */
  misjudged = new Set();
  /** By call: when the runtime announced that it had succeeded after all. */
  lateResults = new Map();
  /** The moments of a backup and of its restoring. */
  forgotten = { from: Infinity, to: Infinity };
  surprises = [];
  nodes = [];
  /** No node starts while the store is being restored. */
  isDown = false;
  #build;
  #observer;
  #underWay = 0;

  constructor(build, seed, { focus = {}, crashAt }) {
    const time = new Timeline(seed);
    this.#build = build;
    this.countersign = build.countersign;
    Object.assign(this, chooseTraits(time, focus), { time, focus });
    this.startedAt = time.now;
    this.faults = new Faults(time, focus.faults, crashAt);
    this.facts = new Facts(time);
    this.bank = new Bank(this);

    this.clockErrorMs = clockErrorsMs[this.clocks];
    this.budget = this.hasBudget ? chooseBudget(this) : undefined;
    this.database = new Database(() =>
      this.countersign.memoryStore(this.clocks === "store" ? { now: () => time.now } : {}),
    );
    for (const person of Object.keys(roles)) this.facts.set(`right ${person}`, true);
    for (const account of ["a", "b"]) this.facts.set(`fee ${account}`, 1);
  }

  definitions(version) {
    const sets = this.kinds.map((kind) => this.#build.definitions(kind, version));
    const tools = sets.flatMap(({ tools }) => tools);
    const budgets = this.budget && [this.budget];
    if (!this.hasRuns) return { tools, budgets };
    return { tools, budgets, agents: sets.map(({ agent }) => agent), workflows: sets.map(({ workflow }) => workflow) };
  }

  rolesOf(id) {
    return this.facts.get(`right ${id}`) ? roles[id] : [];
  }

  /** The world does not end before `work` has. */
  track(work) {
    this.#underWay += 1;
    return work.catch((error) => void this.surprises.push(error)).finally(() => this.#underWay--);
  }

  noteError(error) {
    const isOutage = error instanceof this.countersign.StoreError || error.code === "UNAVAILABLE";
    if (!isOutage && !expectedErrors.test(error.message)) this.surprises.push(error);
  }

  /** Asks any live node. Undefined means that no answer came, and that the node will do no more for this request. */
  async request(work) {
    const node = this.time.pick(this.nodes.filter(({ isDead }) => !isDead));
    if (!node) return this.time.sleep(300);
    return Promise.race([work(node.runtime).catch((error) => this.noteError(error)), node.death]);
  }

  noteStatement(statement) {
    const noted = { ...statement, moment: this.time.moment(), at: this.time.now };
    this.statements.push(noted);
    return noted;
  }

  startNode() {
    const node = new Node(this, this.time.pick(this.versions), skewFor(this));
    const on = (name, listener) => node.runtime.on(name, (event) => node.isDead || listener(event));
    on("held", ({ call, approval }) => considerHold(this, call.id, approval, node.version));
    on("settled", ({ outcome }) => this.noteStatement(outcome));
    on("attention", ({ call }) => {
      if (call.attention === "late_result") this.lateResults.set(call.id, this.time.now);
      if (this.hasOperator && this.time.chance(0.6)) this.track(operate(this));
    });
    this.nodes.push(node);
  }

  replace(node, downMs = this.time.chance(0.1) ? 7000 : this.time.between(10, 400)) {
    if (node.isDead) return;
    node.kill();
    this.track(this.#restart(downMs));
  }

  async #restart(downMs) {
    do await this.time.sleep(downMs);
    while (this.isDown);
    this.startNode();
  }

  /** The calls and runs as a runtime with no faults and no background work shows them. */
  async #readLedger(filter) {
    const { countersign, database, time, runs } = this;
    if (!this.#observer) {
      const clock = { now: () => time.now, elapsedMs: () => time.now, after: () => () => {} };
      const principal = (id) => ({ id });
      const { tools, budgets } = this.budget ? this.definitions(1) : {};
      this.#observer = countersign.createRuntime({
        tools,
        budgets,
        store: database.store,
        principal,
        secret: "simulation",
        clock,
      });
      await this.#observer.start({ background: false });
    }
    return {
      calls: await this.#observer.operator("checker").calls({ ...filter, limit: 1000 }),
      runs: (await Promise.all(runs.map(({ who }) => this.#observer.as(who).runs()))).flat(),
    };
  }

  /** Runs until all is at rest, or for over an hour. Gives the ledger as it then stands. */
  async run() {
    const { time } = this;
    const names = ["ann", "ben", "cat"].slice(0, this.requesterCount);
    for (let count = this.nodeCount; count > 0; count--) this.startNode();
    this.requesters = names.map((name) => new Requester(this, name));
    for (const requester of this.requesters) this.track(requester.live());
    disturb(this);
    time.after(stormMs, () => {
      this.faults.isCalm = true;
    });

    for (let step = 0, idleSteps = 0, restingSteps = 0; step < mostSteps && restingSteps < 2; step++) {
      await time.run(stepMs);
      if (this.#underWay > 0 || this.nodes.some(({ isStalled }) => isStalled)) {
        restingSteps = 0;
        continue;
      }
      const open = await this.#readLedger({ states: openStates });
      restingSteps = isAtRest(this, open) ? restingSteps + 1 : 0;
      if (restingSteps > 0) continue;
      const mayNeedOperator = open.calls.some(({ attention }) => attention) || open.runs.length > 0;
      if (this.hasOperator && mayNeedOperator) this.track(operate(this));
      const isMoving = open.calls.some(({ state }) => state === "running");
      if (++idleSteps > 6 && idleSteps % 3 === 0 && !isMoving) time.skip(Math.min(idleSteps ** 3, 300_000));
    }
    const ledger = await this.#readLedger({});
    return { ...ledger, budgets: this.budget && (await this.#observer.operator("checker").budgets()) };
  }
}
