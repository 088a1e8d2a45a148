import type { JsonObject } from "../json.ts";
import type { Limits } from "../limits.ts";
import type { Store } from "../store.ts";
import type { Tool } from "../tools/definition.ts";
import type { Provenance } from "./facts.ts";

/** Says where a call's arguments came from. It knows no origins, so it holds every `"if-influenced"` call. */
export class ProvenanceIndex {
  constructor(_store: Store, _limits: Limits) {}

  async assess(
    _stream: string,
    _tool: Pick<Tool, "name" | "effect" | "sinks" | "irreversible">,
    _args: JsonObject,
  ): Promise<Provenance> {
    return { untrustedRead: true, influenced: true, origins: [] };
  }
}
