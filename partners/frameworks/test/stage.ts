import { createRuntime, defineTool } from "countersign";
import { sqlite } from "countersign/sqlite";
import { z } from "zod";
import { resultsIn, scriptedProvider } from "../../../bench/faults/provider.ts";
import { faultyProvider } from "./faulty-provider.ts";

export const call = (name, given = {}, id = undefined) => ({ name, arguments: given, id });
export const reply = (...calls) => ({ calls });

/** The AI SDK's OpenAI provider puts an error's text into an object of its own. */
function envelopeOf(text) {
  const value = text.startsWith("{") ? JSON.parse(text) : { text };
  return value.error ? envelopeOf(value.error) : value;
}

/**
 * A runtime and a scripted provider that last as long as the test. Each execution is noted in `effects`. A function in
 * place of the script is given to `faultyProvider`.
 */
export async function stage(t, script, { tools = () => [], ...options } = {}) {
  const effects = [];
  const change = (name, approval, fields) =>
    defineTool({
      name,
      description: `Does ${name}.`,
      effect: "write",
      input: z.object({ id: z.string() }),
      authorize: () => true,
      approval,
      resource: ({ input }) => input.id,
      execute: ({ input }) => ({ count: effects.push(`${name} ${input.id}`) }),
      ...fields,
    });
  const runtime = createRuntime({
    tools: [
      change("note", "never"),
      change("drop", "self"),
      change("pay", { role: "manager" }),
      ...tools(change, effects),
    ],
    store: sqlite(":memory:"),
    principal: (id) => ({ id, roles: id === "bob" ? ["manager"] : [] }),
    ...options,
  });
  await runtime.start();
  const provider = await (Array.isArray(script) ? scriptedProvider(script) : faultyProvider(script));
  t.after(async () => {
    provider.close();
    await runtime.close();
  });
  return {
    runtime,
    provider,
    effects,
    turn: (id = "m1", user = "alice") => runtime.as(user).turn({ conversation: "c1", id, prompt: "Go." }),
    approve: (by, { id, digest }) => runtime.as(by).approve(id, { digest }),
    /** The results in the model's latest request. */
    told: () => resultsIn(provider.requests.at(-1)).map(envelopeOf),
    listed: () => provider.requests.at(-1).tools.map((tool) => tool.function.name),
  };
}
