import type { Json } from "./json.ts";

/** What the requester adds to an approval so as not to be asked again. */
export interface Remember {
  /** Default one hour, at most 30 days. */
  forMs?: number;
  /** Dotted paths of the arguments that must be what they are in this call. */
  same?: readonly string[];
  /** For arguments that are file paths, the folder that each must lie in. */
  under?: Readonly<Record<string, string>>;
  /** How many more calls it covers. Default: any number. */
  times?: number;
}

/** A destination in a call's arguments. `path` has no array indexes. */
export interface SinkValue {
  path: string;
  value: string;
}

/** Says that an approval may be remembered, and what that would cover. */
export interface GrantOffer {
  /** False where the call is held for where its values came from: a grant then vouches for `values` and no others. */
  anyArguments: boolean;
  /** The call's destinations. */
  values: SinkValue[];
  /** The tool's arguments, which `same` and `under` may name. */
  fields: string[];
}

/** A standing approval by a requester, for one tool. Times are ISO 8601. */
export interface Grant {
  id: string;
  tool: string;
  principal: string;
  tenant?: string;
  client?: string;
  delegate?: string;
  /** The call whose approval it came with, and who gave that. */
  callId: string;
  grantedBy: string;
  createdAt: string;
  expiresAt: string;
  same: Record<string, Json>;
  under: Record<string, string>;
  /** The only destinations that it vouches for. Absent if it covers any. */
  values?: SinkValue[];
  used: number;
  times?: number;
}
