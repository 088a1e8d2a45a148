// Stand-ins that let the package build where the frameworks are not installed. This file is not shipped: the emitted
// declarations name the real packages, and partners/frameworks checks the adapters against those.
// biome-ignore-all lint/suspicious/noExplicitAny: only the names matter here

declare module "ai" {
  export type LanguageModel = any;
  export type ModelMessage = any;
  export type ToolSet = any;
  export type Tool<_Input = any, _Output = any> = any;
  export type ToolApprovalStatus = any;
  export type UIMessage<_Metadata = any, _Data = any, _Tools = any> = any;
  export function streamText(settings: any): any;
  export const createUIMessageStreamResponse: any;
  export const readUIMessageStream: any;
}

declare module "@openai/agents" {
  export type FunctionTool<_Context = any, _Parameters = any, _Result = any> = any;
  export type Model = any;
  export type ModelRequest = any;
  export type ModelResponse = any;
  export type RunToolApprovalItem = any;
  export type StreamEvent = any;
  export type Tool<_Context = any> = any;
  export const RunContext: any;
  export const Usage: any;
}

declare module "@langchain/core/messages" {
  export type AIMessage = any;
  export type AIMessageChunk = any;
  export type BaseMessage = any;
  export type ToolMessage = any;
  export const AIMessage: any;
  export const HumanMessage: any;
  export const ToolMessage: any;
}

declare module "@langchain/core/runnables" {
  export function ensureConfig(): any;
}

declare module "@langchain/core/tools" {
  export type StructuredToolInterface = any;
}

declare module "@langchain/core/utils/json_schema" {
  export const toJsonSchema: any;
}

declare module "langchain" {
  export type AgentMiddleware = any;
}
