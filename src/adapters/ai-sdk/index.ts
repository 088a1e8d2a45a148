export { type ShownApproval, updates } from "../relay.ts";
export { approvalOf, governed } from "./governed.ts";
export { aiSdkModel } from "./model.ts";
export { wrapTool } from "./wrap-tool.ts";
