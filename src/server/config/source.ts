import type { Tool as McpTool } from "@modelcontextprotocol/client";
import { digestOf } from "../../core/model/digest.ts";
import type { Json } from "../../core/model/json.ts";
import type { Principal } from "../../core/model/principal.ts";
import type { Tool } from "../../core/model/tool.ts";
import { checkTool } from "../../core/tools/define.ts";
import type { RemoteToolOptions } from "../../sources/remote/fields.ts";
import type { Connector } from "../connections/connector.ts";
import { checkArgumentPath } from "./argument-paths.ts";
import { checkFollowUps, followUps } from "./follow-ups.ts";
import { ConfigError, type Place, suggest } from "./place.ts";
import { applyRules, compileRules, type Rules } from "./rules.ts";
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

/** A source's settings, with their expressions compiled. */
interface Rulebook {
  settings: ToolSourceSettings;
  place: Place;
  listed: Map<string, Rules>;
  defaults: Rules | undefined;
}

interface Fitting {
  offers: Map<string, Offer>;
  /** Rules that don't fit what was found. */
  mistakes: ConfigError[];
  /** Faults of the source's own. */
  unusable: string[];
}

/** New rules that have been checked, and are not yet in force. */
export interface Revision {
  offers: Offer[];
  apply(): void;
}

/** The rules for one tool, and the key under `tools` that they come from. */
type Listing = { id: string; key: string; settings: ToolSettings };

function compileRulebook(settings: ToolSourceSettings, place: Place, given?: readonly Listing[]): Rulebook {
  const tools =
    given ?? Object.entries<ToolSettings>(settings.tools).map(([id, own]) => ({ id, key: id, settings: own }));
  const listed = new Map(tools.map((tool) => [tool.id, compileRules(tool.settings, place.at("tools", tool.key))]));
  const defaults = "defaults" in settings ? compileRules(settings.defaults, place.at("defaults")) : undefined;
  return { settings, place, listed, defaults };
}

/** A default may read an argument that only some tools have, but not one that none has. */
function checkDefaults({ defaults }: Rulebook, offers: ReadonlyMap<string, Offer>): void {
  if (!defaults?.expressions.length || offers.size === 0) return;
  const schemas = [...offers.values()].map(({ tool }) => checkTool(tool).input.json);
  for (const { inputs, place } of defaults.expressions) {
    for (const input of inputs) checkArgumentPath(schemas, input, place);
  }
}

/** One entry under `sources`: its rules, and the tools that it now offers under them. */
export class Source {
  readonly name: string;
  settings: ToolSourceSettings;
  place: Place;
  offers: ReadonlyMap<string, Offer> = new Map();
  /** Set if each user reaches it with their own account. */
  connector: Connector | undefined;
  #rulebook: Rulebook;
  #found: readonly Found[] | undefined;

  /** `tools` is for a source whose keys may be globs. */
  constructor(name: string, settings: ToolSourceSettings, place: Place, tools?: readonly Listing[]) {
    this.name = name;
    this.settings = settings;
    this.place = place;
    this.#rulebook = compileRulebook(settings, place, tools);
  }

  admits(principal: Principal): boolean {
    return this.settings.roles?.some((role) => principal.roles?.includes(role)) ?? true;
  }

  /** Replaces the offers. A tool that is unusable, or whose rules don't fit it, is left out. */
  take(found: readonly Found[]): Omit<Fitting, "offers"> {
    const fitting = this.#fit(found, this.#rulebook, this.offers);
    this.#found = found;
    this.offers = fitting.offers;
    return fitting;
  }

  /** Tries other rules on the tools that it has, and throws if they don't fit. */
  revise(settings: ToolSourceSettings, place: Place): Revision {
    const rulebook = compileRulebook(settings, place);
    const found = this.#found;
    const fitting = found && this.#fit(found, rulebook, new Map());
    if (fitting?.mistakes.length) throw new ConfigError(fitting.mistakes.map(({ message }) => message).join("\n"));
    const offers = fitting?.offers ?? new Map<string, Offer>();
    return {
      offers: [...offers.values()],
      apply: () => {
        this.#rulebook = rulebook;
        Object.assign(this, { settings, place, offers });
        // The source has listed its tools again since the check. A misspelt rule guards nothing, so it serves nothing.
        if (this.#found && this.#found !== found && this.take(this.#found).mistakes.length > 0) this.offers = new Map();
      },
    };
  }

  #fit(found: readonly Found[], rulebook: Rulebook, before: ReadonlyMap<string, Offer>): Fitting {
    const offers = new Map<string, Offer>();
    const mistakes: ConfigError[] = [];
    const unusable: string[] = [];
    const ids = found.map(({ id }) => id);
    for (const [id, { place }] of rulebook.listed) {
      if (!ids.includes(id)) mistakes.push(place.error(`This source has no tool "${id}". ${suggest(id, ids)}`));
    }
    for (const each of found) {
      const rules = rulebook.listed.get(each.id);
      const known = before.get(each.id);
      try {
        offers.set(each.id, known && known.pin?.digest === each.pin?.digest ? known : this.#offer(each, rulebook));
      } catch (error) {
        if (rules || !each.mcp) mistakes.push((rules ?? rulebook).place.blame(error));
        else unusable.push((error as Error).message);
      }
    }
    try {
      checkDefaults(rulebook, offers);
    } catch (error) {
      mistakes.push(rulebook.place.blame(error));
    }
    for (const [id, rules] of rulebook.listed) {
      const offer = offers.get(id);
      try {
        if (offer) checkFollowUps(rules, offer.tool, offers);
      } catch (error) {
        mistakes.push(rules.place.blame(error));
      }
    }
    return { offers, mistakes, unusable };
  }

  #offer({ make, ...found }: Found, rulebook: Rulebook): Offer {
    const { settings, defaults } = rulebook;
    const listed = rulebook.listed.get(found.id);
    const rules = listed ?? compileRules({}, rulebook.place);
    const { name, effect, output, trusted, set, hidden } = rules.settings;
    const wantsData = output !== undefined || Array.isArray(trusted);
    const isVerbatim = found.mcp !== undefined && !wantsData;
    const base = make({ effect, refusals: rules.refusals ?? defaults?.refusals }, wantsData);
    const tool: Tool = Object.freeze({
      ...applyRules(base, rules, defaults),
      ...followUps(rules, isVerbatim, () => this.offers),
      ...(this.connector && { check: this.connector.refuseUnconnected }),
      name: name ?? settings.prefix + base.name,
      ...(set && { version: digestOf([base.version, set]) }),
      ...(set && base.formatOneVersion && { formatOneVersion: digestOf([base.formatOneVersion, set]) }),
    });
    const schema = checkTool(tool).input.json;
    for (const { inputs, place } of rules.expressions)
      for (const input of inputs) checkArgumentPath([schema], input, place);
    const isUnlisted = !listed && "unlisted" in settings && settings.unlisted === "hide";
    const isHidden = hidden ?? (found.isAuxiliary || isUnlisted);
    return { ...found, tool, source: this, place: rules.place, isHidden, isVerbatim, inService: !found.pin };
  }
}
