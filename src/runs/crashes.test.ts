import { describe, expect, it } from "vitest";
import { z } from "zod";
import { defineTool, defineWorkflow, StoreError } from "../index.ts";
import { fakeClock } from "../quality/testing/index.ts";
import { calls, createWorld, embeddedSite } from "./suite/world.fixture.ts";

/** A store whose process dies at its nth commit after it has started, just before or just after that commit lands. */
function dying(store, fatalCommit, lands) {
  const state = { commits: 0, isStarted: false, dead: false };
  const refuse = () => Promise.reject(new StoreError("The process is dead."));
  const commit = async (writes) => {
    if (state.dead) return refuse();
    if (!state.isStarted || ++state.commits < fatalCommit) return store.commit(writes);
    state.dead = true;
    if (lands) await store.commit(writes);
    return refuse();
  };
  return { state, store: { ...store, commit } };
}

/** Runs `name` with a crash at one commit, and lets a second process finish it. */
async function survive(name, fatalCommit, lands) {
  const world = await createWorld(embeddedSite);
  const clock = fakeClock();
  const landed = new Map();
  const asked = (tool, fields) =>
    defineTool({
      name: tool,
      description: "",
      effect: "draft",
      input: z.object({}),
      authorize: () => true,
      execute: ({ idempotencyKey }) => {
        world.effects.push(tool);
        landed.set(idempotencyKey, true);
        return {};
      },
      reconcile: ({ idempotencyKey }) =>
        landed.has(idempotencyKey) ? { status: "applied", output: {} } : { status: "absent" },
      ...fields,
    });
  const tools = [asked("first", { undo: () => ({ name: "revert" }) }), asked("second"), asked("revert")];
  const inner = defineWorkflow({
    name: "inner",
    description: "Does the second.",
    input: z.object({}),
    tool: { authorize: () => true, approval: "never" },
    run: ({ step }) => step.call("second", "second", {}),
  });
  const flow = defineWorkflow({
    name: "flow",
    async run({ step }) {
      await step.parallel([step.call("first", "first", {}), step.call("look", "look", { id: "l" })]);
      await step.call("charge", "decline", { id: "c" });
    },
  });
  const script = [calls(["first"], ["look", { id: "l" }]), calls(["inner"]), "Done."];
  const agent = world.agent(script, { tools: ["first", "look", "inner"] });
  const options = { tools, agents: [agent], workflows: [flow, inner], clock };
  const request = { id: "m1", prompt: "Go." };

  const { state, store } = dying(world.site.options().store, fatalCommit, lands);
  const doomed = await world.start({ ...options, store });
  state.isStarted = true;
  let ended = false;
  const running = doomed.alice.run(name, request).catch(() => {});
  running.then(() => (ended = true));
  while (!ended && !state.dead) await clock.advance(50);
  const crashed = state.dead;
  state.dead = true;
  let closed = false;
  doomed.runtime.close({ timeoutMs: 1 }).finally(() => (closed = true));
  while (!closed) await clock.advance(50);

  const { alice, runtime } = await world.start(options);
  const { runId } = await alice.startRun(name, request);
  let run = await alice.getRun(runId);
  for (let tries = 0; !run.finishedAt && tries < 500; tries++) {
    await clock.jump(2000);
    run = await alice.getRun(runId);
  }
  await runtime.close();
  return { crashed, run, effects: world.effects, asks: world.requests.length };
}

describe.each([true, false])("a crash at any commit (which lands: %s)", (lands) => {
  async function atEachCommit(name, check) {
    for (let fatalCommit = 1; ; fatalCommit++) {
      const result = await survive(name, fatalCommit, lands);
      check(result, `commit ${fatalCommit}`);
      if (!result.crashed) return expect(fatalCommit).toBeGreaterThan(8);
    }
  }

  it("leaves an agent to finish, with each effect once and at most one answer lost", () =>
    atEachCommit("helper", ({ run, effects, asks }, where) => {
      expect({ status: run.status, text: run.text, effects }, where).toEqual({
        status: "completed",
        text: "Done.",
        effects: ["first", "second"],
      });
      expect(asks, where).toBeLessThanOrEqual(4);
    }));

  it("leaves a workflow to compensate, with each effect once", () =>
    atEachCommit("flow", ({ run, effects }, where) => {
      // The declined charge cannot be asked, so a crash while it is sent must hold the compensation back.
      const isInDoubt = run.waitingFor.some(({ type, tool }) => type === "unknown" && tool === "decline");
      expect(effects, where).toEqual(isInDoubt ? ["first"] : ["first", "revert"]);
      expect(run.compensation, where).toBe(isInDoubt ? undefined : "complete");
    }));
});
