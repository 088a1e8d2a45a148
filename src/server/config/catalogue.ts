import type { Kernel } from "../../core/kernel.ts";
import { checkPin, isPinned } from "../../sources/mcp/pins.ts";
import type { Log } from "../http/options.ts";
import type { Offer, Source } from "./source.ts";
import type { Sources } from "./sources.ts";

const acceptancePollMs = 500;

/** Keeps a runtime's tools in step with the sources, and out of service while they differ from their pins. */
export class Catalogue {
  /** By served name, whether in service or not. A name stays with the source that had it first. */
  readonly offers = new Map<string, Offer>();
  readonly #sources: Sources;
  readonly #log: Log;
  readonly #seen = new WeakSet<Offer>();
  #queue: Promise<void> = Promise.resolve();

  constructor(sources: Sources, log: Log) {
    this.#sources = sources;
    this.#log = log;
  }

  /** The kernel's store must be open. */
  async attach(kernel: Kernel): Promise<void> {
    const { all, servers } = this.#sources;
    for (const server of servers) server.onOffers = () => this.#inTurn(() => this.#follow(kernel, server));
    for (const source of all) await this.#inTurn(() => this.#follow(kernel, source));
    kernel.every(acceptancePollMs, () => this.#inTurn(() => this.#noticeAcceptances(kernel)));
  }

  #inTurn(work: () => Promise<void>): Promise<void> {
    const done = this.#queue.then(work);
    this.#queue = done.catch(() => {});
    return done;
  }

  async #follow(kernel: Kernel, source: Source): Promise<void> {
    const stale = [...this.offers].filter(
      ([, offer]) => offer.source === source && source.offers.get(offer.id) !== offer,
    );
    for (const [name] of stale) {
      this.offers.delete(name);
      kernel.tools.remove(name);
    }
    const fresh = [...source.offers.values()].filter((offer) => !this.#seen.has(offer));
    await Promise.all(fresh.map((offer) => this.#admit(kernel, offer)));
    // In the source's order, whichever pin was read first.
    for (const offer of fresh) if (offer.inService) this.#serve(kernel, offer);
    if (stale.length + fresh.length > 0) this.#sources.events.publish({ kind: "tools_list_changed" });
  }

  async #admit(kernel: Kernel, offer: Offer): Promise<void> {
    const { pin, source, isHidden } = offer;
    const tool = offer.tool.name;
    const fields = { source: source.name, tool };
    const holder = this.offers.get(tool);
    if (!isHidden && holder !== offer && (holder || kernel.tools.get(tool))) {
      offer.inService = false;
      this.#log.error(fields, 'Left out: another tool has its name. Give the source a "prefix", or the tool a "name".');
    } else {
      if (!isHidden) this.offers.set(tool, offer);
      if (pin) {
        const sight = { ...pin, tool: pinNameOf(offer), source: source.name, at: kernel.clock.now() };
        offer.inService = await checkPin(kernel.store, sight);
      }
      if (!offer.inService)
        this.#log.warn(fields, "Its definition changed, so it is out of service. See `countersign tools diff`.");
    }
    this.#seen.add(offer);
  }

  #serve(kernel: Kernel, offer: Offer): void {
    if (this.offers.get(offer.tool.name) === offer) kernel.tools.set(offer.tool);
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
function pinNameOf({ tool, isHidden, source, id }: Offer): string {
  return isHidden ? `${source.name}/${id}` : tool.name;
}
