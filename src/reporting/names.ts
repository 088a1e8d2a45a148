import type { Kernel } from "../core/kernel.ts";
import type { CallView } from "../core/model/api.ts";
import { actsIn } from "./acts.ts";

export type NameSource = Pick<Kernel, "store" | "principal"> & Partial<Pick<Kernel, "tools">>;

function inEveryLanguage(name: unknown): string[] {
  const names: unknown[] = typeof name === "object" ? Object.values(name ?? {}) : [name];
  return names.filter((each) => typeof each === "string");
}

/**
 * Gives the title of a call's tool, and the ids and display names of those who asked for, signed or rejected it. Each
 * person is looked up once.
 */
export function namesFinder(kernel: NameSource): (call: CallView) => Promise<string[]> {
  const known = new Map<string, string[]>();
  async function namesOf(id: string): Promise<string[]> {
    // Someone who can't be looked up now is still found by their id.
    const name = (await kernel.principal(id).catch(() => undefined))?.attributes?.name;
    return [id, ...inEveryLanguage(name)];
  }
  return async ({ id, tool, principal, delegate, approval, error }) => {
    const rejections = approval && error?.code === "REJECTED" ? actsIn(await kernel.store.events(id)) : [];
    const deciders = [...(approval?.signatures ?? []), ...rejections].flatMap((each) => [each.by, each.for]);
    const ids = [principal, delegate, ...deciders].filter((each) => each !== undefined);
    for (const each of ids) if (!known.has(each)) known.set(each, await namesOf(each));
    const titles = [kernel.tools?.get(tool)?.definition.title, approval?.preview.wording?.title];
    return [...titles.flatMap(inEveryLanguage), ...ids.flatMap((each) => known.get(each) ?? [])];
  };
}
