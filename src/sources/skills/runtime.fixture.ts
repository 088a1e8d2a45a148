import { createRuntime } from "countersign";
import { sqlite } from "countersign/sqlite";
import { onTestFinished } from "vitest";

/** A turn of a started runtime that has these skills. */
export async function turnWith(skills, options = {}) {
  const runtime = createRuntime({ skills, store: sqlite(":memory:"), principal: (id) => ({ id }), ...options });
  await runtime.start();
  onTestFinished(() => runtime.close());
  return runtime.as("user").turn({ conversation: "c" });
}

export async function readWhole(turn, name, path) {
  let text = "";
  for (let page = 1, pages = 1; page <= pages; page++) {
    const { output } = await turn.call({ name: "read_skill_file", arguments: { name, path, page } });
    text += output.text;
    pages = output.pages;
  }
  return text;
}
