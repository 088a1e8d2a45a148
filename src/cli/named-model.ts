import type { Model, Prices } from "../core/model/codec.ts";

export interface NamedModelOptions {
  baseUrl?: string | undefined;
  prices?: Prices | undefined;
}

/** For `.option("--model <provider:name>", modelHelp)`. */
export const modelHelp = "a live model: openai:NAME, openai-chat:NAME, openai-responses:NAME or anthropic:NAME";
export const baseUrlHelp = "the model's endpoint, for a compatible server such as DeepSeek, Qwen, vLLM or Ollama";

/**
 * The model that `--model` names, behind the provider's official client, with the key from the environment.
 * `openai:` speaks Responses, which OpenAI's newer models need for tools; with a base URL, Chat Completions.
 */
export async function namedModel(name: string, options: NamedModelOptions = {}): Promise<Model> {
  const [, provider, model] = /^(openai|openai-chat|openai-responses|anthropic):(.+)$/.exec(name) ?? [];
  if (!provider || !model) throw new Error(`--model ${JSON.stringify(name)} is not understood. Name ${modelHelp}.`);
  const { baseUrl: baseURL, prices } = options;
  if (baseURL !== undefined && !(/^https?:\/\//i.test(baseURL) && URL.canParse(baseURL))) {
    throw new Error(`--base-url must be an http or https URL, not ${JSON.stringify(baseURL)}.`);
  }

  const variable = provider === "anthropic" ? "ANTHROPIC_API_KEY" : "OPENAI_API_KEY";
  // A local server needs no key, but the clients insist on one.
  const apiKey = process.env[variable] || (baseURL && "none");
  if (!apiKey) throw new Error(`--model ${name} needs a key: set ${variable}.`);

  if (provider === "anthropic") {
    const { default: Anthropic } = await import("@anthropic-ai/sdk").catch(missing("@anthropic-ai/sdk"));
    const { anthropicMessages } = await import("../providers/anthropic/index.ts");
    return anthropicMessages.model(new Anthropic({ apiKey, baseURL }), { model, prices }) as Model;
  }
  const { default: OpenAI } = await import("openai").catch(missing("openai"));
  const { openaiChat, openaiResponses } = await import("../providers/openai/index.ts");
  const client = new OpenAI({ apiKey, baseURL });
  const chat = provider === "openai-chat" || (provider === "openai" && Boolean(baseURL || process.env.OPENAI_BASE_URL));
  return (
    chat ? openaiChat.model(client, { model, prices }) : openaiResponses.model(client, { model, prices })
  ) as Model;
}

function missing(client: string): (error: NodeJS.ErrnoException) => never {
  return (error) => {
    if (error.code !== "ERR_MODULE_NOT_FOUND") throw error;
    throw new Error(`This model needs the provider's own client: npm install ${client}`, { cause: error });
  };
}
