import type { Call } from "../model/call.ts";
import { sha256 } from "../model/digest.ts";
import { DefinitionError } from "../model/errors.ts";
import type { OfferedTool } from "../model/journal.ts";
import type { JsonSchema } from "../model/json.ts";
import type { Principal } from "../model/principal.ts";
import type { Tool } from "../model/tool.ts";
import { checkTool, type ToolSchemas } from "./define.ts";

/** A tool as the runtime holds it. */
export interface ListedTool {
  definition: Tool;
  /** Valid for every provider: the tool's own name, or a stable alias of it. */
  wireName: string;
  inputSchema: JsonSchema;
  outputSchema: JsonSchema | undefined;
}

/** The tools of one runtime. They may change while it runs. */
export interface Catalogue {
  /** By real name or wire name. */
  get(name: string): ListedTool | undefined;
  /** Without the built-in `read_result` and `search_tools`. */
  list(): ListedTool[];
  /** Adds or replaces. Throws `DefinitionError`. */
  set(tool: Tool): void;
  /** Keeps a tool out of service until it is set or removed. Those who could have called it are told why. */
  withhold(tool: Tool, reason: string): void;
  remove(name: string): void;
  /** Names a source that may have a tool of this name for this principal, but has not yet been reached to list them. */
  unreachedSource?: (name: string, principal: Principal) => string | undefined;
}

/** Finds tools by what they do. */
export interface ToolIndex {
  set(tool: { name: string; description: string; inputSchema: JsonSchema }): void;
  remove(name: string): void;
  prepare(): Promise<void>;
  search(query: string, options: { limit: number; allow: (name: string) => boolean }): Promise<string[]>;
}

export interface RegisteredTool extends ListedTool {
  name: string;
  isChange: boolean;
  builtIn: boolean;
  /** Copied from the definition: those differ in shape, which makes a filter over thousands of them slow. */
  exposure: Pick<Tool, "effect" | "roles" | "contexts">;
  schemas: ToolSchemas;
}

/** Kimi refuses a name that starts with a digit or a hyphen. */
const validOnEveryWire = /^[A-Za-z_][A-Za-z0-9_-]{0,63}$/;

/** The alias depends on the name alone, so adding a tool never renames another. */
function wireNameOf(name: string): string {
  if (validOnEveryWire.test(name)) return name;
  const suffix = Buffer.from(sha256(name), "base64url").toString("hex", 0, 4);
  const stem = name.replace(/[^A-Za-z0-9_-]+/g, "_").replace(/^[0-9-]/, "t_$&");
  return `${stem.slice(0, 55)}_${suffix}`;
}

function registered(definition: Tool, builtIn: boolean): RegisteredTool {
  const schemas = checkTool(definition);
  const { name, effect, roles, contexts } = definition;
  return {
    definition,
    exposure: { effect, roles, contexts },
    name,
    wireName: wireNameOf(name),
    inputSchema: schemas.input.json,
    outputSchema: schemas.output?.json,
    schemas,
    isChange: effect !== "read",
    builtIn,
  };
}

export function variantOf(tool: RegisteredTool, stream: string): string | undefined {
  if (!tool.definition.variants) return undefined;
  const names = Object.keys(tool.definition.variants).sort();
  return names[Buffer.from(sha256(`${stream}\n${tool.name}`), "base64url").readUInt32BE() % names.length];
}

export function offer(tool: RegisteredTool, stream: string): OfferedTool {
  const variant = variantOf(tool, stream);
  const description = tool.definition.variants?.[variant ?? ""] ?? tool.definition.description;
  return { name: tool.name, wireName: tool.wireName, description, inputSchema: tool.inputSchema, variant };
}

export class Registry implements Catalogue {
  /** Grows with each change, for caches of what is derived from the tools. */
  revision = 0;
  unreachedSource: Catalogue["unreachedSource"];
  readonly search: ToolIndex;
  readonly #byName = new Map<string, RegisteredTool>();
  readonly #byWireName = new Map<string, RegisteredTool>();
  readonly #withheld = new Map<string, { tool: RegisteredTool; reason: string }>();
  #listed: RegisteredTool[] | undefined;

  constructor(search: ToolIndex) {
    this.search = search;
  }

  get(name: string): RegisteredTool | undefined {
    return this.#byName.get(name) ?? this.#byWireName.get(name);
  }

  /** The tool that may work on a stored call: one of its name that leads to the upstream that it was proposed to. */
  of({ tool: name, binding }: Pick<Call, "tool" | "binding">): RegisteredTool | undefined {
    const tool = this.get(name);
    return binding === undefined || binding === tool?.definition.binding ? tool : undefined;
  }

  list(): RegisteredTool[] {
    this.#listed ??= [...this.#byName.values()].filter((tool) => !tool.builtIn);
    return this.#listed;
  }

  set(definition: Tool, builtIn = false): void {
    const tool = registered(definition, builtIn);
    const { name, wireName, inputSchema } = tool;
    const rival = this.#byWireName.get(wireName);
    if (rival && rival.name !== name) {
      throw new DefinitionError(`Tool "${name}": "name" is the same as that of "${rival.name}" on the wire.`);
    }
    this.#withheld.delete(wireName);
    this.#byName.set(name, tool);
    this.#byWireName.set(wireName, tool);
    if (!builtIn) this.search.set({ name, description: definition.description, inputSchema });
    this.#changed();
  }

  withhold(definition: Tool, reason: string): void {
    const tool = registered(definition, false);
    this.remove(tool.name);
    this.#withheld.set(tool.wireName, { tool, reason });
  }

  /** By real name or wire name. */
  withheld(name: string): { tool: RegisteredTool; reason: string } | undefined {
    return this.#withheld.get(wireNameOf(name));
  }

  remove(name: string): void {
    this.#byName.delete(name);
    this.#byWireName.delete(wireNameOf(name));
    this.#withheld.delete(wireNameOf(name));
    this.search.remove(name);
    this.#changed();
  }

  #changed(): void {
    this.#listed = undefined;
    this.revision += 1;
  }
}
