import { execFile } from "node:child_process";
import { fileURLToPath } from "node:url";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { mcpClient } from "./serve.fixture.ts";

const cwd = fileURLToPath(new URL("../..", import.meta.url));
const main = ["--conditions=countersign-source", "--import", "tsx", "src/cli/main.ts"];

export function countersign(...args) {
  return new Promise((resolve) => {
    const child = execFile(process.execPath, [...main, ...args], { cwd }, (error, stdout, stderr) =>
      resolve({ code: error?.code ?? 0, stdout, stderr }),
    );
    child.stdin.end();
  });
}

/** The official client, on the standard streams of `countersign gateway`. */
export async function throughGateway(args, { env, ...options } = {}) {
  const client = mcpClient(options);
  const transport = new StdioClientTransport({
    command: process.execPath,
    args: [...main, "gateway", ...args],
    cwd,
    env,
    stderr: "ignore",
  });
  await client.connect(transport);
  return client;
}
