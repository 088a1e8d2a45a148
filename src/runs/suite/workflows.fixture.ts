import { describe, expect, it } from "vitest";
import { z } from "zod";
import { defineTool, defineWorkflow, refuse, StepError } from "../../index.ts";
import { scriptedModel } from "../../quality/testing/index.ts";
import { approveNext, calls, collect, createWorld, eventually, gate, nextApproval } from "./world.fixture.ts";

const flow = (run, fields = {}) => defineWorkflow({ name: "flow", run, ...fields });
const id = (text) => ({ id: text });
const statuses = ({ steps }) => steps.map(({ name, status }) => `${name} ${status}`);

/** What workflows must do on every engine. */
export function describeWorkflows(openSite) {
  async function withFlow(run, fields, options) {
    const world = await createWorld(openSite);
    const workflows = [flow(run, fields)];
    return { ...world, ...(await world.start({ workflows, ...options })), workflows };
  }

  describe("a workflow", () => {
    it("does each kind of step once, through a hold and a restart", async () => {
      const world = await createWorld(openSite);
      const done = { extract: 0, value: 0 };
      const model = scriptedModel(() => ({ json: { amount: 600 + done.extract++ } }));
      const agent = world.agent([calls(["look", id("r")]), "It is in order."], { tools: undefined });
      const run = async ({ input, step }) => {
        const { amount } = await step.extract("read", {
          model,
          schema: z.object({ amount: z.number() }),
          text: input.text,
        });
        const [a, b] = await step.parallel([step.call("a", "look", id("a")), () => step.call("b", "look", id("b"))]);
        const serial = await step.value("serial", () => ++done.value);
        const opinion = await step.agent("review", agent, { prompt: "Review it." });
        await step.sleep("pause", { ms: 20 });
        if (amount > 500) await step.call("pay", "pay", id(`${amount}`));
        return { found: a.found + b.found, serial, opinion };
      };
      const workflows = [flow(run, { input: z.object({ text: z.string() }) })];
      const first = await world.start({ workflows });
      const { runId } = await first.alice.run("flow", { input: { text: "A taxi, 600" } });
      await nextApproval(first.bob);
      await first.runtime.close();

      const { alice, bob } = await world.start({ workflows });
      await approveNext(bob);
      const finished = await alice.waitForRun(runId);
      expect(finished).toMatchObject({
        status: "completed",
        output: { found: "ab", serial: 1, opinion: "It is in order." },
      });
      expect(statuses(finished)).toEqual(
        ["read", "a", "b", "serial", "review", "pause", "pay"].map((name) => `${name} succeeded`),
      );
      expect([done, world.requests.length, world.effects]).toEqual([{ extract: 1, value: 1 }, 2, ["pay 600"]]);
      const events = await collect(alice.runEvents(runId));
      expect(events.filter((event) => event.id === "pay").map(({ type }) => type)).toEqual([
        "call",
        "approval",
        "result",
      ]);
      expect(world.errors).toEqual([]);
    });

    it("runs parallel calls at the same time", async () => {
      const gates = [gate(), gate()];
      const execute = ({ input }) => {
        gates[input.n].open();
        return gates[1 - input.n].opened.then(() => input.n);
      };
      const meet = defineTool({
        name: "meet",
        description: "",
        effect: "read",
        input: z.object({ n: z.number() }),
        execute,
      });
      const run = ({ step }) => step.parallel([0, 1].map((n) => step.call(`meet ${n}`, meet, { n })));
      const { alice } = await withFlow(run, {}, { tools: [meet] });
      expect((await alice.run("flow")).output).toEqual([0, 1]);
    });

    it("resumes one branch while another is still at work", async () => {
      const { opened, open } = gate();
      const wait = defineTool({
        name: "wait",
        description: "",
        effect: "read",
        input: z.object({}),
        execute: () => opened,
      });
      const run = ({ step }) =>
        step.parallel([step.call("wait", wait, {}), step.event("go").then(() => step.call("note", "note", id("n")))]);
      const { alice, effects } = await withFlow(run, {}, { tools: [wait] });
      const { runId } = await alice.startRun("flow");
      await eventually(async () => expect(statuses(await alice.getRun(runId))).toEqual(["wait running", "go waiting"]));
      await alice.sendEvent(runId, { name: "go" });
      await eventually(() => expect(effects).toEqual(["note n"]));
      open("late");
      expect((await alice.waitForRun(runId)).output).toEqual(["late", { done: "n" }]);
    });

    it("fails an extraction or an agent step that is invalid, over its limit or too slow", async () => {
      const world = await createWorld(openSite);
      const [schema, text] = [z.object({ n: z.number() }), "Some text."];
      const silent = () => new Promise(() => {});
      const busy = world.agent(({ step }) => calls(["look", id(`${step}`)]));
      const run = ({ step }) =>
        step.parallel(
          [
            step.extract("invalid", { model: scriptedModel(() => "No."), schema, text }),
            step.extract("slow", { model: scriptedModel(silent), schema, text, timeoutMs: 50 }),
            step.agent("busy", busy, { prompt: "Go.", limits: { steps: 2 } }),
            step.agent("silent", world.agent(silent), { prompt: "Go.", timeoutMs: 50 }),
          ].map((result) => result.catch(({ code }) => code)),
        );
      const { alice } = await world.start({ workflows: [flow(run)] });
      expect((await alice.run("flow")).output).toEqual(["INVALID_ARGUMENT", "TIMEOUT", "CANCELLED", "TIMEOUT"]);
    });

    it("means it when two steps, or two runs, ask for the same change", async () => {
      const { alice, effects } = await withFlow(async ({ step }) => {
        for (const name of ["one", "two"]) await step.call(name, "note", id("n"));
      });
      await Promise.all([alice.run("flow", { conversation: "c" }), alice.run("flow", { conversation: "c" })]);
      expect(effects).toHaveLength(4);
    });

    it("gets the whole of a result that a model would get in pages", async () => {
      const rows = Array.from({ length: 20_000 }, (_, n) => n);
      const big = defineTool({
        name: "big",
        description: "",
        effect: "read",
        input: z.object({}),
        execute: () => ({ rows }),
      });
      const { alice } = await withFlow(
        async ({ step }) => (await step.call("all", big, {})).rows.length,
        {},
        { tools: [big] },
      );
      expect((await alice.run("flow")).output).toBe(20_000);
    });

    it("lets an agent step wait for an approval", async () => {
      const world = await createWorld(openSite);
      const agent = world.agent([calls(["pay", id("p")]), "Paid."]);
      const { alice, bob } = await world.start({
        workflows: [flow(({ step }) => step.agent("settle", agent, { prompt: "Pay." }))],
      });
      const run = await alice.run("flow");
      expect(run.waitingFor).toMatchObject([{ type: "approval", step: "settle" }]);
      await approveNext(bob);
      expect((await alice.waitForRun(run.runId)).output).toBe("Paid.");
      expect([world.effects, world.requests.length]).toEqual([["pay p"], 2]);
    });

    it("ends a race the same way at each pass, and withdraws the loser", async () => {
      const { alice, bob, effects } = await withFlow(async ({ step }) => {
        const winner = await Promise.race([
          step.event("slow").then(() => "slow"),
          step.event("quick").then(() => "quick"),
          step.call("pay", "pay", id("p")),
        ]);
        await step.call("note", "note", id(winner));
        await step.event("end");
        return winner;
      });
      const { runId } = await alice.run("flow");
      await alice.sendEvent(runId, { name: "quick" });
      await eventually(() => expect(effects).toEqual(["note quick"]));
      await alice.sendEvent(runId, { name: "slow" });
      await eventually(async () => expect(statuses(await alice.getRun(runId))).toContain("slow succeeded"));
      await alice.sendEvent(runId, { name: "end" });
      expect(await alice.waitForRun(runId)).toMatchObject({ status: "completed", output: "quick" });
      expect([await bob.approvals(), effects]).toEqual([[], ["note quick"]]);
    });
  });

  describe("waiting", () => {
    it("keeps early events in order, ignores a repeated id, and passes over one that does not fit", async () => {
      const schema = z.object({ n: z.number() });
      const { alice, bob } = await withFlow(async ({ step }) => {
        await step.event("go");
        const first = await step.event("first", { event: "item", schema });
        return [first, await step.event("second", { event: "item", schema })];
      });
      const { runId } = await alice.startRun("flow");
      const send = (payload, key) => alice.sendEvent(runId, { name: "item", payload, id: key });
      await send({ n: "one" });
      await Promise.all([send({ n: 1 }, "e1"), send({ n: 1 }, "e1")]);
      expect((await bob.sendEvent(runId, { name: "go" })).accepted).toBe(false);
      await alice.sendEvent(runId, { name: "go" });
      await eventually(async () =>
        expect((await alice.getRun(runId)).waitingFor).toMatchObject([
          { step: "second", ignored: expect.stringContaining("n:") },
        ]),
      );
      await send({ n: 2 }, "e2");
      expect((await alice.waitForRun(runId)).output).toEqual([{ n: 1 }, { n: 2 }]);
      expect([(await send({ n: 2 }, "e2")).accepted, (await send({ n: 3 })).accepted]).toEqual([true, false]);
    });

    it("gives up on an event and on an approval when time is up", async () => {
      const { alice, bob, effects } = await withFlow(async ({ step }) => {
        const reply = await step.event("reply", { timeoutMs: 30 });
        const code = await step
          .call("pay", "pay", id("p"), { timeoutMs: 300 })
          .catch((error) => error instanceof StepError && error.code);
        return [reply === undefined, code];
      });
      expect((await alice.waitForRun((await alice.startRun("flow")).runId)).output).toEqual([true, "TIMEOUT"]);
      expect([await bob.approvals(), effects]).toEqual([[], []]);
    });

    it("never shows a wait to the code's catch or finally", async () => {
      const seen = [];
      const { alice } = await withFlow(({ step }) => step.event("go").finally(() => seen.push("finally")));
      expect((await alice.run("flow")).status).toBe("waiting");
      expect(seen).toEqual([]);
    });

    it("stops and compensates at the workflow's own time limit", async () => {
      const run = ({ step }) => step.call("book", "book", id("b")).then(() => step.event("never"));
      const { alice, effects } = await withFlow(run, { limits: { timeMs: 4000 } });
      const finished = await alice.waitForRun((await alice.startRun("flow")).runId);
      expect(finished).toMatchObject({ status: "stopped", reason: "time_limit", compensation: "complete" });
      expect(effects).toEqual(["book b", "unbook b"]);
    });
  });

  describe("compensation", () => {
    const then = (last) => async (context) => {
      await context.step.call("book", "book", id("b"));
      await context.step.call("reserve", "reserve", id("r"));
      return last(context);
    };
    const declined = then(({ step }) => step.call("charge", "decline", id("c")));
    const undone = ["book b", "reserve r", "release r", "unbook b"];

    it("takes back the finished steps in reverse", async () => {
      const { alice, effects } = await withFlow(declined);
      const run = await alice.run("flow");
      expect(run).toMatchObject({ status: "failed", reason: "step_failed", compensation: "complete" });
      expect(run.error).toEqual({ code: "CONFLICT", message: "The card was declined.", step: "charge" });
      expect(statuses(run).slice(2)).toEqual(["charge failed", "undo:reserve succeeded", "undo:book succeeded"]);
      expect(effects).toEqual(undone);
    });

    it.each([
      ["a rejection", async ({ bob }) => bob.reject((await nextApproval(bob)).id), { error: { code: "REJECTED" } }],
      ["a cancellation", ({ olga }, runId) => olga.cancelRun(runId), { status: "stopped", reason: "cancelled" }],
    ])("follows %s", async (_, act, expected) => {
      const world = await withFlow(then(({ step }) => step.call("pay", "pay", id("p"))));
      const { runId } = await world.alice.run("flow");
      await act(world, runId);
      expect(await world.alice.waitForRun(runId)).toMatchObject({ ...expected, compensation: "complete" });
      expect(world.effects).toEqual(undone);
    });

    it("follows a cancellation from another process, with no further step sent", async () => {
      const { opened, open } = gate();
      const wait = defineTool({
        name: "wait",
        description: "",
        effect: "read",
        input: z.object({}),
        execute: () => opened,
      });
      const run = then(({ step }) => step.call("wait", wait, {}).then(() => step.call("note", "note", id("n"))));
      const { alice, start, effects } = await withFlow(run, {}, { tools: [wait] });
      const other = await start({ background: false });
      const { runId } = await alice.startRun("flow");
      await eventually(async () => expect(statuses(await alice.getRun(runId))).toContain("wait running"));
      await other.alice.cancelRun(runId);
      open({});
      expect((await alice.waitForRun(runId)).reason).toBe("cancelled");
      expect(effects).toEqual(undone);
    });

    it("reaches an operator if the requester has left", async () => {
      const { alice, olga, people, effects } = await withFlow(then(({ step }) => step.event("go")));
      const { runId } = await alice.run("flow");
      people.delete("alice");
      await olga.sendEvent(runId, { name: "go" });
      await eventually(async () =>
        expect(await olga.calls({ needsAttention: true })).toMatchObject([{ tool: "reserve" }]),
      );
      expect(await olga.getRun(runId)).toMatchObject({ compensation: "running", error: { code: "FORBIDDEN" } });
      expect(effects).toEqual(["book b", "reserve r"]);
    });

    it("waits for the approval of an undo", async () => {
      const world = await createWorld(openSite);
      const grant = world.change("grant", { undo: () => ({ name: "pay", arguments: id("back") }) });
      const run = ({ step }) => step.call("grant", grant, id("g")).then(() => step.call("charge", "decline", id("c")));
      const { alice, bob } = await world.start({ tools: [grant], workflows: [flow(run)] });
      const { runId, waitingFor } = await alice.run("flow");
      expect(waitingFor).toMatchObject([{ type: "approval", step: "undo:grant" }]);
      await approveNext(bob);
      expect((await alice.waitForRun(runId)).compensation).toBe("complete");
      expect(world.effects).toEqual(["grant g", "pay back"]);
    });

    it("follows a throw, shows only a refusal's message, and says when a change stays", async () => {
      const { alice, effects } = await withFlow(async ({ step, input }) => {
        await step.call("note", "note", id("n"));
        throw input.safe ? refuse("CONFLICT", "Over budget.") : new Error("row 17 of the ledger");
      });
      const run = await alice.run("flow");
      expect(run).toMatchObject({ status: "failed", compensation: "partial", error: { code: "INTERNAL" } });
      expect(JSON.stringify(run)).not.toContain("row 17");
      expect((await alice.run("flow", { input: { safe: true } })).error.message).toBe("Over budget.");
      expect(effects).toEqual(["note n", "note n"]);
    });

    it("leaves alone an earlier run's change that a step only replayed", async () => {
      const world = await createWorld(openSite);
      const order = world.change("order", {
        key: ({ input }) => input.id,
        undo: () => ({ name: "refund", arguments: id("o") }),
      });
      const run = async ({ step, input }) => {
        await step.call("order", order, id("o"));
        if (input.fails) await step.call("charge", "decline", id("c"));
      };
      const { alice } = await world.start({ tools: [order], workflows: [flow(run)] });
      await alice.run("flow");
      expect((await alice.run("flow", { input: { fails: true } })).status).toBe("failed");
      expect(world.effects).toEqual(["order o"]);
    });

    it.each([
      ["applied", ["ship s", "refund s", "release r", "unbook b"]],
      ["absent", ["ship s", "release r", "unbook b"]],
    ])("never passes an unknown outcome, until it is found %s", async (action, rest) => {
      const { alice, olga, effects } = await withFlow(then(({ step }) => step.call("ship", "ship", id("s"))));
      const { runId, waitingFor } = await alice.run("flow");
      await alice.cancelRun(runId);
      await eventually(async () =>
        expect(await alice.getRun(runId)).toMatchObject({
          status: "waiting",
          compensation: "running",
          waitingFor: [{ type: "unknown" }],
        }),
      );
      expect(effects).toEqual(["book b", "reserve r", "ship s"]);
      await olga.resolve(waitingFor[0].callId, { action });
      expect((await alice.waitForRun(runId)).compensation).toBe("complete");
      expect(effects.slice(2)).toEqual(rest);
    });

    it.each([
      ["compensate", "complete", undone],
      ["dismiss", "partial", ["book b", "reserve r", "unbook b"]],
    ])("that fails reaches an operator, who may %s", async (action, compensation, expected) => {
      const { alice, olga, effects, faults } = await withFlow(declined);
      faults.release = true;
      const run = await alice.run("flow");
      expect(run).toMatchObject({ status: "waiting", waitingFor: [{ type: "operator", tool: "reserve" }] });
      const [stuck] = await olga.calls({ needsAttention: true });
      expect([stuck.id, effects]).toEqual([run.waitingFor[0].callId, ["book b", "reserve r"]]);
      faults.release = false;
      expect((await olga.resolve(stuck.id, { action })).accepted).toBe(true);
      expect(await alice.waitForRun(run.runId)).toMatchObject({ status: "failed", compensation });
      expect(effects).toEqual(expected);
    });
  });

  describe("a workflow as a tool", () => {
    async function offered(run, approval = "never") {
      const world = await createWorld(openSite);
      const fields = {
        description: "A trip.",
        input: z.object({ id: z.string() }),
        tool: { authorize: () => true, approval },
      };
      const agent = world.agent([calls(["flow", id("t")]), ({ results }) => results[0].text], { tools: ["flow"] });
      return { ...world, ...(await world.start({ agents: [agent], workflows: [flow(run, fields)] })) };
    }

    it("gives its result to the model within the one run", async () => {
      const { alice, effects } = await offered(({ step, input }) => step.call("book", "book", input));
      const run = await alice.run("helper", { prompt: "Book it." });
      expect(run).toMatchObject({ status: "completed", outcomes: [{ status: "succeeded", output: { done: "t" } }] });
      expect(await alice.runs({ kind: "workflow" })).toMatchObject([{ callId: run.outcomes[0].callId }]);
      expect(effects).toEqual(["book t"]);
    });

    it("is approved itself, and its steps still are", async () => {
      const { alice, bob, effects } = await offered(({ step, input }) => step.call("pay", "pay", input), "self");
      const { runId } = await alice.run("helper", { prompt: "Pay it." });
      expect(await alice.runs({ kind: "workflow" })).toEqual([]);
      await approveNext(alice);
      await approveNext(bob);
      expect((await alice.waitForRun(runId)).text).toContain('"done":"t"');
      expect(effects).toEqual(["pay t"]);
    });

    it("cannot be started directly to get round its rules", async () => {
      const world = await createWorld(openSite);
      const run = ({ step }) => step.call("note", "note", id("n"));
      const authorize = ({ principal }) => principal.id === "alice";
      const offer = (name, rules) =>
        flow(run, { name, description: name, tool: { authorize, approval: "never", ...rules } });
      const { alice, bob } = await world.start({
        workflows: [offer("own"), offer("signed", { approval: "self" }), offer("keyed", { key: () => "k" })],
      });
      await expect(bob.run("own")).rejects.toMatchObject({ code: "FORBIDDEN" });
      for (const name of ["signed", "keyed"]) await expect(alice.run(name)).rejects.toThrow("only be called as a tool");
      expect([(await alice.run("own")).status, world.effects]).toEqual(["completed", ["note n"]]);
    });

    it("passes a removed secret's original on to a change, and shows it nowhere", async () => {
      const { alice, effects } = await offered(async ({ step }) => {
        const { found } = await step.call("look", "look", id("password=hunter2"));
        await step.call("note", "note", id(found));
      });
      const run = await alice.run("flow", { input: id("t") });
      expect([run.status, effects]).toEqual(["completed", ["note password=hunter2"]]);
      expect(JSON.stringify(run)).not.toContain("hunter2");
    });

    it("is cancelled and compensated with its caller", async () => {
      const { alice, bob, effects } = await offered(async ({ step, input }) => {
        await step.call("book", "book", input);
        await step.call("pay", "pay", input);
      });
      const run = await alice.run("helper", { prompt: "Book it." });
      expect(run.waitingFor.map(({ type }) => type)).toEqual(["call", "approval"]);
      await alice.cancelRun(run.runId);
      expect(await bob.approvals()).toEqual([]);
      expect(await alice.wait(run.outcomes[0].callId)).toMatchObject({ error: { code: "CANCELLED" } });
      expect(effects).toEqual(["book t", "unbook t"]);
    });

    it("goes to an operator, and is not run again, if it fails with a change left", async () => {
      const { alice, olga, effects } = await offered(async ({ step, input }) => {
        await step.call("note", "note", input);
        await step.call("charge", "decline", input);
      });
      const run = await alice.run("helper", { prompt: "Book it." });
      expect(run.waitingFor).toMatchObject([{ type: "unknown", tool: "flow" }]);
      await eventually(async () => expect(await olga.calls({ needsAttention: true })).toHaveLength(1));
      expect(effects).toEqual(["note t"]);
    });
  });

  describe("a change to the code", () => {
    const original = async ({ step }) => {
      await step.call("look", "look", id("l"));
      await step.call("book", "book", id("b"));
      await step.event("go");
    };
    async function redeployed(run, fields) {
      const world = await withFlow(original);
      const { runId } = await world.alice.run("flow");
      await world.runtime.close();
      const { alice } = await world.start({ workflows: [flow(run, fields)] });
      await alice.sendEvent(runId, { name: "go" });
      return { ...world, alice, runId };
    }

    it("is survived if it drops or adds reads, or adds later steps", async () => {
      const { alice, runId, effects } = await redeployed(
        async ({ step, version }) => {
          await step.call("check", "look", id("new"));
          await step.call("book", "book", id("b"));
          await step.event("go");
          await step.call("note", "note", id(`v${version}`));
        },
        { version: 2 },
      );
      expect((await alice.waitForRun(runId)).status).toBe("completed");
      expect(effects).toEqual(["book b", "note v1"]);
    });

    it.each([
      ["renames a change", ({ step }) => step.call("book it", "book", id("b")), '"book it" before "book"'],
      ["alters a change's arguments", ({ step }) => step.call("book", "book", id("other")), 'step "book" now asks'],
      ["drops a change", ({ step }) => step.event("go"), 'no longer has the step "book"'],
    ])("stops the run if it %s", async (_, run, message) => {
      const { alice, runId, effects } = await redeployed(run);
      const finished = await alice.waitForRun(runId);
      expect(finished).toMatchObject({ status: "stopped", reason: "code_changed" });
      expect(finished.error.message).toContain(message);
      expect(effects).toEqual(["book b", "unbook b"]);
    });

    it("that removes the workflow leaves the run for a process that has it", async () => {
      const { alice, runId, start, workflows, effects } = await redeployed(original, { name: "other" });
      await eventually(async () =>
        expect((await alice.getRun(runId)).waitingFor).toMatchObject([{ type: "definition" }]),
      );
      await start({ workflows });
      expect((await alice.waitForRun(runId)).status).toBe("completed");
      expect(effects).toEqual(["book b"]);
    });
  });
}
