import { once } from "node:events";
import { createInterface } from "node:readline";
import { styleText } from "node:util";
import type { Command } from "commander";
import type { Assistant } from "../../../examples/assistant/assistant.ts";
import { baseUrlHelp, modelHelp, namedModel } from "../named-model.ts";
import { printable } from "../terminal.ts";

interface DemoOptions {
  terminal?: boolean;
  model?: string;
  baseUrl?: string;
}

function portFrom(text: string | undefined): number | undefined {
  if (!text?.trim()) return undefined;
  if (/^\s*\d+\s*$/.test(text) && Number(text) <= 65_535) return Number(text);
  throw new Error(`PORT must be a number from 0 to 65535, not ${JSON.stringify(text)}.`);
}

async function playInTerminal(assistant: Assistant): Promise<void> {
  const { tellStory } = await import("../../../examples/assistant/demo/story.ts");
  const coloured = process.stdout.isTTY && process.stdout.hasColors();
  await tellStory(assistant, (line, style) =>
    console.log(style && coloured ? styleText(style, printable(line)) : printable(line)),
  );
}

async function serveUntilStopped(assistant: Assistant, port: number | undefined): Promise<void> {
  const { serveDemo } = await import("../../../examples/assistant/demo/server.ts");
  const stopped = Promise.race([once(process, "SIGINT"), once(process, "SIGTERM")]);
  const listener = await serveDemo(assistant, { port }).catch((error: NodeJS.ErrnoException) => {
    throw error.code === "EADDRINUSE" ? new Error(`${error.message} Set PORT to do so.`) : error;
  });
  const link = (): Promise<string> => listener.signInLink("employee", { next: "#/playground" });
  const { provider, name } = assistant.model;
  const keys = process.stdin.isTTY ? createInterface({ input: process.stdin, terminal: false }) : undefined;
  keys?.on("line", async () => console.log(`  ${await link()}`));

  console.log(`The Countersign demo is running. Sign in with this link, which works once:\n\n  ${await link()}\n`);
  console.log(provider === "scripted" ? "The model is scripted; --model uses a real one." : `The model is ${name}.`);
  console.log("Nothing is kept after it stops. --terminal plays the story here instead.");
  console.log(`${keys ? "Enter prints another link. " : ""}Ctrl+C stops it.`);
  await stopped;
  keys?.close();
  await listener.close();
}

export function register(program: Command): void {
  program
    .command("demo")
    .description("run the example assistant with the console, on loopback (PORT, default 8787)")
    .option("--terminal", "play the story in the terminal instead")
    .option("--model <provider:name>", modelHelp)
    .option("--base-url <url>", baseUrlHelp)
    .action(async ({ terminal, model, baseUrl }: DemoOptions) => {
      if (baseUrl !== undefined && model === undefined)
        throw new Error("--base-url needs --model, such as openai:NAME.");
      const port = terminal ? undefined : portFrom(process.env.PORT);
      const { openAssistant } = await import("../../../examples/assistant/assistant.ts");
      const assistant = await openAssistant({
        model: model === undefined ? undefined : await namedModel(model, { baseUrl }),
      });
      try {
        await (terminal ? playInTerminal(assistant) : serveUntilStopped(assistant, port));
      } finally {
        await assistant.close();
      }
    });
}
