import { existsSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, resolve } from "node:path";
import { createJiti } from "jiti";
import { DefinitionError } from "../../core/model/errors.ts";
import { isRecord } from "../../core/model/json.ts";
import type { Tool } from "../../core/model/tool.ts";

function canResolve(specifier: string, from: string): boolean {
  try {
    createRequire(from).resolve(specifier);
    return true;
  } catch {
    return false;
  }
}

function ownSubpaths(fromSource: boolean): Record<string, string> {
  const require = createRequire(import.meta.url);
  const manifest = require.resolve("countersign/package.json");
  const subpaths = Object.entries<Record<string, string>>(require(manifest).exports).filter(([path]) =>
    /^\.\/[\w-]+$/.test(path),
  );
  const condition = fromSource ? "countersign-source" : "default";
  return Object.fromEntries(
    subpaths.map(([path, files]) => [
      `countersign${path.slice(1)}`,
      resolve(dirname(manifest), files[condition] as string),
    ]),
  );
}

/**
 * Imports a user's TypeScript or JavaScript module, with no build step. Its `countersign` is the running copy, and
 * `zod` is ours if it has none, so that a lone file beside a config works. With `afresh`, the file is run again, though
 * what it imports is not.
 */
export async function loadModule(file: string, { afresh = false } = {}): Promise<Record<string, unknown>> {
  const path = resolve(file);
  if (!existsSync(path)) throw new DefinitionError(`There is no module at ${path}.`);
  const ownName: string = "countersign";
  const virtualModules: Record<string, unknown> = { [ownName]: await import(ownName) };
  if (!canResolve("zod", path)) virtualModules.zod = await import("zod");
  const fromSource = import.meta.url.endsWith(".ts");
  // No disk cache: its fallback is the shared temporary folder, where another account could plant code.
  const jiti = createJiti(path, {
    virtualModules,
    alias: ownSubpaths(fromSource),
    fsCache: false,
    interopDefault: false,
  });
  try {
    if (afresh) {
      const options = { filename: path, async: true, forceTranspile: true };
      return (await jiti.evalModule(readFileSync(path, "utf8"), options)) as Record<string, unknown>;
    }
    if (!fromSource) return await jiti.import<Record<string, unknown>>(path);
    return await jiti.import<Record<string, unknown>>(path, { conditions: ["countersign-source", "node", "import"] });
  } catch (cause) {
    const reason = cause instanceof Error ? cause.message : String(cause);
    throw new DefinitionError(`Could not load ${path}: ${reason}`, { cause });
  }
}

function isTool(value: unknown): value is Tool {
  return isRecord(value) && typeof value.name === "string" && "effect" in value && typeof value.execute === "function";
}

/** The tools among a module's exports: each alone, in an array, or under a `tools` key, in the order found. */
export function exportedTools(exports: Record<string, unknown>): Tool[] {
  const candidates = Object.values(exports).flatMap((value) =>
    isRecord(value) && !isTool(value) && Array.isArray(value.tools) ? value.tools : value,
  );
  return [...new Set(candidates.filter(isTool))];
}

/** Loads a module and returns the tools that it exports. Throws if there are none. */
export async function moduleTools(file: string): Promise<Tool[]> {
  const tools = exportedTools(await loadModule(file));
  if (tools.length === 0) {
    throw new DefinitionError(
      `${resolve(file)} exports no tools. Export what defineTool() returns, or an array of them.`,
    );
  }
  return tools;
}
