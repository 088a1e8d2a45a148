export type { ModelOptions } from "../model.ts";
export { type AnthropicMessage, type AnthropicTool, anthropicMessages } from "./messages.ts";
