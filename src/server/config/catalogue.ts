import type { Kernel } from "../../core/kernel.ts";
import { checkPin, isPinned } from "../../sources/mcp/pins.ts";
import type { Log } from "../http/options.ts";
import type { Offer, Source } from "./source.ts";
import { plannedOffers, type Sources } from "./sources.ts";

const acceptancePollMs = 500;
const outOfService =
  "This tool's definition changed, so it is out of service until an operator reviews it with " +
  "`countersign tools diff` and accepts it. Do not accept it yourself.";
const beingCompared = "This tool's definition has just changed, and is being checked. Try again in a moment.";

/** Keeps a runtime's tools in step with the sources, and out of service while they differ from their pins. */
export class Catalogue {
  /** By served name, whether in service or not. A name stays with the source that had it first. */
  readonly offers = new Map<string, Offer>();
  #sources: Sources;
  readonly #log: Log;
  readonly #seen = new WeakSet<Offer>();
  #queue: Promise<void> = Promise.resolve();

  constructor(sources: Sources, log: Log) {
    this.#sources = sources;
    this.#log = log;
  }

  /** The kernel's store must be open. */
  async attach(kernel: Kernel): Promise<void> {
    kernel.tools.unreachedSource = (name, principal) =>
      this.#sources.servers.find((server) => server.mayYetOffer(name) && server.admits(principal))?.name;
    await this.#followAll(kernel);
    kernel.every(acceptancePollMs, () => this.#inTurn(() => this.#noticeAcceptances(kernel)));
  }

  /**
   * Serves other sources. Their pins are read first, so that the tools and whatever `alongside` changes are swapped
   * in one step, and no call meets half of each. If the pins can't be read or `alongside` throws, nothing changes.
   */
  async replace(kernel: Kernel, sources: Sources, alongside: () => void): Promise<void> {
    await this.#inTurn(async () => {
      const fresh = plannedOffers(sources).filter((offer) => !this.#seen.has(offer));
      this.#checkNamesAreFree(kernel, fresh);
      await Promise.all(fresh.map((offer) => this.#checkPin(kernel, offer)));
      alongside();
      for (const server of this.#sources.servers) server.onOffers = undefined;
      for (const revision of sources.revisions.values()) revision.apply();
      sources.revisions.clear();
      this.#sources = sources;
      for (const offer of fresh) this.#seen.add(offer);

      const served = plannedOffers(sources).filter((offer) => !offer.isHidden && this.#seen.has(offer));
      const staying = new Set(served);
      for (const [name, offer] of this.offers) if (!staying.has(offer)) this.#remove(kernel, name);
      for (const offer of served) {
        if (this.offers.has(offer.tool.name)) continue;
        this.offers.set(offer.tool.name, offer);
        this.#serve(kernel, offer);
      }
      for (const list of ["tools", "prompts", "resources"] as const)
        sources.events.publish({ kind: `${list}_list_changed` });
    });
    await this.#followAll(kernel).catch(kernel.report);
  }

  #checkNamesAreFree(kernel: Kernel, offers: readonly Offer[]): void {
    for (const { tool, isHidden, place } of offers) {
      if (isHidden || this.offers.has(tool.name) || !kernel.tools.get(tool.name)) continue;
      throw place.error(`"${tool.name}" is also the name of a workflow or skill tool. Give this tool a "name".`);
    }
  }

  async #followAll(kernel: Kernel): Promise<void> {
    const { all, servers } = this.#sources;
    for (const server of servers) server.onOffers = () => this.#inTurn(() => this.#follow(kernel, server));
    for (const source of all) await this.#inTurn(() => this.#follow(kernel, source));
  }

  #remove(kernel: Kernel, name: string): void {
    this.offers.delete(name);
    kernel.tools.remove(name);
  }

  #inTurn(work: () => Promise<void>): Promise<void> {
    const done = this.#queue.then(work);
    this.#queue = done.catch(() => {});
    return done;
  }

  async #follow(kernel: Kernel, source: Source): Promise<void> {
    if (!this.#sources.all.includes(source)) return;
    const stale = [...this.offers].filter(
      ([, offer]) => offer.source === source && source.offers.get(offer.id) !== offer,
    );
    for (const [name, { id, tool }] of stale) {
      this.#remove(kernel, name);
      // A call that comes while the new definition's pin is read must not be told that there is no such tool.
      if (source.offers.get(id)?.tool.name === name) kernel.tools.withhold(tool, beingCompared);
    }
    const fresh = [...source.offers.values()].filter((offer) => !this.#seen.has(offer));
    await Promise.all(fresh.map((offer) => this.#admit(kernel, offer)));
    // In the source's order, whichever pin was read first.
    for (const offer of fresh) this.#serve(kernel, offer);
    for (const [name] of stale) if (!this.offers.has(name)) kernel.tools.remove(name);
    if (stale.length + fresh.length > 0) this.#sources.events.publish({ kind: "tools_list_changed" });
  }

  async #admit(kernel: Kernel, offer: Offer): Promise<void> {
    const { source, isHidden } = offer;
    const tool = offer.tool.name;
    const fields = { source: source.name, tool };
    const holder = this.offers.get(tool);
    if (!isHidden && holder !== offer && (holder || kernel.tools.get(tool))) {
      offer.inService = false;
      this.#log.error(fields, 'Left out: another tool has its name. Give the source a "prefix", or the tool a "name".');
    } else {
      if (!isHidden) this.offers.set(tool, offer);
      await this.#checkPin(kernel, offer);
    }
    this.#seen.add(offer);
  }

  async #checkPin({ store, clock }: Kernel, offer: Offer): Promise<void> {
    const { pin, source, tool } = offer;
    if (!pin) return;
    offer.inService = await checkPin(store, { ...pin, tool: pinNameOf(offer), source: source.name, at: clock.now() });
    if (offer.inService) return;
    const advice = "Its definition changed, so it is out of service. See `countersign tools diff`.";
    this.#log.warn({ source: source.name, tool: tool.name }, advice);
  }

  #serve(kernel: Kernel, offer: Offer): void {
    if (this.offers.get(offer.tool.name) !== offer) return;
    if (offer.inService) kernel.tools.set(offer.tool);
    else kernel.tools.withhold(offer.tool, outOfService);
  }

  async #noticeAcceptances(kernel: Kernel): Promise<void> {
    for (const offer of this.#sources.all.flatMap(({ offers }) => [...offers.values()])) {
      const isAwaited = !offer.inService && (offer.isHidden || this.offers.get(offer.tool.name) === offer);
      if (
        !isAwaited ||
        !offer.pin ||
        !(await isPinned(kernel.store, pinNameOf(offer), offer.pin.digest, offer.pin.scope))
      )
        continue;
      offer.inService = true;
      this.#serve(kernel, offer);
      this.#log.info({ source: offer.source.name, tool: offer.tool.name }, "Its new definition was accepted.");
      this.#sources.events.publish({ kind: "tools_list_changed" });
    }
  }
}

/** A hidden tool may share its name with one that another source serves. */
export function pinNameOf({ tool, isHidden, source, id }: Offer): string {
  return isHidden ? `${source.name}/${id}` : tool.name;
}
