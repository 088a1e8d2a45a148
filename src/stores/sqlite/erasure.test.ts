import { readFileSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { erasePrincipal } from "../../core/audit/erasure.ts";
import { verifyAudit } from "../../core/audit/verify.ts";
import { createRuntime, defineAgent, defineTool, defineWorkflow, refuse } from "../../index.ts";
import { scriptedModel } from "../../quality/testing/scripted-model.ts";
import { catchUpLabels } from "../../reporting/labelling.ts";
import { kernelOf } from "../../runtime/internals.ts";
import { secrets } from "../samples.fixture.ts";
import { scratchPaths } from "./files.fixture.ts";
import { sqlite } from "./index.ts";

const newPath = scratchPaths();
const name = "Wang Fang";

test("after an erasure, no byte of the files holds what the principal said, sent or was told", async () => {
  const send = defineTool({
    name: "send",
    description: "Send a letter.",
    effect: "write",
    input: { type: "object", properties: { to: { type: "string" }, how: { type: "string" } } },
    key: ({ input }) => `${input.to} ${input.how}`,
    resource: ({ input }) => input.to,
    load: ({ input }) => ({ addressee: input.to }),
    preview: ({ target }) => target,
    authorize: () => true,
    approval: ({ input }) => (input.how === "held" ? "self" : "never"),
    execute: ({ input }) =>
      input.how === "refused" ? refuse("CONFLICT", `${name} has moved.`) : `${name} `.repeat(9000),
  });
  const model = scriptedModel([
    { calls: [{ name: "send", arguments: { to: name, how: "agent" } }] },
    `Sent to ${name}.`,
  ]);
  const path = newPath();
  const store = sqlite(path);
  const runtime = createRuntime({
    tools: [send],
    agents: [defineAgent({ name: "clerk", instructions: "Send letters.", tools: ["send"], model })],
    workflows: [defineWorkflow({ name: "post", run: ({ step, input }) => step.call("one", "send", input) })],
    store,
    secret: secrets,
    principal: (id) => ({ id }),
  });
  await runtime.start();
  onTestFinished(() => runtime.close());
  const alice = runtime.as("alice");
  const turn = alice.turn({ conversation: "c1", prompt: `Write to ${name}.`, untrusted: [`${name} lives here.`] });
  await turn.call({ name: "send", arguments: { to: name, how: "refused" } });
  await turn.call({ name: "send", arguments: { [name]: 1 } });
  const { approval } = await turn.call({ name: "send", arguments: { to: name, how: "held" } });
  await alice.reject(approval.id, { reason: `Not to ${name}.` });
  const runs = [
    await alice.run("clerk", { prompt: `Write to ${name}.`, id: "request" }),
    await alice.run("post", { input: { to: name, how: "workflow" } }),
  ];
  expect(runs).toMatchObject([{ status: "completed" }, { status: "completed" }]);
  await catchUpLabels(kernelOf(runtime));
  const isOnDisk = (text) => [path, `${path}-wal`].some((file) => readFileSync(file).includes(text));
  // The search index holds each word in lower case.
  expect([name, "fang"].map(isOnDisk)).toEqual([true, true]);

  expect(await erasePrincipal(store, secrets, Date.now(), { id: "alice" }, "dana")).toMatchObject({ calls: 5 });
  expect([name, "fang"].map(isOnDisk)).toEqual([false, false]);
  expect((await verifyAudit(store, secrets)).problems).toEqual([]);
  expect(await alice.run("clerk", { prompt: "Again.", conversation: "c1" })).toMatchObject({ status: "completed" });
});
