import type { Kernel } from "../../core/kernel.ts";
import { nameOf } from "../../core/model/digest.ts";
import { say } from "../../core/model/text/phrase.ts";
import { plannedOffers, type Sources } from "./sources.ts";

const kind = "config-upstreams";

/** A server that is down offers no tools, and still has its binding. */
export function upstreamsOf(sources: Sources): string[] {
  const ofTools = plannedOffers(sources).flatMap(({ tool }) => tool.binding ?? []);
  return [...new Set([...sources.servers.map(({ binding }) => binding), ...ofTools])].sort();
}

/** The upstreams that this config file had when it was last served. */
export async function recalledUpstreams({ store }: Kernel, file: string): Promise<string[]> {
  return (await store.record<string[]>(kind, nameOf(file)))?.body ?? [];
}

export async function noteUpstreams(kernel: Kernel, file: string, upstreams: string[]): Promise<void> {
  const id = nameOf(file);
  const stored = await kernel.store.record<string[]>(kind, id);
  if (stored?.body.join() === upstreams.join()) return;
  // A conflict means that another node has just noted the same file.
  await kernel.save([{ type: "record", record: { kind, id, version: (stored?.version ?? 0) + 1, body: upstreams } }]);
}

/** Only the upstream that a call was proposed to may run it, so one whose upstream has gone would wait for nothing. */
export async function withdrawStranded(kernel: Kernel, before: string[], now: string[]): Promise<void> {
  for (const binding of before) if (!now.includes(binding)) await kernel.withdraw({ binding }, say("source_changed"));
}
