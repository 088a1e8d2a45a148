import { readFileSync } from "node:fs";
import { join } from "node:path";
import { readSafetensors, type Tensor, writeGguf } from "./gguf.ts";

/** A model on Hugging Face, and how its files become one that llama.cpp loads. */
export interface HubModel {
  name: string;
  convert(folder: string, target: string): void;
}

export const hubFiles: readonly string[] = ["config.json", "tokenizer.json", "model.safetensors"];

const tokenTypes = { normal: 1, unknown: 2, control: 3 };

function open(folder: string) {
  const json = (name: string) => JSON.parse(readFileSync(join(folder, name), "utf8"));
  const [config, tokenizer] = [json("config.json"), json("tokenizer.json")];
  const special = new Set(tokenizer.added_tokens.map(({ id }: { id: number }) => id));
  return {
    config,
    tokenizer,
    tensor: readSafetensors(join(folder, "model.safetensors")),
    typesOf: (tokens: string[]) =>
      Int32Array.from(tokens, (token, id) => {
        if (token === "<unk>") return tokenTypes.unknown;
        return special.has(id) ? tokenTypes.control : tokenTypes.normal;
      }),
    sizes: (architecture: string) => ({
      "general.architecture": architecture,
      [`${architecture}.block_count`]: config.num_hidden_layers,
      [`${architecture}.context_length`]: config.max_position_embeddings,
      [`${architecture}.embedding_length`]: config.hidden_size,
      [`${architecture}.feed_forward_length`]: config.intermediate_size,
      [`${architecture}.attention.head_count`]: config.num_attention_heads,
    }),
  };
}

/** Within each head, Transformers rotates row n with row n + half, and llama.cpp rotates neighbours. */
function interleaved({ shape, values }: Tensor, heads: number): Tensor {
  const [rows = 0, width = 0] = shape;
  const perHead = rows / heads;
  const moved = new Float32Array(values.length);
  for (let row = 0; row < rows; row++) {
    const within = row % perHead;
    const source = row - within + (within % 2) * (perHead / 2) + Math.floor(within / 2);
    moved.set(values.subarray(source * width, (source + 1) * width), row * width);
  }
  return { shape, values: moved };
}

export const chatModel: HubModel = {
  name: "HuggingFaceTB/SmolLM2-135M-Instruct",
  convert(folder, target) {
    const { config, tokenizer, tensor, typesOf, sizes } = open(folder);
    const tensors = new Map([
      ["token_embd.weight", tensor("model.embed_tokens.weight")],
      ["output_norm.weight", tensor("model.norm.weight")],
    ]);
    for (let layer = 0; layer < config.num_hidden_layers; layer++) {
      const of = (name: string): Tensor => tensor(`model.layers.${layer}.${name}.weight`);
      const block = {
        attn_norm: of("input_layernorm"),
        attn_q: interleaved(of("self_attn.q_proj"), config.num_attention_heads),
        attn_k: interleaved(of("self_attn.k_proj"), config.num_key_value_heads),
        attn_v: of("self_attn.v_proj"),
        attn_output: of("self_attn.o_proj"),
        ffn_norm: of("post_attention_layernorm"),
        ffn_gate: of("mlp.gate_proj"),
        ffn_up: of("mlp.up_proj"),
        ffn_down: of("mlp.down_proj"),
      };
      for (const [name, weights] of Object.entries(block)) tensors.set(`blk.${layer}.${name}.weight`, weights);
    }
    const tokens: string[] = [];
    for (const [token, id] of Object.entries<number>(tokenizer.model.vocab)) tokens[id] = token;
    const settings = {
      ...sizes("llama"),
      "llama.attention.head_count_kv": config.num_key_value_heads,
      "llama.attention.layer_norm_rms_epsilon": { float: config.rms_norm_eps },
      "llama.rope.freq_base": { float: config.rope_theta },
      "tokenizer.ggml.model": "gpt2",
      "tokenizer.ggml.pre": "smollm",
      "tokenizer.ggml.tokens": tokens,
      "tokenizer.ggml.token_type": typesOf(tokens),
      "tokenizer.ggml.merges": tokenizer.model.merges,
      "tokenizer.ggml.bos_token_id": config.bos_token_id,
      "tokenizer.ggml.eos_token_id": config.eos_token_id,
      "tokenizer.ggml.add_bos_token": false,
    };
    writeGguf(target, settings, tensors);
  },
};

const bertLayer = {
  attn_q: "attention.self.query",
  attn_k: "attention.self.key",
  attn_v: "attention.self.value",
  attn_output: "attention.output.dense",
  attn_output_norm: "attention.output.LayerNorm",
  ffn_up: "intermediate.dense",
  ffn_down: "output.dense",
  layer_output_norm: "output.LayerNorm",
};

export const embeddingModel: HubModel = {
  name: "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
  convert(folder, target) {
    const { config, tokenizer, tensor, typesOf, sizes } = open(folder);
    const vocabulary: [string, number][] = tokenizer.model.vocab;
    const tokens = vocabulary.map(([token]) => token);
    // The table has spare rows past the last token.
    const words = tensor("embeddings.word_embeddings.weight").values.subarray(0, tokens.length * config.hidden_size);
    const tensors = new Map([
      ["token_embd.weight", { shape: [tokens.length, config.hidden_size], values: words }],
      ["position_embd.weight", tensor("embeddings.position_embeddings.weight")],
      ["token_types.weight", tensor("embeddings.token_type_embeddings.weight")],
    ]);
    for (const part of ["weight", "bias"]) {
      tensors.set(`token_embd_norm.${part}`, tensor(`embeddings.LayerNorm.${part}`));
      for (let layer = 0; layer < config.num_hidden_layers; layer++) {
        for (const [name, source] of Object.entries(bertLayer)) {
          tensors.set(`blk.${layer}.${name}.${part}`, tensor(`encoder.layer.${layer}.${source}.${part}`));
        }
      }
    }
    const meanPooling = 1;
    const settings = {
      ...sizes("bert"),
      "bert.attention.layer_norm_epsilon": { float: config.layer_norm_eps },
      "bert.attention.causal": false,
      "bert.pooling_type": meanPooling,
      "tokenizer.ggml.model": "t5",
      "tokenizer.ggml.tokens": tokens,
      "tokenizer.ggml.scores": Float32Array.from(vocabulary, ([, score]) => score),
      "tokenizer.ggml.token_type": typesOf(tokens),
      "tokenizer.ggml.token_type_count": config.type_vocab_size,
      "tokenizer.ggml.precompiled_charsmap": Buffer.from(tokenizer.normalizer.precompiled_charsmap, "base64"),
      "tokenizer.ggml.add_space_prefix": true,
      "tokenizer.ggml.remove_extra_whitespaces": true,
      "tokenizer.ggml.bos_token_id": tokens.indexOf("<s>"),
      "tokenizer.ggml.eos_token_id": tokens.indexOf("</s>"),
      "tokenizer.ggml.unknown_token_id": tokens.indexOf("<unk>"),
      "tokenizer.ggml.padding_token_id": tokens.indexOf("<pad>"),
      "tokenizer.ggml.add_bos_token": true,
      "tokenizer.ggml.add_eos_token": true,
    };
    writeGguf(target, settings, tensors);
  },
};
