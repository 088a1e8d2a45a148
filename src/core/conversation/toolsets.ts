import { nameOf } from "../model/digest.ts";
import { StoreError } from "../model/errors.ts";
import type { OfferedTool } from "../model/journal.ts";
import type { Store } from "../model/store.ts";
import type { ToolSpec } from "../model/tool.ts";
import { isSameSchema } from "../tools/fingerprint.ts";
import { offer, type RegisteredTool, type Registry, variantOf } from "../tools/registry.ts";

/** A list of tools as a model was given it. Its id is a digest of its content, so conversations share one record. */
export interface Toolset {
  id: string;
  tools: OfferedTool[];
  specs: ToolSpec[];
}

const kind = "toolset";
const mostCached = 512;

export function specOf({ wireName, description, inputSchema }: OfferedTool): ToolSpec {
  return { name: wireName, description, inputSchema };
}

export class Toolsets {
  readonly #store: Store;
  readonly #registry: Registry;
  /** By id, and by the choice of tools that made it. */
  readonly #cache = new Map<string, Promise<Toolset>>();

  constructor(store: Store, registry: Registry) {
    this.#store = store;
    this.#registry = registry;
  }

  /** Resolves once it is stored. */
  of(chosen: readonly RegisteredTool[], stream: string): Promise<Toolset> {
    const choice = chosen.map((tool) => `${tool.name}\n${variantOf(tool, stream)}`).join("\n");
    return this.#cached(`${this.#registry.revision}\n${choice}`, () =>
      this.#stored(chosen.map((tool) => offer(tool, stream))),
    );
  }

  /** The list with today's schemas, since the old ones would be refused. It is the same list if only wording differs. */
  current(toolset: Toolset, stream: string): Promise<Toolset> {
    return this.#cached(`${this.#registry.revision}\ncurrent ${toolset.id}`, async () => {
      const tools = toolset.tools.map((offered) => this.withCurrentSchema(offered, stream));
      return tools.every((tool, index) => tool === toolset.tools[index]) ? toolset : this.#stored(tools);
    });
  }

  withCurrentSchema(offered: OfferedTool, stream: string): OfferedTool {
    const tool = this.#registry.get(offered.name);
    return !tool || isSameSchema(tool.inputSchema, offered.inputSchema) ? offered : offer(tool, stream);
  }

  get(id: string): Promise<Toolset> {
    return this.#cached(id, async () => {
      const tools = (await this.#store.record<{ tools: OfferedTool[] }>(kind, id))?.body.tools;
      if (!tools) throw new StoreError(`The store has lost the tool list ${id}.`);
      return { id, tools, specs: tools.map(specOf) };
    });
  }

  async #stored(tools: OfferedTool[]): Promise<Toolset> {
    const toolset = { id: nameOf(JSON.stringify(tools)), tools, specs: tools.map(specOf) };
    // A conflict means that it is there already.
    await this.#store.commit([{ type: "record", record: { kind, id: toolset.id, version: 1, body: { tools } } }]);
    return this.#cached(toolset.id, async () => toolset);
  }

  #cached(name: string, make: () => Promise<Toolset>): Promise<Toolset> {
    let toolset = this.#cache.get(name);
    if (!toolset) {
      if (this.#cache.size >= mostCached) this.#cache.clear();
      toolset = make();
      this.#cache.set(name, toolset);
      toolset.catch(() => this.#cache.delete(name));
    }
    return toolset;
  }
}
