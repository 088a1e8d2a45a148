import type { CallError } from "./errors.ts";
import type { Json } from "./json.ts";
import type { ValueOrigin } from "./provenance.ts";

export type PreviewNoteKind = "policy" | "influenced" | "repeat" | "recent_success" | "unknown_call" | "edit" | "undo";

/** What an approver is shown. Secrets are removed, and invisible characters are made visible. */
export interface Preview {
  tool: string;
  arguments: Json;
  /** What the tool's own `preview` returned, or null. */
  details: Json;
  resource?: string;
  irreversible: boolean;
  /** Why the call is held, and what else the approver should know. */
  notes: { kind: PreviewNoteKind; message: string; callId?: string }[];
  origins: ValueOrigin[];
}

/** Marks a result that was cut. Its owner reads the rest with the `read_result` tool. */
export interface Truncation {
  totalBytes: number;
  /** Where the next page starts. */
  nextOffset: number;
}

/** What a caller is told about a call. */
export type Outcome = {
  callId: string;
  tool: string;
  /** A person replaced the proposed arguments with these, and the outcome is that of the replacement. */
  edited?: { by: string; arguments: Json };
} & (
  | {
      status: "succeeded";
      output: unknown;
      replayed: boolean;
      truncated?: Truncation;
      /** The call ran, but its result could not be kept or shown; this says why, and `output` is null. */
      withheld?: string;
    }
  | { status: "held"; approval: { id: string; digest: string; preview: Preview; expiresAt: string } }
  | { status: "pending" }
  | { status: "unknown" }
  | { status: "failed"; error: CallError }
);
