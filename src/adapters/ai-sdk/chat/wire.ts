// What `chat()` and "countersign/react" say to each other. It holds only types, so a browser's bundle gets none of it.
import type { Approval } from "../../../core/model/api.ts";
import type { Outcome } from "../../../core/model/outcome.ts";
import type { Localized } from "../../../core/model/text/language.ts";
import type { DisplayNames } from "../../../core/model/text/reader.ts";
import type { ToolWording } from "../../../core/model/text/wording.ts";

/** A call as the ledger has it now, for one reader. A tool part carries it as `toolMetadata.countersign`. */
export interface ChatCall {
  /** Its `output` is null, since the tool part has that. */
  outcome: Outcome;
  title: Localized;
  /** What the tool calls its fields. */
  fields?: ToolWording["fields"];
  /** The target has taken it on, and will report later. */
  isAccepted?: true;
  /** It succeeded, and has since been taken back. */
  isUndone?: true;
  /** Present if it was ever held. */
  approval?: Approval;
  names?: DisplayNames;
  can: { decide: boolean; cancel: boolean };
}

export interface ChatMetadata {
  /** Why the answer broke off. It is safe to show. */
  error?: string;
}

/** `id` is an approval's, or to cancel, a call's. */
export type ChatDecision =
  | { action: "approve"; id: string; digest: string }
  | { action: "reject" | "cancel"; id: string; reason?: string; digest?: string };

/** For "watch" and "stop", `id` is the conversation's. */
export type ChatAction =
  | ChatDecision
  | { action: "watch"; id: string; version?: string }
  | { action: "stop"; id: string }
  | { action: "inbox" };

/** A whole conversation. "watch" answers 204 in its place while `version` holds. */
export interface ChatSnapshot<Message = unknown> {
  version: string;
  messages: Message[];
  /** An answer is being written for another request, or in the background. */
  isAnswering: boolean;
  /** What the last answer waited for has been decided, and it goes on when the page asks. */
  resumes: boolean;
  hasOpenCalls: boolean;
}
