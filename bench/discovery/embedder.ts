import { hash } from "node:crypto";
import { appendFileSync, existsSync, readFileSync } from "node:fs";
import OpenAI from "openai";
import { embeddingModel } from "../../test/support/llama/models.ts";
import { type LlamaServer, modelFile, serve } from "../../test/support/llama/server.ts";

/** The model was trained on 128 tokens, and the server refuses a text past 512. */
const longestText = 500;
const serverOptions = "--embedding --parallel 16 --ctx-size 8192 --cache-ram 0 --flash-attn off".split(" ");

export interface Embedder {
  embed(texts: string[]): Promise<number[][]>;
  close(): Promise<void>;
}

/** The multilingual model on `llama-server`. Vectors are kept in a file, and the server starts only if one is missing. */
export async function openEmbedder(): Promise<Embedder> {
  const model = await modelFile(embeddingModel);
  const path = `${model}.vectors.jsonl`;
  const lines = existsSync(path) ? readFileSync(path, "utf8").trim().split("\n") : [];
  const known = new Map<string, number[]>(lines.map((line) => JSON.parse(line)));
  const keyOf = (text: string): string => hash("sha256", text, "base64url");
  let server: Promise<LlamaServer> | undefined;
  return {
    async embed(whole) {
      const texts = whole.map((text) => text.slice(0, longestText).toWellFormed());
      const input = [...new Set(texts)].filter((text) => !known.has(keyOf(text)));
      if (input.length > 0) {
        server ??= serve(model, serverOptions);
        const client = new OpenAI({ baseURL: (await server).baseUrl, apiKey: "none" });
        const { data } = await client.embeddings.create({ model: embeddingModel.name, input });
        const entries = data.map(({ index, embedding }) => {
          return [keyOf(input[index] as string), embedding.map((value) => Number(value.toFixed(5)))] as const;
        });
        for (const [key, vector] of entries) known.set(key, vector);
        appendFileSync(path, entries.map((entry) => `${JSON.stringify(entry)}\n`).join(""));
      }
      return texts.map((text) => known.get(keyOf(text)) as number[]);
    },
    close: async () => (await server)?.stop(),
  };
}
