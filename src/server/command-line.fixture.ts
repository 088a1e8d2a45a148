import { execFile } from "node:child_process";
import { createRequire } from "node:module";
import { fileURLToPath, pathToFileURL } from "node:url";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { mcpClient } from "./serve.fixture.ts";

const root = fileURLToPath(new URL("../..", import.meta.url));
const tsx = pathToFileURL(createRequire(import.meta.url).resolve("tsx")).href;
export const main = ["--conditions=countersign-source", "--import", tsx, `${root}src/cli/main.ts`];

/** The command line, with these further variables. */
export function countersignWith(env) {
  return (...args) =>
    new Promise((resolve) => {
      const options = { cwd: root, env: { ...process.env, ...env } };
      const child = execFile(process.execPath, [...main, ...args], options, (error, stdout, stderr) =>
        resolve({ code: error?.code ?? 0, stdout, stderr }),
      );
      child.stdin.end();
    });
}

export const countersign = countersignWith({});

/** The official client, on the standard streams of `countersign gateway`. */
export async function throughGateway(args, { env, cwd = root, ...options } = {}) {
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
