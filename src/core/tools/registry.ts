import type { ToolSearch } from "../../discovery/search.ts";
import type { Catalogue, ListedTool } from "../kernel.ts";
import { digestOf, sha256 } from "../model/digest.ts";
import { DefinitionError } from "../model/errors.ts";
import type { OfferedTool } from "../model/journal.ts";
import type { Tool } from "../model/tool.ts";
import { checkTool, type ToolSchemas } from "./define.ts";

export interface RegisteredTool extends ListedTool {
  name: string;
  isChange: boolean;
  builtIn: boolean;
  /** Copied from the definition: those differ in shape, which makes a filter over thousands of them slow. */
  exposure: Pick<Tool, "effect" | "roles" | "contexts">;
  schemas: ToolSchemas;
}

const validOnEveryWire = /^[A-Za-z0-9_-]{1,64}$/;

/** The alias depends on the name alone, so adding a tool never renames another. */
function wireNameOf(name: string): string {
  if (validOnEveryWire.test(name)) return name;
  const suffix = Buffer.from(sha256(name), "base64url").toString("hex", 0, 4);
  return `${name.replace(/[^A-Za-z0-9_-]+/g, "_").slice(0, 55)}_${suffix}`;
}

const fingerprints = new WeakMap<RegisteredTool, string>();

/** What an approval is bound to. Functions are left out, as each build prints them differently: `version` stands in. */
export function fingerprintOf(tool: RegisteredTool): string {
  let fingerprint = fingerprints.get(tool);
  if (fingerprint === undefined) {
    const { name, description, effect, version, irreversible, idempotent, sinks } = tool.definition;
    const { inputSchema, outputSchema } = tool;
    const facts = { name, description, effect, version, irreversible, idempotent, sinks, inputSchema, outputSchema };
    fingerprint = digestOf(JSON.parse(JSON.stringify(facts)));
    fingerprints.set(tool, fingerprint);
  }
  return fingerprint;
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
  readonly search: ToolSearch;
  readonly #byName = new Map<string, RegisteredTool>();
  readonly #byWireName = new Map<string, RegisteredTool>();
  #listed: RegisteredTool[] | undefined;

  constructor(search: ToolSearch) {
    this.search = search;
  }

  get(name: string): RegisteredTool | undefined {
    return this.#byName.get(name) ?? this.#byWireName.get(name);
  }

  list(): RegisteredTool[] {
    this.#listed ??= [...this.#byName.values()].filter((tool) => !tool.builtIn);
    return this.#listed;
  }

  set(definition: Tool, builtIn = false): void {
    const schemas = checkTool(definition);
    const { name, description, effect, roles, contexts } = definition;
    const wireName = wireNameOf(name);
    const rival = this.#byWireName.get(wireName);
    if (rival && rival.name !== name) {
      throw new DefinitionError(`Tool "${name}": "name" is the same as that of "${rival.name}" on the wire.`);
    }
    const inputSchema = schemas.input.json;
    const outputSchema = schemas.output?.json;
    const isChange = effect !== "read";
    const exposure = { effect, roles, contexts };
    const tool = { definition, exposure, name, wireName, inputSchema, outputSchema, schemas, isChange, builtIn };
    this.#byName.set(name, tool);
    this.#byWireName.set(wireName, tool);
    if (!builtIn) this.search.set({ name, description, inputSchema });
    this.#changed();
  }

  remove(name: string): void {
    this.#byName.delete(name);
    this.#byWireName.delete(wireNameOf(name));
    this.search.remove(name);
    this.#changed();
  }

  #changed(): void {
    this.#listed = undefined;
    this.revision += 1;
  }
}
