import { checkPeer } from "../../core/model/peers.ts";

export { type ShownApproval, updates } from "../relay.ts";
export { approvalOf, governed } from "./governed.ts";
export { wrapTool } from "./wrap-tool.ts";

checkPeer("countersign/openai-agents", "@openai/agents");
