import type { Kernel } from "../../core/kernel.ts";
import { nameOf } from "../../core/model/digest.ts";
import { StoreError } from "../../core/model/errors.ts";
import type { Principal } from "../../core/model/principal.ts";
import type { Prefix } from "../log.ts";
import type { Agent } from "./definition.ts";

const kind = "instructions";

/** For each runtime, the ids of the instructions that it has stored, by their text. */
const stored = new WeakMap<Kernel, Map<string, string>>();

export async function instructionsFor(kernel: Kernel, agent: Agent, principal: Principal): Promise<string> {
  const { instructions, skills } = agent;
  const own = typeof instructions === "string" ? instructions : await instructions({ principal });
  if (typeof own !== "string") throw new TypeError("An agent's instructions function must return text.");
  const catalogue = skills === false ? undefined : kernel.skills?.instructions;
  return catalogue ? `${own}\n\n${catalogue}` : own;
}

/** Stores a text once for all conversations. Neither erasure nor retention removes it, so it must be about nobody. */
export async function shareInstructions(kernel: Kernel, text: string): Promise<{ id: string }> {
  const ids = stored.get(kernel) ?? new Map<string, string>();
  stored.set(kernel, ids);
  let id = ids.get(text);
  if (id === undefined) {
    id = nameOf(text);
    // A conflict means that it is there already.
    await kernel.save([{ type: "record", record: { kind, id, version: 1, body: text } }]);
    ids.set(text, id);
  }
  return { id };
}

export async function readInstructions(kernel: Kernel, { instructions }: Prefix): Promise<string> {
  if (typeof instructions === "string") return instructions;
  const record = await kernel.store.record<string>(kind, instructions.id);
  if (!record) throw new StoreError(`The store has lost the instructions ${instructions.id}.`);
  return record.body;
}
