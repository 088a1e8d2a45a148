import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, renameSync, rmSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import { basename, join } from "node:path";
import { fileURLToPath } from "node:url";
import { type HubModel, hubFiles } from "./models.ts";

const cacheFolder = fileURLToPath(new URL("../../../.cache", import.meta.url));

/** One of llama.cpp's programs: from the folder in `LLAMA_BIN`, or else from conda-forge, installed at first use. */
function program(name: string): string {
  const prefix = join(cacheFolder, "tools/llama");
  const path = join(process.env.LLAMA_BIN ?? join(prefix, "bin"), name);
  if (existsSync(path)) return path;
  if (process.env.LLAMA_BIN) throw new Error(`LLAMA_BIN is set, but there is no ${path}.`);
  try {
    execFileSync("micromamba", ["create", "-y", "-q", "-p", prefix, "-c", "conda-forge", "llama.cpp=*=cpu*"]);
  } catch (cause) {
    throw new Error("llama.cpp could not be installed with micromamba. Name its folder in LLAMA_BIN.", { cause });
  }
  return path;
}

/** The model's GGUF file, with 8-bit weights. It is downloaded and converted once. */
export async function modelFile({ name, convert }: HubModel): Promise<string> {
  const folder = join(cacheFolder, "models", basename(name));
  const path = `${folder}.gguf`;
  if (existsSync(path)) return path;
  mkdirSync(folder, { recursive: true });
  for (const file of hubFiles) {
    const url = `https://huggingface.co/${name}/resolve/main/${file}`;
    const { ok, status, body } = await fetch(url);
    if (!ok || !body) throw new Error(`${url} answered ${status}.`);
    await writeFile(join(folder, file), body);
  }
  const [whole, quantized] = [join(folder, "f32.gguf"), join(folder, "q8.gguf")];
  convert(folder, whole);
  execFileSync(program("llama-quantize"), [whole, quantized, "Q8_0"], { stdio: "pipe" });
  renameSync(quantized, path);
  rmSync(folder, { recursive: true });
  return path;
}

export interface LlamaServer {
  baseUrl: string;
  stop(): Promise<void>;
}

/** Starts `llama-server` on a free loopback port, and resolves once it has loaded the model. */
export async function serve(model: string, options: readonly string[]): Promise<LlamaServer> {
  const address = ["--host", "127.0.0.1", "--port", "0"];
  // Several threads spin while they wait for each other, and on a busy machine are slower than one.
  const threads = ["--threads", process.env.LLAMA_THREADS ?? "1"];
  const child = spawn(program("llama-server"), ["--model", model, ...address, ...threads, "--offline", ...options]);
  const exited = once(child, "exit");
  const kill = (): boolean => child.kill("SIGKILL");
  process.once("exit", kill);
  let log = "";
  const listening = new Promise<string>((resolve) => {
    for (const stream of [child.stdout, child.stderr]) {
      stream.on("data", (data) => {
        log = (log + data).slice(-4000);
        const [, url] = /server is listening on (http:\S+)\s/.exec(log) ?? [];
        if (url) resolve(url);
      });
    }
  });
  const url = await Promise.race([listening, exited]);
  if (typeof url !== "string") throw new Error(`llama-server ended at its start:\n${log}`);
  return {
    baseUrl: `${url}/v1`,
    async stop() {
      process.off("exit", kill);
      kill();
      await exited;
    },
  };
}
