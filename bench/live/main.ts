// The example's evaluation on the live model. Arguments go on to `countersign eval`, whose exit code this has.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { liveModelName, serveChatModel } from "../../test/support/llama/chat.ts";

const server = await serveChatModel();
const model = ["--model", `openai:${liveModelName}`, "--base-url", server.baseUrl];
const command = ["src/cli/main.ts", "eval", "examples/assistant/evals/assistant.yaml", ...model];
const child = spawn(process.execPath, [...process.execArgv, ...command, ...process.argv.slice(2)], {
  stdio: "inherit",
});
const [code] = await once(child, "exit");
await server.stop();
process.exitCode = code ?? 1;
