import type { ReactNode } from "react";
import type { ShownField, ShownValue } from "../core/model/text/fields.ts";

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
  return <bdi className="cs-text">{spellOutInvisible(children)}</bdi>;
}

/** `beside` adds a mark to each field. */
export function Fields<Each extends ShownField>(props: {
  fields: Each[];
  beside?: (field: Each) => ReactNode;
}): ReactNode {
  return (
    <dl className="cs-fields">
      {props.fields.map((field) => (
        <div key={field.name}>
          <dt title={field.name}>
            <Plain>{field.label}</Plain>
          </dt>
          <dd>
            <ValueView value={field} /> {props.beside?.(field)}
          </dd>
        </div>
      ))}
    </dl>
  );
}

/** What `renderValue` gives, whole, as a document. */
export function ValueView({ value: { kind, text, items, fields } }: { value: ShownValue }): ReactNode {
  if (fields) return <Fields fields={fields} />;
  if (items) {
    return (
      <ol className="cs-items">
        {Object.entries(items).map(([position, item]) => (
          <li key={position}>
            <ValueView value={item} />
          </li>
        ))}
      </ol>
    );
  }
  if (kind === "text") return <Plain>{text}</Plain>;
  return <span className={kind === "number" ? "cs-number" : "cs-faint"}>{text}</span>;
}
