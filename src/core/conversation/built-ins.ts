import { checkStillExposed } from "../access/identity.ts";
import { authoriseAgain } from "../checks/authorise.ts";
import { fullTextOf } from "../ledger/pages.ts";
import { refuse } from "../model/errors.ts";
import { callIdOf } from "../model/ids.ts";
import { ownerOf } from "../model/principal.ts";
import type { Tool } from "../model/tool.ts";
import type { PipelineServices } from "../pipeline/services.ts";
import { readPage } from "../results/prepare.ts";
import { clip } from "../results/text.ts";
import type { RegisteredTool } from "../tools/registry.ts";

export const readResultName = "read_result";
export const searchToolsName = "search_tools";

/** What a turn attaches to a search: the tools that it may find. */
export type Searchable = () => Promise<readonly RegisteredTool[]>;

export async function searchAmong(
  { registry }: PipelineServices,
  tools: readonly RegisteredTool[],
  query: string,
  limit: number,
): Promise<RegisteredTool[]> {
  const allowed = tools.length === registry.list().length ? undefined : new Set(tools.map(({ name }) => name));
  const names = await registry.search.search(query, { limit, allow: (name) => allowed?.has(name) ?? true });
  return names.flatMap((name) => registry.get(name) ?? []);
}

function readResult(services: PipelineServices): Tool {
  return {
    name: readResultName,
    description: "Read the next page of a result that was cut. Returns its text, and nextOffset if more remains.",
    effect: "read",
    input: {
      type: "object",
      properties: {
        callId: { type: "string", description: "The callId that the cut result gave." },
        offset: { type: "integer", minimum: 0, description: "The nextOffset of the page before." },
      },
      required: ["callId", "offset"],
    },
    // A page is bounded by the tool that it came from, and must never be cut again.
    resultBytes: services.limits.storedResultBytes,
    async execute({ input, principal }) {
      const call = await services.ledger.get(callIdOf(input.callId) ?? "");
      const text = call?.owner === ownerOf(principal) ? await fullTextOf(services.ledger.store, call.id) : undefined;
      if (!call || text === undefined) return refuse("FORBIDDEN", "The user has no cut result with this callId.");
      const tool = services.registry.of(call);
      if (!tool) return refuse("FORBIDDEN", `The user may no longer use "${call.tool}".`);
      await checkStillExposed(services, call, tool, principal);
      await authoriseAgain(services, call, tool, principal);
      return readPage(text, input.offset, tool.definition.resultBytes ?? services.limits.resultBytes);
    },
  };
}

function searchTools(services: PipelineServices): Tool {
  return {
    name: searchToolsName,
    description:
      "Find more tools. Only a few are listed, so search before you say that something cannot be done. " +
      "Returns up to five matches, which can then be called.",
    effect: "read",
    trusted: true,
    input: {
      type: "object",
      properties: { query: { type: "string", description: "What needs doing, in a few words." } },
      required: ["query"],
    },
    async execute({ input, attachment }) {
      const found = await searchAmong(services, await (attachment as Searchable)(), input.query, 5);
      return {
        tools: found.map(({ wireName, definition }) => ({
          name: wireName,
          description: clip(definition.description, 300),
        })),
      };
    },
  };
}

/** A host's own tool of the same name replaces one of these. */
export function addBuiltIns(services: PipelineServices): void {
  for (const tool of [readResult(services), searchTools(services)]) services.registry.set(tool, true);
}
