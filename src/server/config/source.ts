import type { Tool as McpTool } from "@modelcontextprotocol/client";
import { digestOf } from "../../core/model/digest.ts";
import type { Json } from "../../core/model/json.ts";
import type { Principal } from "../../core/model/principal.ts";
import type { Tool } from "../../core/model/tool.ts";
import { checkTool } from "../../core/tools/define.ts";
import type { RemoteToolOptions } from "../../sources/remote/fields.ts";
import { checkFollowUps, followUps } from "./follow-ups.ts";
import { type ConfigError, type Place, suggest } from "./place.ts";
import { applyRules, checkArgument, compileRules, type Rules } from "./rules.ts";
import type { SourceSettings } from "./settings.ts";
import type { ToolSettings } from "./tool-settings.ts";

export type ToolSourceSettings = Exclude<SourceSettings, { skills: string }>;

/** A tool as its source has it, before the config's rules. */
export interface Found {
  /** The source's own name for it. */
  id: string;
  make(options: RemoteToolOptions, wantsData: boolean): Tool;
  /** What a third party wrote, and could change. */
  pin?: { digest: string; definition: Json; scope?: string };
  /** It is there for the gateway to ask, and is offered to nobody unless the config says so. */
  isAuxiliary?: boolean;
  mcp?: McpTool;
}

/** A tool under the config's rules. */
export interface Offer extends Omit<Found, "make"> {
  tool: Tool;
  source: Source;
  place: Place;
  isHidden: boolean;
  /** Its results are an MCP server's own content blocks. */
  isVerbatim: boolean;
  /** False until its definition is known to be the pinned one. */
  inService: boolean;
}

/** One entry under `sources`: its rules, and the tools that it now offers under them. */
export class Source {
  readonly name: string;
  readonly settings: ToolSourceSettings;
  readonly place: Place;
  offers: ReadonlyMap<string, Offer> = new Map();
  readonly #rules: Map<string, Rules>;
  readonly #defaults: Rules | undefined;

  constructor(name: string, settings: ToolSourceSettings, place: Place) {
    this.name = name;
    this.settings = settings;
    this.place = place;
    const listed = Object.entries<ToolSettings>(settings.tools);
    this.#rules = new Map(listed.map(([id, rules]) => [id, compileRules(rules, place.at("tools", id))]));
    this.#defaults = "defaults" in settings ? compileRules(settings.defaults, place.at("defaults")) : undefined;
  }

  admits(principal: Principal): boolean {
    return this.settings.roles?.some((role) => principal.roles?.includes(role)) ?? true;
  }

  /**
   * Replaces the offers. `mistakes` are rules that don't fit what was found, and `unusable` are faults of the source's
   * own. A tool with either is left out.
   */
  take(found: readonly Found[]): { mistakes: ConfigError[]; unusable: string[] } {
    const offers = new Map<string, Offer>();
    const mistakes: ConfigError[] = [];
    const unusable: string[] = [];
    const ids = found.map(({ id }) => id);
    for (const [id, { place }] of this.#rules) {
      if (!ids.includes(id)) mistakes.push(place.error(`This source has no tool "${id}". ${suggest(id, ids)}`));
    }
    for (const each of found) {
      const rules = this.#rules.get(each.id);
      const known = this.offers.get(each.id);
      try {
        offers.set(each.id, known && known.pin?.digest === each.pin?.digest ? known : this.#offer(each, rules));
      } catch (error) {
        if (rules || !each.mcp) mistakes.push((rules ?? this).place.blame(error));
        else unusable.push((error as Error).message);
      }
    }
    for (const [id, rules] of this.#rules) {
      const offer = offers.get(id);
      try {
        if (offer) checkFollowUps(rules, offer.tool, offers);
      } catch (error) {
        mistakes.push(rules.place.blame(error));
      }
    }
    this.offers = offers;
    return { mistakes, unusable };
  }

  #offer({ make, ...found }: Found, listed: Rules | undefined): Offer {
    const rules = listed ?? compileRules({}, this.place);
    const { name, effect, output, trusted, set, hidden } = rules.settings;
    const wantsData = output !== undefined || Array.isArray(trusted);
    const isVerbatim = found.mcp !== undefined && !wantsData;
    const base = make({ effect, refusals: rules.refusals ?? this.#defaults?.refusals }, wantsData);
    const tool: Tool = Object.freeze({
      ...applyRules(base, rules, this.#defaults),
      ...followUps(rules, isVerbatim, () => this.offers),
      name: name ?? this.settings.prefix + base.name,
      ...(set && { version: digestOf([base.version, set]) }),
    });
    const schema = checkTool(tool).input.json;
    for (const { inputs, place } of rules.expressions) for (const input of inputs) checkArgument(schema, input, place);
    const isUnlisted = !listed && "unlisted" in this.settings && this.settings.unlisted === "hide";
    const isHidden = hidden ?? (found.isAuxiliary || isUnlisted);
    return { ...found, tool, source: this, place: rules.place, isHidden, isVerbatim, inService: !found.pin };
  }
}
