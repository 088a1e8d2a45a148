import { fileURLToPath } from "node:url";
import { chatModel } from "./models.ts";
import { type LlamaServer, modelFile, serve } from "./server.ts";

/** A SmolLM2 model's name on Hugging Face, or the path of any GGUF file whose own template has tools. */
export const liveModelName: string = process.env.LIVE_MODEL || chatModel.name;

/** Serves the live model. It samples greedily, so that a run can be repeated. */
export async function serveChatModel(): Promise<LlamaServer> {
  const options = [
    ...["--jinja", "--parallel", "1", "--ctx-size", "8192", "--temp", "0"],
    // A very small model may never stop by itself.
    ...["--n-predict", "160"],
    // conda-forge's build has no instructions for 16-bit floats.
    ...["--cache-type-k", "f32", "--cache-type-v", "f32", "--flash-attn", "off"],
  ];
  if (liveModelName.endsWith(".gguf")) return serve(liveModelName, options);
  const template = fileURLToPath(new URL("tools.jinja", import.meta.url));
  return serve(await modelFile({ ...chatModel, name: liveModelName }), [...options, "--chat-template-file", template]);
}
