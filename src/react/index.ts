"use client";

// Nothing here imports a Node.js module, or any package but React, so that it bundles for a browser.
import { version } from "react";

export type { ChatCall, ChatDecision } from "../adapters/ai-sdk/chat/wire.ts";
export { ApprovalCard, type ApprovalCardProps, callOf } from "./card.tsx";
export type { Connection } from "./client.ts";
export { ApprovalInbox, type Inbox, useInbox } from "./inbox.tsx";
export { type LiveChat, useLiveChat } from "./live-chat.ts";
export { ApprovalPreview, Signatures } from "./preview.tsx";
export { Plain, spellOutInvisible, ValueView } from "./values.tsx";

if (Number.parseInt(version, 10) < 18) {
  throw new Error(`countersign/react needs react 18 or later, and ${version} is installed: npm install react@^18`);
}
