import type { ReactNode } from "react";
import type { Json } from "../api/wire.ts";
import { useText } from "../text/index.ts";

/** Characters that show as nothing or reorder their neighbours. Tabs, line ends and an emoji's joiners are left. */
const invisible =
  /(?![\t\n]|\r\n|(?<=\p{Emoji}\uFE0F?)\u200D(?=\p{Extended_Pictographic})|(?<=\p{Emoji})\uFE0F)[\p{Cc}\p{Default_Ignorable_Code_Point}]/gu;

/** Text from a person, a model or a tool. It is never markup or a link, and nothing in it is hidden. */
export function Plain({ children }: { children: string }): ReactNode {
  const shown = children.replace(
    invisible,
    (character) => `⟨U+${character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}⟩`,
  );
  return <bdi className="text">{shown}</bdi>;
}

/** `expense_id` and `expenseId` both read "Expense id". */
export function inWords(name: string): string {
  const words = name
    .replace(/(\p{Ll}|\d)(\p{Lu})(?=\p{Ll})/gu, (_, end: string, start: string) => `${end} ${start.toLowerCase()}`)
    .replace(/[_-]+/g, " ")
    .trim();
  return words ? words.charAt(0).toUpperCase() + words.slice(1) : JSON.stringify(name);
}

const unitAtEnd = / (yuan|fen|cents|ms|seconds|bytes)$/;

export function useFieldLabel(): (name: string) => string {
  const { fieldNames } = useText();
  return (name) =>
    fieldNames.get(inWords(name).toLowerCase()) ?? inWords(name).replace(/\bid$/i, "ID").replace(unitAtEnd, " ($1)");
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

/** Any JSON, whole, as a document. `beside` adds a mark to a field at the top level. */
export function Value({ value, beside }: { value: Json; beside?: (name: string) => ReactNode }): ReactNode {
  const t = useText();
  const labelOf = useFieldLabel();
  if (value === null) return <span className="faint">{t.values.none}</span>;
  if (typeof value === "boolean") return value ? t.values.yes : t.values.no;
  if (typeof value === "number") return <span className="number">{value}</span>;
  if (Object.keys(value).length === 0) return <span className="faint">{t.values.empty}</span>;
  if (typeof value === "string") return <Plain>{value}</Plain>;
  if (Array.isArray(value)) {
    return (
      <ol className="items">
        {Object.entries(value).map(([position, item]) => (
          <li key={position}>
            <Value value={item} />
          </li>
        ))}
      </ol>
    );
  }
  return (
    <dl className="fields">
      {Object.entries(value).map(([name, item]) => (
        <Field key={name} name={name} label={labelOf(name)}>
          <Value value={item} /> {beside?.(name)}
        </Field>
      ))}
    </dl>
  );
}
