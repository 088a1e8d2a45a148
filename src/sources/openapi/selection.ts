import { matchesGlob } from "../remote/glob.ts";
import { type Api, reconcilersOf } from "./api.ts";

/** One operation that the host chose, with the settings of every entry that covers it. */
export interface Chosen<Settings> {
  id: string;
  settings: Settings;
  /** The entry that had the last word. */
  key: string;
  /** It is left out if it can't be served, where one that was named is an error. */
  isByGlob: boolean;
}

/**
 * Matches the keys of `tools` against each operation's id, its route, and each of its tags as "tag:NAME". Globs apply
 * in the order written, and then the entry that names the operation. `unmatched` are the keys that cover nothing.
 */
export function chooseOperations<Settings extends object>(
  api: Api,
  tools: Record<string, Settings>,
): { chosen: Chosen<Settings>[]; unmatched: string[] } {
  const reconcilers = new Set(reconcilersOf(api).values());
  const isGlob = (key: string): boolean => /[*?]|^tag:/.test(key) && !api.operations.has(key);
  const keys = Object.keys(tools);
  const ordered = [...keys.filter(isGlob), ...keys.filter((key) => !isGlob(key))];
  const used = new Set<string>();
  const chosen = [...api.operations].flatMap(([id, { method, path, node }]): Chosen<Settings>[] => {
    const labels = [id, `${method} ${path}`, ...[node.tags ?? []].flat().map((tag) => `tag:${tag}`)];
    const covering = ordered.filter((key) =>
      isGlob(key) ? !reconcilers.has(id) && labels.some((label) => matchesGlob(key, label)) : labels.includes(key),
    );
    for (const key of covering) used.add(key);
    const key = covering.at(-1);
    if (key === undefined) return [];
    return [{ id, key, isByGlob: isGlob(key), settings: Object.assign({}, ...covering.map((each) => tools[each])) }];
  });
  chosen.sort((a, b) => keys.indexOf(a.key) - keys.indexOf(b.key));
  return { chosen, unmatched: keys.filter((key) => !used.has(key)) };
}
