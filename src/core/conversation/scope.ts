import { exposedAmong } from "../access/identity.ts";
import { JournalBuffer } from "../ledger/journal-buffer.ts";
import type { Origin } from "../model/call.ts";
import { nameOf } from "../model/digest.ts";
import { refuse } from "../model/errors.ts";
import type { UntrustedText } from "../model/journal.ts";
import type { Identity } from "../model/principal.ts";
import { ownerOf, type Principal, streamOf } from "../model/principal.ts";
import { say } from "../model/text/phrase.ts";
import type { Response } from "../pipeline/response.ts";
import { cleanName } from "../results/invisible.ts";
import { nearestName } from "../tools/nearest.ts";
import type { RegisteredTool } from "../tools/registry.ts";
import { type Searchable, searchToolsName } from "./built-ins.ts";
import type { KernelTurnOptions } from "./contract.ts";
import { Listing } from "./listing.ts";
import type { ConversationServices } from "./services.ts";

export function contextsOf(context: string | readonly string[] | undefined): string[] | undefined {
  return context === undefined ? undefined : [context].flat();
}

function named(text: string | UntrustedText, index: number): UntrustedText {
  return typeof text === "string"
    ? { source: `document ${index + 1}`, text }
    : { source: text.source, text: text.text };
}

/** A turn as it belongs to one principal in one tenant: where it is filed, and which tools it may use. */
export class TurnScope {
  readonly origin: Origin;
  readonly journal: JournalBuffer;
  readonly listing: Listing;
  readonly #services: ConversationServices;
  readonly #allowList: ReadonlySet<string> | undefined;
  readonly #readsOnly: boolean;

  constructor(
    services: ConversationServices,
    identity: Identity,
    tenant: string,
    turn: string,
    options: KernelTurnOptions,
  ) {
    const { conversation, prompt, tools, readsOnly = false, runId } = options;
    const { id: principal, delegate, client } = identity;
    const owner = ownerOf({ id: principal, tenant });
    const place = { owner, stream: streamOf(owner, conversation), turnKey: nameOf(turn) };
    const [contexts, detached] = [contextsOf(options.context), options.detached || undefined];
    this.origin = { tenant, principal, delegate, client, conversation, turn, contexts, runId, detached, ...place };
    this.#services = services;
    this.#allowList = tools && new Set(tools);
    this.#readsOnly = readsOnly;

    this.journal = new JournalBuffer(services.ledger, services.clock, place);
    if (options.openedFor !== owner)
      this.journal.open({ conversation, turn, principal, tenant, prompt, untrusted: options.untrusted?.map(named) });
    const name = nameOf(options.listing ?? (tools ? JSON.stringify(tools.toSorted()) : String(readsOnly)));
    this.listing = new Listing(services, this.origin, this.journal, name, (tool) =>
      this.#allows(services.registry.get(tool)),
    );
  }

  exposed(principal: Principal): Promise<RegisteredTool[]> {
    const all = this.#services.registry.list();
    const allowed = this.#allowList || this.#readsOnly ? all.filter((tool) => this.#allows(tool)) : all;
    return exposedAmong(this.#services, allowed, principal, this.origin.contexts ?? []);
  }

  /** A tool that was never shown to this conversation gets the same answer as one that does not exist. */
  async resolve(principal: Principal, name: string): ReturnType<Response["resolve"]> {
    const tool = this.#services.registry.get(name);
    if (tool?.builtIn) {
      const searchable: Searchable = () => this.exposed(principal);
      return { tool, principal, attachment: tool.name === searchToolsName ? searchable : undefined };
    }
    const contexts = this.origin.contexts ?? [];
    const isExposed = async (known: RegisteredTool): Promise<boolean> =>
      this.#allows(known) && (await exposedAmong(this.#services, [known], principal, contexts)).length > 0;
    if (tool && (await isExposed(tool))) return { tool, principal };
    const withheld = this.#services.registry.withheld(name);
    if (withheld && (await isExposed(withheld.tool)))
      throw refuse("UNAVAILABLE", withheld.reason, { retryable: false });
    if (tool && (await this.listing.hasListed(tool.name)))
      throw refuse("FORBIDDEN", say("tool_not_offered", { tool: tool.name }));
    const shown = cleanName(name);
    const nearest = nearestName(
      shown,
      (await this.exposed(principal)).map(({ wireName }) => wireName),
    );
    const source = this.#services.registry.unreachedSource?.(name, principal);
    if (source !== undefined) throw refuse("UNAVAILABLE", say("source_unreached", { name: shown, source, nearest }));
    throw refuse("UNKNOWN_TOOL", say("unknown_tool", { name: shown, nearest }));
  }

  #allows(tool: RegisteredTool | undefined): boolean {
    return tool !== undefined && (this.#allowList?.has(tool.name) ?? true) && !(this.#readsOnly && tool.isChange);
  }
}
