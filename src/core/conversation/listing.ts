import type { JournalBuffer } from "../ledger/journal-buffer.ts";
import type { Origin } from "../model/call.ts";
import { nameOf } from "../model/digest.ts";
import type { JournalBodies } from "../model/journal.ts";
import type { Outcome } from "../model/outcome.ts";
import type { ToolSpec } from "../model/tool.ts";
import { offer, type RegisteredTool } from "../tools/registry.ts";
import { readResultName, searchToolsName } from "./built-ins.ts";
import type { ConversationServices } from "./services.ts";
import { specOf, type Toolset } from "./toolsets.ts";

/** One turn's view of its conversation's tool list: fixed at first use, then only added to, unless a schema changes. */
export class Listing {
  readonly #services: ConversationServices;
  readonly #origin: Origin;
  readonly #journal: JournalBuffer;
  readonly #name: string;
  readonly #allows: (tool: string) => boolean;
  #loading: Promise<void> | undefined;
  #toolset: Toolset | undefined;
  #discovered: JournalBodies["discovered"][] = [];
  #lastTraced: string | undefined;

  constructor(
    services: ConversationServices,
    origin: Origin,
    journal: JournalBuffer,
    name: string,
    allows: (tool: string) => boolean,
  ) {
    this.#services = services;
    this.#origin = origin;
    this.#journal = journal;
    this.#name = name;
    this.#allows = allows;
  }

  /** `exposed` is asked only if the conversation has no list yet. */
  async specs(exposed: () => Promise<RegisteredTool[]>): Promise<ToolSpec[]> {
    const [{ toolsets }, { stream }] = [this.#services, this.#origin];
    await this.#load();
    if (!this.#toolset) {
      this.#toolset = await toolsets.of(this.#choose(await exposed()), stream);
      this.#journal.add("listing", this.#name, { name: this.#name, toolset: this.#toolset.id });
      this.#lastTraced = this.#traceKey(this.#toolset.id, 0);
    }
    const { id: toolset, specs } = await toolsets.current(this.#toolset, stream);
    const added = this.#added();
    const traced = this.#traceKey(toolset, added.length);
    if (traced !== this.#lastTraced)
      this.#journal.add("tools", traced, { toolset, discovered: added.map(({ name }) => name) });
    this.#lastTraced = traced;
    return [
      ...specs,
      ...added.map((tool) => ({ ...specOf(toolsets.withCurrentSchema(tool, stream)), discovered: true })),
    ];
  }

  async hasListed(name: string): Promise<boolean> {
    await this.#load();
    return this.#isFixed(name) || this.#added().some((tool) => tool.name === name);
  }

  /** Adds the tools that these outcomes make available. Resolves true if the journal has gained an entry. */
  async discover(outcomes: readonly Outcome[]): Promise<boolean> {
    let hasGrown = false;
    for (const outcome of outcomes) {
      for (const tool of this.#revealedBy(outcome)) {
        if (await this.hasListed(tool.name)) continue;
        const discovered = { ...offer(tool, this.#origin.stream), callId: outcome.callId };
        this.#discovered.push(discovered);
        this.#journal.add("discovered", nameOf(tool.name), discovered);
        hasGrown = true;
      }
    }
    return hasGrown;
  }

  /** Those that this call was the first to reveal. */
  reveals(callId: string): ToolSpec[] {
    const own = this.#added().filter((tool) => tool.callId === callId);
    return own.map((tool) => ({ ...specOf(tool), discovered: true }));
  }

  #traceKey(toolset: string, added: number): string {
    return `${this.#origin.turnKey}:${toolset}:${added}`;
  }

  #revealedBy(outcome: Outcome): RegisteredTool[] {
    if (outcome.status !== "succeeded") return [];
    const { registry } = this.#services;
    if (outcome.truncated) return [registry.get(readResultName) ?? []].flat().filter((tool) => tool.builtIn);
    if (outcome.tool !== searchToolsName || !registry.get(searchToolsName)?.builtIn) return [];
    const { tools = [] } = (outcome.output ?? {}) as { tools?: { name: string }[] };
    return tools.flatMap(({ name }) => registry.get(name) ?? []);
  }

  #choose(exposed: RegisteredTool[]): RegisteredTool[] {
    const search = this.#services.registry.get(searchToolsName);
    if (exposed.length <= this.#services.discoveryThreshold || !search?.builtIn) return exposed;
    return [...exposed.filter((tool) => tool.definition.pinned), search];
  }

  #isFixed(name: string): boolean {
    return this.#toolset?.tools.some((tool) => tool.name === name) ?? false;
  }

  #added(): JournalBodies["discovered"][] {
    return this.#discovered.filter(
      ({ name }) => (name === readResultName || this.#allows(name)) && !this.#isFixed(name),
    );
  }

  #load(): Promise<void> {
    this.#loading ??= this.#read().catch((error: unknown) => {
      this.#loading = undefined;
      throw error;
    });
    return this.#loading;
  }

  async #read(): Promise<void> {
    const { outlines, toolsets } = this.#services;
    const { listings, discovered } = await outlines.of(this.#origin.stream);
    const fixed = listings.find(({ name }) => name === this.#name);
    this.#discovered = [...discovered];
    this.#toolset = fixed && (await toolsets.get(fixed.toolset));
  }
}
