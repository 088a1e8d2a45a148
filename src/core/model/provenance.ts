import type { Phrase, Told } from "./text/reader.ts";

/** Where one value in a call's arguments came from. */
export interface ValueOrigin {
  /** Dotted path of the argument that holds the value. */
  path: string;
  value: string;
  origin: "user" | "trusted" | "untrusted" | "unknown";
  /** The tool or document in which the value was found. */
  source?: string;
  callId?: string;
  /** The text around the value in that source. */
  excerpt?: string;
  /** Whether this value is a reason to hold an `"if-influenced"` call. */
  suspicious: boolean;
  /** One sentence for the approver. */
  explanation: string;
  /** That sentence as a code and values. */
  phrase?: Phrase;
}

/** A sentence in the fields that an origin has for it. */
export function explained({ message, phrase }: Told): Pick<ValueOrigin, "explanation" | "phrase"> {
  return { explanation: message, phrase };
}

/** What is known about the origin of a call's arguments, as of the moment the model proposed it. */
export interface Provenance {
  /** Whether the conversation holds any third-party text. */
  untrustedRead: boolean;
  /** Whether `"if-influenced"` holds this call. */
  influenced: boolean;
  origins: ValueOrigin[];
}
