/** Lets one person sign in another's place for a time. */
export interface CoverRequest {
  /** Who stands in. */
  by: string;
  /** Who is away. Only an operator may name someone other than themselves. */
  for?: string;
  /** The tenant of both, for an operator whose process cannot look them up. */
  tenant?: string;
  /** Default: now. */
  from?: Date | number | string;
  /** At most a year ahead. */
  until: Date | number | string;
}

/** Times are ISO 8601. */
export interface Cover {
  id: string;
  for: string;
  by: string;
  tenant?: string;
  from: string;
  until: string;
  /** Who arranged it. */
  setBy: string;
}
