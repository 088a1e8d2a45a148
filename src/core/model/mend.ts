/** A slip in a proposal's arguments that was put right before any check. It holds no value, since one may be secret. */
export type Mend = {
  /** Dotted, such as "items.0.quantity". */
  path: string;
  /** The type that the value was given, or that the field was left out, or that digits after the point were dropped. */
  kind: "number" | "boolean" | "string" | "omitted" | "rounded";
};
