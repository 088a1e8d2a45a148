/** A slip in a proposal's arguments that was put right before any check. It holds no value, since one may be secret. */
export type Mend = {
  /** Dotted, such as "items.0.quantity". */
  path: string;
  /** The type that the value was given, or that the field was left out, or that digits after the point were dropped. */
  kind: "number" | "boolean" | "string" | "omitted" | "rounded";
};

/** What the model is told of the mends that changed its meaning, if there were any. */
export function describeMends(mended: readonly Mend[] = []): string | undefined {
  const paths = (kind: Mend["kind"]): string =>
    mended.flatMap((mend) => (mend.kind === kind ? [JSON.stringify(mend.path)] : [])).join(", ");
  const [omitted, rounded] = [paths("omitted"), paths("rounded")];
  const notices = [
    omitted && `These arguments had no usable value, and were omitted: ${omitted}.`,
    rounded && `These numbers were rounded to about 16 digits: ${rounded}.`,
  ];
  return notices.filter(Boolean).join(" ") || undefined;
}
