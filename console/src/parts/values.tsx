import { labelOf, renderValue, type ShownField, type ShownValue, type ToolWording } from "countersign/text";
import type { ReactNode } from "react";
import type { Json } from "../api/wire.ts";
import { useLanguage } from "../text/reader.ts";

/** Characters that show as nothing or reorder their neighbours. Tabs, line ends and an emoji's joiners are left. */
const invisible =
  /(?![\t\n]|\r\n|(?<=\p{Emoji}\uFE0F?)\u200D(?=\p{Extended_Pictographic})|(?<=\p{Emoji})\uFE0F)[\p{Cc}\p{Default_Ignorable_Code_Point}]/gu;

export function spellOutInvisible(text: string): string {
  return text.replace(
    invisible,
    (character) => `⟨U+${character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}⟩`,
  );
}

/** Text from a person, a model or a tool. It is never markup or a link, and nothing in it is hidden. */
export function Plain({ children }: { children: string }): ReactNode {
  return <bdi className="text">{spellOutInvisible(children)}</bdi>;
}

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

/** `beside` adds a mark to each field. */
export function Fields<Each extends ShownField>(props: {
  fields: Each[];
  beside?: (field: Each) => ReactNode;
}): ReactNode {
  return (
    <dl className="fields">
      {props.fields.map((field) => (
        <Field key={field.name} name={field.name} label={field.label}>
          <Shown value={field} /> {props.beside?.(field)}
        </Field>
      ))}
    </dl>
  );
}

export function Shown({ value: { kind, text, items, fields } }: { value: ShownValue }): ReactNode {
  if (fields) return <Fields fields={fields} />;
  if (items) {
    return (
      <ol className="items">
        {Object.entries(items).map(([position, item]) => (
          <li key={position}>
            <Shown value={item} />
          </li>
        ))}
      </ol>
    );
  }
  if (kind === "text") return <Plain>{text}</Plain>;
  return <span className={kind === "number" ? "number" : "faint"}>{text}</span>;
}

/** Any JSON, whole, as a document. With a tool's `wording`, it has that tool's labels and currencies. */
export function Value({ value, wording }: { value: Json; wording?: ToolWording }): ReactNode {
  return <Shown value={renderValue(value, useLanguage(), wording)} />;
}
