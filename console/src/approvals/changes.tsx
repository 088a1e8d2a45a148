import { renderValue, type ToolWording } from "countersign/text";
import type { ReactNode } from "react";
import type { Json } from "../api/wire.ts";
import { Field, isObject, Plain, useFieldLabel } from "../parts/values.tsx";
import { useText } from "../text/index.ts";
import { useLanguage } from "../text/reader.ts";

function fieldsOf(value: Json): Map<string, Json> {
  return new Map(Object.entries(isObject(value) ? value : {}));
}

export function changedNames(before: Json, after: Json): string[] {
  const [old, now] = [fieldsOf(before), fieldsOf(after)];
  const names = new Set([...old.keys(), ...now.keys()]);
  return [...names].filter((name) => JSON.stringify(old.get(name)) !== JSON.stringify(now.get(name)));
}

/** Each argument that differs, before and after. A line break is marked, since one at the end would show as nothing. */
export function Changes({ before, after, wording }: { before: Json; after: Json; wording?: ToolWording }): ReactNode {
  const { form } = useText();
  const language = useLanguage();
  const labelOf = useFieldLabel(wording);
  function textOf(whole: Json, name: string): string {
    const { fields = [] } = renderValue(whole, language, wording);
    const { kind, text } = fields.find((field) => field.name === name) ?? { text: form.leftOut };
    return kind === "text" ? text.replace(/\r?\n/g, "↵\n") : text;
  }
  return (
    <div className="sheet">
      <dl className="cs-fields changes">
        {changedNames(before, after).map((name) => (
          <Field key={name} name={name} label={labelOf(name)}>
            <del className="bad">
              <Plain>{textOf(before, name)}</Plain>
            </del>{" "}
            →{" "}
            <ins className="good">
              <Plain>{textOf(after, name)}</Plain>
            </ins>
          </Field>
        ))}
      </dl>
    </div>
  );
}
