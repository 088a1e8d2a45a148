// Recall, definition tokens and speed of tool discovery, through the public API. Exits 1 if a recall target is missed.
import type { Runtime } from "countersign";
import { openaiChat } from "countersign/openai";
import { Tiktoken } from "js-tiktoken/lite";
import o200k from "js-tiktoken/ranks/o200k_base";
import { bfcl, type Definition, type RetrievalSet, toole } from "./data.ts";
import { mean, percent, recall, start } from "./measure.ts";

const recallTargets: Record<string, number> = { bfcl: 0.86, toole: 0.62 };
const manyTools = 10_000;
const sampledQueries = 200;

function sample({ queries }: RetrievalSet): string[] {
  const stride = Math.ceil(queries.length / sampledQueries);
  return queries.filter((_, index) => index % stride === 0).map(({ text }) => text);
}

/** Tokens with every tool listed, and with discovery after one search: the list, and the search's own result. */
async function tokens(runtime: Runtime, set: RetrievalSet, encoder: Tiktoken): Promise<[number, number]> {
  const count = (value: unknown): number => encoder.encode(JSON.stringify(value), "all").length;
  const listing = await start(set.tools, { threshold: set.tools.length });
  const whole = await listing.as("user").turn({ conversation: "all" }).tools(openaiChat);
  await listing.close();

  const afterSearch: number[] = [];
  for (const [index, query] of sample(set).entries()) {
    const turn = runtime.as("user").turn({ conversation: `search-${index}` });
    await turn.tools(openaiChat);
    const outcome = await turn.call({ name: "search_tools", arguments: { query: query.slice(0, 500) } });
    if (outcome.status !== "succeeded") throw new Error(`search_tools gave ${JSON.stringify(outcome)}`);
    afterSearch.push(count(await turn.tools(openaiChat)) + count(outcome.output));
  }
  return [count(whole), Math.round(mean(afterSearch))];
}

/** The pool is repeated under new names, so every term has eight times its usual postings. */
async function scale(set: RetrievalSet): Promise<string> {
  const definitions = Array.from({ length: manyTools }, (_, index): Definition => {
    const tool = structuredClone(set.tools[index % set.tools.length] as Definition);
    return { ...tool, name: `${tool.name}_${Math.floor(index / set.tools.length)}` };
  });
  const began = performance.now();
  const runtime = await start(definitions);
  await runtime.as("user").searchTools("weather");
  const startMs = performance.now() - began;

  const times: number[] = [];
  for (const query of sample(set)) {
    const asked = performance.now();
    await runtime.as("user").searchTools(query, { limit: 5 });
    times.push(performance.now() - asked);
  }
  await runtime.close();
  times.sort((left, right) => left - right);
  const at = (share: number): string => `${times[Math.ceil(share * times.length) - 1]?.toFixed(1)} ms`;
  return (
    `${manyTools} tools: ${startMs.toFixed(0)} ms to define, start and search once (target 2000); ` +
    `a search ${at(0.5)} at the median, ${at(0.95)} at p95, ${at(1)} at most (target 20)`
  );
}

const functions = bfcl();
// First, so that start-up is measured cold.
const speed = await scale(functions);
const encoder = new Tiktoken(o200k);
const table: Record<string, object> = {};
for (const set of [functions, toole()]) {
  const runtime = await start(set.tools);
  const [first = 0, five = 0, ten = 0] = await recall(runtime, set);
  const [listed, searched] = await tokens(runtime, set, encoder);
  await runtime.close();
  const target = recallTargets[set.name] ?? 0;
  if (five < target) process.exitCode = 1;
  table[set.name] = {
    tools: set.tools.length,
    queries: set.queries.length,
    "recall@1": percent(first),
    "recall@5": percent(five),
    "target@5": percent(target),
    "recall@10": percent(ten),
    "tokens, all listed": listed,
    "after a search": searched,
    saved: percent(1 - searched / listed),
  };
}
console.table(table);
console.log("Tokens are o200k_base, of the Chat Completions definitions as JSON.");
console.log(speed);
