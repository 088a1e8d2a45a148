import { createRuntime, defineTool, type Runtime, type RuntimeOptions } from "countersign";
import { sqlite } from "countersign/sqlite";
import type { Definition, RetrievalSet } from "./data.ts";

export async function start(definitions: Definition[], discovery: RuntimeOptions["discovery"] = {}): Promise<Runtime> {
  const tools = definitions.map(({ name, description, parameters = { type: "object", properties: {} } }) =>
    defineTool({ name, description, effect: "read", input: parameters, execute: () => null }),
  );
  const runtime = createRuntime({
    tools,
    store: sqlite(":memory:"),
    principal: (id) => ({ id }),
    discovery,
  });
  await runtime.start();
  return runtime;
}

export function mean(values: number[]): number {
  return values.reduce((sum, value) => sum + value, 0) / values.length;
}

export function percent(share: number): string {
  return `${(100 * share).toFixed(1)}%`;
}

/** The mean share of a query's expected tools among the first k, for k of 1, 5 and 10. */
export async function recall(runtime: Runtime, { queries }: RetrievalSet): Promise<number[]> {
  const ranks: number[][] = [];
  for (const { text, expected } of queries) {
    const found = (await runtime.as("user").searchTools(text, { limit: 10 })).map(({ name }) => name);
    ranks.push(expected.map((name) => found.indexOf(name)));
  }
  return [1, 5, 10].map((k) => mean(ranks.map((each) => mean(each.map((rank) => Number(rank >= 0 && rank < k))))));
}
