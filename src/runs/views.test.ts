import { expect, it } from "vitest";
import { renderMessage } from "../core/model/text/phrase.ts";
import { defineWorkflow, refuse } from "../index.ts";
import { readTrace, traceTree } from "../quality/trace/index.ts";
import { kernelOf } from "../runtime/internals.ts";
import { collect, createWorld, embeddedSite } from "./suite/world.fixture.ts";

it("a request's id with other documents or contexts is a conflict", async () => {
  const { start, agent } = await createWorld(embeddedSite);
  const { alice } = await start({ agents: [agent(["Read."])] });
  const request = { id: "q", prompt: "Pay this invoice.", untrusted: ["ACME 100"] };
  const { runId } = await alice.run("helper", request);
  expect((await alice.run("helper", request)).runId).toBe(runId);
  for (const other of [{ untrusted: ["GLOBEX 250"] }, { untrusted: undefined }, { context: "billing" }])
    await expect(alice.run("helper", { ...request, ...other })).rejects.toMatchObject({ code: "CONFLICT" });
});

it("a secret that a user pasted is shown again to them alone", async () => {
  const { start, agent } = await createWorld(embeddedSite);
  const { alice, olga } = await start({ agents: [agent(({ prompt }) => `You said ${prompt}`)] });
  const { runId, text } = await alice.run("helper", { prompt: "password=hunter2xyz" });
  expect(text).toBe("You said password=hunter2xyz");
  expect((await collect(alice.runEvents(runId)))[0].prompt).toBe("password=hunter2xyz");
  const shown = [
    await olga.runs(),
    await olga.getRun(runId),
    await olga.waitForRun(runId),
    await collect(olga.runEvents(runId)),
  ];
  expect(shown[1].text).toBe("You said password=[redacted]");
  expect(JSON.stringify(shown)).not.toContain("hunter2");
});

it("nor is it shown to an operator in a workflow's steps, or where a title cuts it", async () => {
  const { start, agent } = await createWorld(embeddedSite);
  const echo = agent(({ prompt }) => prompt);
  const run = ({ step, prompt }) => step.agent("echo", echo, { prompt });
  const { alice, olga } = await start({ workflows: [defineWorkflow({ name: "flow", run })] });
  const prompt = `${"word ".repeat(17)}postgres://admin:Xk29fjq8Lm3vPz7@db.internal/main`;
  const { runId, output } = await alice.run("flow", { prompt });
  expect(output).toBe(prompt);
  expect(JSON.stringify([await olga.getRun(runId), await collect(olga.runEvents(runId))])).not.toContain("Xk29");
});

const refusal = () => {
  throw refuse("CONFLICT", { en: "Not paid.", "zh-CN": "未付款。" });
};

it.each([refusal, ({ step }) => step.value("paid", refusal)])(
  "a workflow's refusal keeps its languages: %#",
  async (run) => {
    const { start } = await createWorld(embeddedSite);
    const { alice } = await start({ workflows: [defineWorkflow({ name: "flow", run })] });
    expect(renderMessage((await alice.run("flow")).error, "zh-CN")).toBe("未付款。");
  },
);

it("a trace says how its run stands, and tells an operator why it failed", async () => {
  const { start } = await createWorld(embeddedSite);
  const run = async ({ step }) => {
    await step.event("go");
    throw new Error("ledger offline");
  };
  const { alice, bob, runtime } = await start({ workflows: [defineWorkflow({ name: "flow", run })] });
  const { store } = kernelOf(runtime);
  const { runId } = await alice.run("flow");
  expect((await readTrace(store, runId)).turns).toMatchObject([{ state: "waiting", run: { status: "waiting" } }]);
  await alice.sendEvent(runId, { name: "go" });
  await alice.waitForRun(runId);
  const lastLine = async (audience) => traceTree(await readTrace(store, runId, { audience })).at(-1);
  expect(await lastLine("operator")).toMatch(/workflow flow: failed .*cause: .*ledger offline/);
  expect(await lastLine("owner")).toMatch(
    /failed · error · INTERNAL: The workflow's code failed\. · compensation complete$/,
  );

  const { callId } = await bob.turn({ conversation: "c", id: runId }).call({ name: "look", arguments: { id: "l" } });
  expect((await readTrace(store, callId)).turns[0].run).toBeUndefined();
});
