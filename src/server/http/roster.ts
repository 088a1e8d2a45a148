import type { Roster } from "../../core/model/pause.ts";
import type { Directory } from "../auth/directory.ts";
import { keyNames } from "../auth/stored-keys.ts";

/** The people and keys of this server's settings, and the keys that other servers on its store have accepted. */
export async function rosterOf(directory: Directory | undefined): Promise<Roster> {
  if (!directory) return { principals: [], keys: [] };
  const { principals, apiKeys } = directory.rules;
  const own = apiKeys.map(({ name, principal }) => ({ name, principal }));
  const others = (await keyNames(directory.store)).filter((name) => !own.some((key) => key.name === name));
  return {
    principals: [...Object.keys(principals), ...own.map(({ principal }) => principal)],
    keys: [...own, ...others.map((name) => ({ name }))],
  };
}
