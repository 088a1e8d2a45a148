export type { ModelOptions } from "../model.ts";
export { type ChatMessage, type ChatTool, openaiChat } from "./chat.ts";
export { openaiResponses, type ResponsesItem, type ResponsesTool } from "./responses.ts";
