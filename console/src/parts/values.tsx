import { Plain, ValueView } from "countersign/react";
import { labelOf, renderValue, type ToolWording } from "countersign/text";
import type { ReactNode } from "react";
import type { Json } from "../api/wire.ts";
import { useLanguage } from "../text/reader.ts";

export { Plain, spellOutInvisible } from "countersign/react";
export { inWords } from "countersign/text";

export function useFieldLabel(wording: ToolWording = {}): (name: string) => string {
  const language = useLanguage();
  return (name) => labelOf(wording, [name], language);
}

export function isObject(value: unknown): value is Record<string, Json> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** The values at the top level on one line, for a list. */
export function summaryOf(value: Json): string {
  const values = isObject(value) ? Object.values(value) : [value];
  const line = values.map((each) => (typeof each === "string" ? each : JSON.stringify(each))).join(" · ");
  return line.replace(/\s+/g, " ").slice(0, 200);
}

export function Field({ label, name, children }: { label: string; name?: string; children: ReactNode }): ReactNode {
  return (
    <div>
      <dt title={name}>
        <Plain>{label}</Plain>
      </dt>
      <dd>{children}</dd>
    </div>
  );
}

/** Any JSON, whole, as a document. With a tool's `wording`, it has that tool's labels and currencies. */
export function Value({ value, wording }: { value: Json; wording?: ToolWording }): ReactNode {
  return <ValueView value={renderValue(value, useLanguage(), wording)} />;
}
