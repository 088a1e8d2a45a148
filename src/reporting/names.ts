import type { Kernel } from "../core/kernel.ts";
import type { CallView } from "../core/model/api.ts";
import { actsIn } from "./acts.ts";

/** Gives the ids and display names of those who asked for, signed or rejected a call. Each is looked up once. */
export function namesFinder(kernel: Pick<Kernel, "store" | "principal">): (call: CallView) => Promise<string[]> {
  const known = new Map<string, string[]>();
  async function namesOf(id: string): Promise<string[]> {
    // Someone who can't be looked up now is still found by their id.
    const name = (await kernel.principal(id).catch(() => undefined))?.attributes?.name;
    const names: unknown[] = typeof name === "object" ? Object.values(name ?? {}) : [name];
    return [id, ...names.filter((each) => typeof each === "string")];
  }
  return async ({ id, principal, delegate, approval, error }) => {
    const rejections = approval && error?.code === "REJECTED" ? actsIn(await kernel.store.events(id)) : [];
    const deciders = [...(approval?.signatures ?? []), ...rejections].flatMap((each) => [each.by, each.for]);
    const ids = [principal, delegate, ...deciders].filter((each) => each !== undefined);
    for (const each of ids) if (!known.has(each)) known.set(each, await namesOf(each));
    return ids.flatMap((each) => known.get(each) ?? []);
  };
}
