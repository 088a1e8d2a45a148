import { checkPeer } from "../../core/model/peers.ts";

export { type ShownApproval, updates } from "../relay.ts";
export { langchainMessages } from "./codec.ts";
export { approvalOf, governed, toolNode, withFiles } from "./governed.ts";
export { wrapTool } from "./wrap-tool.ts";

checkPeer("countersign/langchain", "@langchain/core");
