/** A place where a result differs from what its tool returned. */
export interface Alteration {
  /** Dotted, with array indexes, and "" for the whole result. In a long list of marks, `*` stands for any index. */
  path: string;
  /**
   * `secret`: replaced by `[redacted]`. `mask`: one of the runtime's masks. `html`: reduced to text. `schema`: the
   * output schema dropped a field of this object, or changed this value. `json`: JSON cannot hold the value.
   */
  kind: "secret" | "mask" | "html" | "schema" | "json";
}

/** Dotted paths that are never taken for secrets, and that always are. `hide` also covers arguments. */
export type SecretRules = "keep" | { keep?: readonly string[]; hide?: readonly string[] };
