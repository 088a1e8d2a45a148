export { type ShownApproval, updates } from "../relay.ts";
export { type ChatMessage, type ChatOptions, chat } from "./chat/chat.ts";
export type { ChatCall } from "./chat/wire.ts";
export { approvalOf, governed } from "./governed.ts";
export { aiSdkModel } from "./model.ts";
export { wrapTool } from "./wrap-tool.ts";
