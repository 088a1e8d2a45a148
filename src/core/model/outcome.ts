import type { Alteration } from "./alteration.ts";
import type { BudgetPreview } from "./budget.ts";
import type { CallError } from "./errors.ts";
import type { FileInfo } from "./file.ts";
import type { GrantOffer } from "./grant.ts";
import type { Json } from "./json.ts";
import type { Mend } from "./mend.ts";
import type { ValueOrigin } from "./provenance.ts";
import type { Told } from "./text/reader.ts";
import type { PreviewWording } from "./text/wording.ts";

export type PreviewNoteKind =
  "policy" | "influenced" | "repeat" | "recent_success" | "unknown_call" | "edit" | "undo" | "budget";

export interface Note extends Told {
  kind: PreviewNoteKind;
  callId?: string;
}

/** What an approver is shown. Secrets are removed, and invisible characters are made visible. */
export interface Preview {
  tool: string;
  arguments: Json;
  /** What the tool's own `preview` returned, or null. */
  details: Json;
  resource?: string;
  irreversible: boolean;
  /** Why the call is held, and what else the approver should know. */
  notes: Note[];
  origins: ValueOrigin[];
  /** The budgets that it would be charged to, as they stood when it was held. */
  budgets?: BudgetPreview[];
  /** The tool's title, heading, labels and translations. `renderPreview` puts them to use. */
  wording?: PreviewWording;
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
  /** Slips in this proposal's arguments that were put right. */
  mended?: Mend[];
} & (
  | {
      status: "succeeded";
      output: unknown;
      replayed: boolean;
      /** This is a saved result, and the change has since been undone or its record changed by another call. */
      changedSince?: true;
      /** The files that `output` describes. `actor.files(callId)` gives their content. */
      files?: FileInfo[];
      truncated?: Truncation;
      /** The call ran, but its result could not be kept or shown; this says why, and `output` is null. */
      withheld?: string;
      /** Each place where `output` is not what the tool returned. Absent if there is none. */
      altered?: Alteration[];
    }
  | {
      status: "held";
      approval: { id: string; digest: string; preview: Preview; expiresAt: string; remember?: GrantOffer };
    }
  /**
   * With `waitsFor` it has not run: it is queued behind that change, and may yet need approval or be refused. With
   * `pausedBy` it has not run either, and waits for an operator to resume. With `connect` it runs once the user has
   * followed that link.
   */
  | {
      status: "pending";
      waitsFor?: { tool: string; callId?: string };
      pausedBy?: { id: string; reason?: string };
      connect?: CallError["connect"];
    }
  | {
      status: "unknown";
      /** The target's words, if it answered with an error that leaves open what it did. Untrusted. */
      answer?: string;
      /** Nothing more will be learnt, and nothing waits for the call. */
      final?: true;
      /** The store failed while the call was being recorded. Making the identical request again is safe. */
      safeToRepeat?: true;
    }
  | { status: "failed"; error: CallError }
);

/** Whether the outcome has stopped changing. */
export function isFinal(outcome: Outcome): boolean {
  return outcome.status === "unknown" ? outcome.final === true : ["succeeded", "failed"].includes(outcome.status);
}

/** How the identical call ended, if this one was held as its repeat. */
export function repeatedEnding({ notes }: Pick<Preview, "notes">): "succeeded" | "errored" | undefined {
  const codes = notes.map(({ phrase }) => phrase?.code);
  if (codes.includes("repeats_success")) return "succeeded";
  return codes.includes("repeats_errored") ? "errored" : undefined;
}
