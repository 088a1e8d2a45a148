import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished, vi } from "vitest";
import { z } from "zod";
import { createRuntime, defineAgent, defineTool, refuse } from "../../index.ts";
import { scriptedModel } from "../../quality/testing/index.ts";
import { sqlite } from "../../stores/sqlite/index.ts";

/** A place for runtimes to meet: each call gives the options of one more runtime on the same store and engine. */
export async function embeddedSite() {
  const folder = mkdtempSync(join(tmpdir(), "countersign-runs-"));
  const path = join(folder, "ledger.db");
  return {
    path,
    options: () => ({ store: sqlite(path) }),
    remove: () => rmSync(folder, { recursive: true, force: true }),
  };
}

export const eventually = (check) => vi.waitFor(check, { timeout: 30_000, interval: 20 });

export function gate() {
  let open = (_value) => {};
  const opened = new Promise((resolve) => {
    open = resolve;
  });
  return { open, opened };
}

export const calls = (...list) => ({ calls: list.map(([name, given = {}]) => ({ name, arguments: given })) });

/** A back end that deduplicates nothing, with the tools that reach it. `effects` is all that really happened. */
function backEnd() {
  const effects = [];
  const faults = { release: false, answer: "unsure" };
  const change = (name, fields = {}) =>
    defineTool({
      name,
      description: name,
      effect: "write",
      input: z.object({ id: z.string() }),
      authorize: () => true,
      approval: "never",
      execute({ input }) {
        effects.push(`${name} ${input.id}`);
        return { done: input.id };
      },
      ...fields,
    });
  const undoneBy = (name) => ({ undo: ({ input }) => ({ name, arguments: input }) });
  const tools = [
    defineTool({
      name: "look",
      description: "Look something up.",
      effect: "read",
      input: z.object({ id: z.string() }),
      execute: ({ input }) => ({ found: input.id }),
    }),
    change("note"),
    change("publish", { approval: "self" }),
    change("pay", { approval: { role: "manager" }, ...undoneBy("refund") }),
    change("refund"),
    change("book", undoneBy("unbook")),
    change("unbook"),
    change("reserve", undoneBy("release")),
    change("release", {
      execute({ input }) {
        if (faults.release) return refuse("CONFLICT", "The stock system is locked.");
        effects.push(`release ${input.id}`);
        return {};
      },
    }),
    change("decline", { execute: () => refuse("CONFLICT", "The card was declined.") }),
    change("ship", {
      ...undoneBy("refund"),
      execute({ input }) {
        effects.push(`ship ${input.id}`);
        throw new Error("The connection was reset.");
      },
    }),
  ];
  return { effects, faults, tools, change };
}

/** Every call in a Chat Completions history has exactly one result, straight after it. */
export function historyFaults(messages) {
  const faults = [];
  let owed = [];
  for (const message of messages) {
    if (message.role === "tool") {
      if (owed.shift() !== message.tool_call_id) faults.push(`stray result ${message.tool_call_id}`);
    } else {
      faults.push(...owed.map((id) => `no result for ${id}`));
      owed = (message.tool_calls ?? []).map(({ id }) => id);
    }
  }
  return [...faults, ...owed.map((id) => `no result for ${id}`)];
}

export async function createWorld(openSite) {
  const site = await openSite();
  const people = new Map(
    [
      { id: "alice", tenant: "acme", roles: ["staff"] },
      { id: "bob", tenant: "acme", roles: ["manager"] },
      { id: "olga", tenant: "acme", roles: ["operator"] },
      { id: "otto", tenant: "other", roles: ["operator"] },
    ].map((person) => [person.id, person]),
  );
  const back = backEnd();
  const runtimes = [];
  const errors = [];
  const requests = [];
  onTestFinished(async () => {
    for (const runtime of runtimes) await runtime.close({ timeoutMs: 2000 });
    await site.remove?.();
  });

  return {
    ...back,
    site,
    people,
    errors,
    /** Each history that a model was sent. An invalid one fails the request, as at a provider. */
    requests,
    agent(script, fields = {}) {
      const scripted = scriptedModel(script);
      const respond = (request) => {
        requests.push(request.messages);
        const faults = historyFaults(request.messages);
        if (faults.length > 0) throw new Error(faults.join(", "));
        return scripted.respond(request);
      };
      const tools = back.tools.map(({ name }) => name);
      return defineAgent({ name: "helper", instructions: "Help.", model: { ...scripted, respond }, tools, ...fields });
    },
    async start({ background, tools = [], ...options } = {}) {
      const principal = (id) => people.get(id);
      const runtime = createRuntime({ tools: [...back.tools, ...tools], principal, ...site.options(), ...options });
      runtime.on("error", (error) => errors.push(error));
      runtimes.push(runtime);
      await runtime.start({ background });
      const [alice, bob, olga, otto] = ["alice", "bob", "olga", "otto"].map((id) => runtime.as(id));
      return { runtime, alice, bob, olga, otto };
    },
  };
}

export async function nextApproval(actor) {
  return eventually(async () => {
    const [approval] = await actor.approvals();
    if (!approval) throw new Error("Nothing awaits approval.");
    return approval;
  });
}

export async function approveNext(actor) {
  const { id, digest } = await nextApproval(actor);
  return actor.approve(id, { digest });
}

export async function collect(events) {
  const all = [];
  for await (const event of events) all.push(event);
  return all;
}
