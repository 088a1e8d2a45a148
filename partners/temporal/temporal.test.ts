import { fork } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { describe, expect, it, onTestFinished } from "vitest";
import { z } from "zod";
import { createRuntime, defineTool, defineWorkflow, StoreError } from "../../src/index.ts";
import { describeAgents } from "../../src/runs/suite/agents.fixture.ts";
import { describeWorkflows } from "../../src/runs/suite/workflows.fixture.ts";
import { approveNext, calls, createWorld, eventually } from "../../src/runs/suite/world.fixture.ts";
import { temporal } from "../../src/runs/temporal/index.ts";
import { application } from "./application.fixture.ts";
import { useServers } from "./servers.fixture.ts";

const { servers, openSite } = useServers();

describeAgents(openSite);
describeWorkflows(openSite);

/** A bank that deduplicates nothing. It kills the process that makes the request `fatal`, in place of answering. */
async function startBackEnd(fatal, workers) {
  const seen = [];
  const keys = new Set();
  const killed = [];
  const server = createServer(async (request, reply) => {
    const { n, pid, idempotencyKey } = await json(request);
    if (request.url === "/find")
      return reply.end(JSON.stringify({ status: keys.has(idempotencyKey) ? "applied" : "unsure" }));
    keys.add(idempotencyKey);
    seen.push({ what: `${request.url} ${n}`, pid });
    if (`${request.url} ${n}` !== fatal || killed.length > 0) return reply.end("{}");
    killed.push(pid);
    workers.find((worker) => worker.pid === pid).kill("SIGKILL");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return { seen, killed, url: `http://127.0.0.1:${server.address().port}` };
}

async function startWorker(site) {
  const env = { ...process.env, SITE: JSON.stringify(site) };
  const worker = fork(new URL("worker.fixture.ts", import.meta.url), { env, execArgv: ["--import", "tsx"] });
  onTestFinished(() => void worker.kill("SIGKILL"));
  expect(await Promise.race([once(worker, "message"), once(worker, "exit")])).toContain("ready");
  return worker;
}

describe("when one of two workers is killed, the other finishes", () => {
  it.each([
    ["workflow", "/transfer 1", []],
    ["agent", "/transfer 1", [0, 1, 2, 3]],
    ["agent", "/ask 2", [0, 1, 2, 2, 3]],
  ])("the %s, with each effect once: at %s", async (name, fatal, asks) => {
    const site = await openSite();
    site.engine.heartbeatTimeoutMs = 3000;
    const workers = [];
    const { seen, killed, url } = await startBackEnd(fatal, workers);
    const runtime = createRuntime({ ...application(url), ...site.options() });
    await runtime.start({ background: false });
    onTestFinished(() => runtime.close());
    workers.push(...(await Promise.all([1, 2].map(() => startWorker({ ...site, backEnd: url })))));

    const alice = runtime.as("alice");
    const { runId } = await alice.startRun(name, { prompt: "Pay." });
    expect((await alice.waitForRun(runId, { timeoutMs: 60_000 })).status).toBe("completed");
    const made = (path) => seen.flatMap(({ what }) => (what.startsWith(path) ? [Number(what.at(-1))] : []));
    expect([made("/transfer"), made("/ask")]).toEqual([[0, 1, 2], asks]);
    expect(killed).toHaveLength(1);
    expect(seen.at(-1).pid).not.toBe(killed[0]);
  });
});

/** All the text in a history, with its payloads decoded. */
function textOf(value) {
  if (value instanceof Uint8Array) return Buffer.from(value).toString();
  return typeof value === "object" && value !== null ? Object.values(value).map(textOf).join("\n") : String(value);
}

it("puts no secret, prompt, argument, result or error in Temporal's history", async () => {
  const world = await createWorld(openSite);
  const execute = ({ credentials }) => ({ text: "private-result", length: credentials.token.length });
  const vault = defineTool({
    name: "vault",
    description: "",
    effect: "read",
    input: z.object({ id: z.string() }),
    execute,
  });
  const agent = world.agent([calls(["pay", { id: "private-argument" }]), "private-answer"]);
  const run = async ({ step, input }) => {
    await step.call("private-step", vault, input);
    await step.agent("review", agent, { prompt: "private-task" });
    await step.event("private-event");
    throw new Error("private-failure");
  };
  const { store } = world.site.options();
  let failures = 0;
  const commit = (writes) => {
    const isTaking = writes.some(({ record }) => record?.body.lease);
    return isTaking && failures++ === 0 ? Promise.reject(new StoreError("private-password")) : store.commit(writes);
  };
  const { alice, bob } = await world.start({
    tools: [vault],
    workflows: [defineWorkflow({ name: "private-name", run })],
    credentials: () => ({ token: "private-token" }),
    store: { ...store, commit },
  });
  const request = { conversation: "private-conversation", prompt: "private-prompt", input: { id: "private-input" } };
  const { runId } = await alice.run("private-name", request);
  await alice.sendEvent(runId, { name: "private-event", payload: "private-payload" });
  await approveNext(bob);
  expect((await alice.waitForRun(runId)).reason).toBe("error");

  const { workflow } = servers.temporal.client;
  await eventually(async () => expect((await workflow.getHandle(runId).describe()).status.name).toBe("COMPLETED"));
  const history = textOf(await workflow.getHandle(runId).fetchHistory());
  expect(history).toContain(`"${runId}"`);
  expect(history).toContain("The run could not advance.");
  for (const hidden of ["private-", "alice", world.site.secret, new URL(world.site.url).password]) {
    expect(history).not.toContain(hidden);
  }
});

it("keeps a wake-up that Temporal could not be given, and delivers it later", async () => {
  const world = await createWorld(openSite);
  const { engine } = world.site.options();
  let isDown = false;
  const wake = (runId) => (isDown ? Promise.reject(new Error("Temporal is down.")) : engine.wake(runId));
  const agents = [world.agent([calls(["pay", { id: "p" }]), "Paid."])];
  const { alice, bob } = await world.start({ agents, engine: { ...engine, wake } });
  const { runId } = await alice.run("helper", { prompt: "Pay." });
  isDown = true;
  await approveNext(bob);
  await eventually(() => expect(world.errors).not.toEqual([]));
  isDown = false;
  expect((await alice.waitForRun(runId)).text).toBe("Paid.");
});

it("names a mistake in its options", () => {
  expect(() => temporal({ queue: "q" })).toThrow('no field "queue"');
});
