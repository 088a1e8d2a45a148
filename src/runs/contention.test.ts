import { setTimeout } from "node:timers/promises";
import fc from "fast-check";
import { expect, it } from "vitest";
import { defineWorkflow } from "../index.ts";
import { calls, createWorld, embeddedSite, eventually } from "./suite/world.fixture.ts";

const move = fc.record({
  act: fc.constantFrom("note", "publish", "pay", "trip", "approve", "approve", "reject", "cancel"),
  process: fc.nat(1),
  delayMs: fc.nat(15),
});
const seed = Number(process.env.SEED ?? 20_300_101);

const trip = defineWorkflow({
  name: "trip",
  description: "Book and pay.",
  input: { type: "object", properties: { id: { type: "string" } } },
  tool: { authorize: () => true, approval: "never" },
  async run({ step, input }) {
    await step.call("book", "book", input);
    await step.call("pay", "pay", input);
  },
});

it.each(fc.sample(fc.array(move, { minLength: 20, maxLength: 30 }), { seed, numRuns: 4 }).map((moves) => [moves]))(
  `messages, decisions and cancellations that cross in two processes leave every run ended (seed ${seed}, case %#)`,
  async (moves) => {
    const { start, agent, effects, errors } = await createWorld(embeddedSite);
    const script = ({ prompt, turnStep }) => {
      const [, tool, id] = /^(\w+) (\d+)$/.exec(prompt) ?? [];
      return tool && turnStep === 0 ? calls([tool, { id }]) : "Done.";
    };
    const options = { agents: [agent(script, { tools: ["note", "publish", "pay", "trip"] })], workflows: [trip] };
    const processes = [await start(options), await start(options)];
    const decide = async ({ alice, bob }, verb) => {
      for (const actor of [alice, bob])
        for (const { id, digest } of await actor.approvals()) await actor[verb](id, { digest });
    };

    const pending = [];
    for (const [n, { act, process, delayMs }] of moves.entries()) {
      const { alice } = processes[process];
      await setTimeout(delayMs);
      if (act === "approve" || act === "reject") pending.push(decide(processes[process], act));
      else if (act === "cancel")
        pending.push(alice.runs().then((runs) => runs.length && alice.cancelRun(runs[delayMs % runs.length].runId)));
      else pending.push(alice.run("helper", { conversation: `c${n % 3}`, prompt: `${act} ${n}` }));
    }
    await Promise.all(pending);
    const runs = await eventually(async () => {
      await decide(processes[0], "approve");
      const all = await processes[0].alice.runs({ limit: 100 });
      expect(all.filter(({ finishedAt }) => !finishedAt)).toEqual([]);
      return all;
    });

    expect(errors).toEqual([]);
    expect(new Set(effects).size).toBe(effects.length);
    for (const { kind, reason } of runs)
      if (kind === "agent") expect(["finished", "superseded", "cancelled"]).toContain(reason);
    const stands = (effect, undo, id) => effects.includes(`${effect} ${id}`) && !effects.includes(`${undo} ${id}`);
    for (const [n, { act }] of moves.entries())
      if (act === "trip") expect(stands("book", "unbook", n)).toBe(stands("pay", "refund", n));
  },
);
