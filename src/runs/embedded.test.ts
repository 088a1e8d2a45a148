import { describe, expect, it } from "vitest";
import { z } from "zod";
import { defineAgent, defineWorkflow } from "../index.ts";
import { fakeClock, scriptedModel } from "../quality/testing/index.ts";
import { approveNext, calls, createWorld, embeddedSite, eventually, gate } from "./suite/world.fixture.ts";

const dayMs = 24 * 60 * 60 * 1000;
const flow = (run, fields = {}) => defineWorkflow({ name: "flow", run, ...fields });

describe("over days", () => {
  async function afterDays(clock, days, actor, runId) {
    await clock.jump(days * dayMs);
    return eventually(async () => {
      await clock.advance(1000);
      const run = await actor.getRun(runId);
      expect(run.finishedAt).toBeDefined();
      return run;
    });
  }

  it("a workflow sleeps past retention's horizon, and still compensates", async () => {
    const { start, effects } = await createWorld(embeddedSite);
    const clock = fakeClock();
    const run = async ({ step }) => {
      await step.call("book", "book", { id: "b" });
      await step.sleep("month", { ms: 30 * dayMs });
      await step.call("charge", "decline", { id: "c" });
    };
    const { alice } = await start({ workflows: [flow(run)], clock, retentionMs: 2 * dayMs });
    const { runId } = await alice.run("flow");
    for (let day = 0; day < 29; day++) await clock.jump(dayMs).then(() => clock.advance(1000));
    expect((await alice.getRun(runId)).waitingFor).toMatchObject([{ type: "time", step: "month" }]);
    expect(await afterDays(clock, 1, alice, runId)).toMatchObject({ reason: "step_failed", compensation: "complete" });
    expect(effects).toEqual(["book b", "unbook b"]);
  });

  it("an agent is told that its approval expired, and the wait does not count as working time", async () => {
    const { start, agent } = await createWorld(embeddedSite);
    const clock = fakeClock();
    const { alice } = await start({
      agents: [agent([calls(["pay", { id: "p" }]), ({ results }) => results[0].text])],
      clock,
    });
    const { runId } = await alice.run("helper", { prompt: "Pay." });
    expect(await afterDays(clock, 2, alice, runId)).toMatchObject({
      status: "completed",
      text: expect.stringContaining("EXPIRED"),
    });
  });

  it("a run whose workflow no process has stops with a clear message", async () => {
    const { start } = await createWorld(embeddedSite);
    const clock = fakeClock();
    const first = await start({ workflows: [flow(({ step }) => step.sleep("nap", { ms: 1000 }))], clock });
    const { runId } = await first.alice.run("flow");
    await first.runtime.close();
    const { alice } = await start({ workflows: [flow(async () => {}, { name: "other" })], clock });
    await clock.advance(5000);
    expect((await afterDays(clock, 1, alice, runId)).error.message).toBe(
      'No process has had the workflow "flow" for a day.',
    );
  });
});

describe("the embedded engine", () => {
  it("keeps a run through a model slower than its lease", async () => {
    const { start, agent, requests } = await createWorld(embeddedSite);
    const clock = fakeClock();
    const { opened, open } = gate();
    const options = { agents: [agent(() => opened)], clock, leaseMs: 3000 };
    const { alice } = await start(options);
    await start(options);
    const running = alice.run("helper", { prompt: "Think." });
    await clock.advance(20_000);
    open("Done.");
    expect([(await running).text, requests.length]).toEqual(["Done.", 1]);
  });

  it("goes on after the host's directory was down", async () => {
    const { start, people, errors } = await createWorld(embeddedSite);
    let isDown = false;
    const principal = (id) => (isDown ? Promise.reject(new Error("The directory is down.")) : people.get(id));
    const { alice } = await start({ workflows: [flow(({ step }) => step.sleep("nap", { ms: 500 }))], principal });
    const { runId } = await alice.run("flow");
    isDown = true;
    await eventually(() => expect(errors).not.toEqual([]));
    isDown = false;
    expect((await alice.waitForRun(runId)).status).toBe("completed");
  });

  it("with no background work, still serves its own callers, and leaves a started run to others", async () => {
    const { start, agent } = await createWorld(embeddedSite);
    const agents = [
      agent(({ prompt, turnStep }) => (prompt === "Pay." && turnStep === 0 ? calls(["pay", { id: "p" }]) : prompt)),
    ];
    const { alice } = await start({ agents, background: false });
    expect((await alice.run("helper", { conversation: "c", prompt: "Pay." })).status).toBe("waiting");
    expect((await alice.run("helper", { conversation: "c", prompt: "Well?" })).text).toBe("Well?");
    const { runId } = await alice.startRun("helper", { prompt: "Later." });
    expect((await alice.waitForRun(runId, { timeoutMs: 50 })).status).toBe("running");
    await start({ agents });
    expect((await alice.waitForRun(runId)).text).toBe("Later.");
  });

  it("resumes a run that was approved by a process with no agents", async () => {
    const { start, agent } = await createWorld(embeddedSite);
    const agents = [agent([calls(["pay", { id: "p" }]), "Paid."])];
    const first = await start({ agents });
    const { runId, outcomes } = await first.alice.run("helper", { prompt: "Pay." });
    await first.runtime.close();
    const plain = await start();
    await approveNext(plain.bob);
    await plain.alice.wait(outcomes[0].callId);
    expect((await (await start({ agents })).alice.waitForRun(runId)).text).toBe("Paid.");
  });

  it("lists runs newest first, by filter and page", async () => {
    const { start, agent } = await createWorld(embeddedSite);
    const { alice } = await start({ agents: [agent(() => "Hi.")], workflows: [flow(({ step }) => step.event("go"))] });
    const ids = [];
    for (const conversation of ["a", "b", "a"])
      ids.push((await alice.run("helper", { conversation, prompt: "Hi" })).runId);
    ids.push((await alice.run("flow")).runId);
    const listed = async (filter) => (await alice.runs(filter)).map(({ runId }) => ids.indexOf(runId));
    expect(await listed({ limit: 2, cursor: ids[3] })).toEqual([2, 1]);
    expect(await listed({ conversation: "a" })).toEqual([2, 0]);
    expect(await listed({ status: "waiting" })).toEqual([3]);
    expect(await alice.runnables()).toMatchObject([
      { name: "helper", model: { provider: "scripted" } },
      { kind: "workflow" },
    ]);
  });
});

describe("a mistake is named", () => {
  const model = scriptedModel([]);
  const sound = { name: "helper", instructions: "Help.", model };

  it.each([
    [{ name: "my agent" }, "must be 1 to 64 letters"],
    [{ limits: { step: 3 } }, 'no field "step"'],
    [{ limits: { steps: 0 } }, "above zero"],
    [{ tools: "look" }, "a list of names"],
    [{ model: "gpt" }, "needs a model"],
  ])("in an agent: %j", (fields, message) => {
    expect(() => defineAgent({ ...sound, ...fields })).toThrow(message);
  });

  it("in a runtime's lists", async () => {
    const { start } = await createWorld(embeddedSite);
    await expect(start({ agents: [{ ...sound, tools: ["publsh"] }] })).rejects.toThrow('Did you mean "publish"?');
    await expect(start({ agents: [sound, sound] })).rejects.toThrow("Two agents or workflows");
  });

  it.each([
    ["helpr", { prompt: "Hi" }, "There are: helper, flow."],
    ["helper", { prompt: " " }, "needs a prompt"],
    ["helper", "Hi", "must be an object"],
    ["helper", { prompt: "Hi", conversation: "" }, "conversation must be"],
    ["helper", { prompt: "Hi", untrusted: "text" }, "untrusted must be a list"],
    ["flow", { input: { n: "one" } }, "is not valid: n:"],
    ["flow", { input: { n: 1, extra: true } }, "extra"],
  ])("in a request to %s: %j", async (name, request, message) => {
    const { start } = await createWorld(embeddedSite);
    const { alice } = await start({
      agents: [sound],
      workflows: [flow(async () => {}, { input: z.object({ n: z.number() }) })],
    });
    await expect(alice.run(name, request)).rejects.toThrow(message);
    expect(await alice.runs()).toEqual([]);
  });

  it.each([
    [({ step }) => step.value("x", () => 1).then(() => step.value("x", () => 2)), 'Two steps are called "x"'],
    [({ step }) => step.sleep("nap", 500), "needs { ms"],
    [({ step }) => step.parallel([1, 2, 3, 4].map((n) => step.value(`${n}`, () => n))), "limit of 3 steps"],
    [() => new Promise(() => {}), "outside a step"],
  ])("in a workflow's code: %#", async (run, message) => {
    const { start } = await createWorld(embeddedSite);
    const { alice } = await start({ workflows: [flow(run, { limits: { steps: 3 } })], limits: { guardMs: 500 } });
    expect((await alice.run("flow")).error.message).toContain(message);
  });
});

it("a run sends no change and gives no answer while a commit is unflushed", async () => {
  const { start, agent, site, change } = await createWorld(embeddedSite);
  const { store } = site.options();
  const seen = [];
  let isUnflushed = false;
  const commit = async (writes, options) => {
    const isApplied = await store.commit(writes, options);
    if (isApplied) isUnflushed = options?.flushLater === true;
    if (isUnflushed) seen.push("put off");
    return isApplied;
  };
  const tools = [change("send", { execute: () => void seen.push(`sent ${isUnflushed}`) })];
  const script = ({ results }) => (results.length > 0 ? "Done." : calls(["send", { id: String(seen.length) }]));
  const agents = [agent(script, { tools: ["send"] })];
  const { alice } = await start({ store: { ...store, commit }, tools, agents });

  await alice.run("helper", { prompt: "Send." });
  expect([seen, isUnflushed]).toEqual([["put off", "put off", "sent false"], false]);
  seen.length = 0;
  await alice.startRun("helper", { prompt: "Send." });
  expect(seen).toEqual([]);
});

it("a streamed run asks the model while its prompt is being flushed, and shows nothing of the answer until it is", async () => {
  const { start, agent, site } = await createWorld(embeddedSite);
  const { store } = site.options();
  const written = gate();
  const seen = [];
  const commit = async (writes, options) => {
    if (!writes.some(({ entry }) => entry?.kind === "prompt")) return store.commit(writes, options);
    await written.opened;
    const isApplied = await store.commit(writes, options);
    seen.push("flushed");
    return isApplied;
  };
  const helper = agent(["Hello, and welcome."]);
  const respond = (request) => helper.model.respond(request).finally(written.open);
  const { alice } = await start({
    store: { ...store, commit },
    agents: [{ ...helper, model: { ...helper.model, respond } }],
  });

  for await (const { type, text } of alice.stream("helper", { prompt: "Hi." }))
    seen.push(type === "delta" ? text : type);
  expect(seen).toEqual(["started", "flushed", "Hello, a", "nd welco", "me.", "text", "finished"]);
});
