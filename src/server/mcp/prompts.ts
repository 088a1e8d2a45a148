import {
  type GetPromptRequest,
  type GetPromptResult,
  type InputRequiredResult,
  type Prompt,
  ProtocolError,
  ProtocolErrorCode,
} from "@modelcontextprotocol/server";
import { type Exchange, principalOf } from "./gateway.ts";
import { fetchText, listFrom, type Passage, passagesTo } from "./passed-requests.ts";

/** By served name. Of two with one name, the source that comes first in the config has it. */
async function promptsFor(exchange: Exchange): Promise<Map<string, { passage: Passage; prompt: Prompt }>> {
  const principal = await principalOf(exchange);
  const lists = passagesTo(exchange, principal, "prompts").map(async (passage) => {
    const prompts = await listFrom(
      passage,
      "prompts/list",
      (page) => page.prompts,
      ({ name }) => name,
    );
    return prompts
      .filter(({ name }) => passage.server.permits("prompts", principal, name))
      .map((prompt) => ({ passage, prompt }));
  });
  const served = new Map<string, { passage: Passage; prompt: Prompt }>();
  for (const entry of (await Promise.all(lists)).flat()) {
    const name = entry.passage.server.settings.prefix + entry.prompt.name;
    if (!served.has(name)) served.set(name, entry);
  }
  return served;
}

export async function listPrompts(exchange: Exchange): Promise<Prompt[]> {
  return [...(await promptsFor(exchange))].map(([name, { prompt }]) => ({ ...prompt, name }));
}

export async function findPrompt(exchange: Exchange, name: string): Promise<{ passage: Passage; prompt: Prompt }> {
  const found = (await promptsFor(exchange)).get(name);
  if (!found) throw new ProtocolError(ProtocolErrorCode.InvalidParams, "There is no such prompt.");
  return found;
}

export async function getPrompt(
  exchange: Exchange,
  params: GetPromptRequest["params"],
): Promise<GetPromptResult | InputRequiredResult> {
  const { passage, prompt } = await findPrompt(exchange, params.name);
  const asked = { name: prompt.name, arguments: params.arguments ?? {} };
  return fetchText(passage, "prompts/get", asked, ({ description, messages }) => ({ description, messages }));
}
