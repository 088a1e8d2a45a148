import { openai } from "@ai-sdk/openai";
import { openSupportDesk } from "./server.ts";

const { PORT = "3000", MODEL } = process.env;
const settlingMs = 6000;

// With MODEL, the AI SDK reads OPENAI_API_KEY and OPENAI_BASE_URL.
const desk = await openSupportDesk({ port: Number(PORT), model: MODEL ? openai.chat(MODEL) : undefined });
setInterval(() => desk.settlePayouts().catch(console.error), settlingMs);
console.log(`The support desk is at ${desk.url}, with ${MODEL ?? "a scripted model"}.`);
