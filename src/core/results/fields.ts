import type { Json } from "../model/json.ts";
import { type Rests, restsOf } from "./paths.ts";

/** A scalar in a JSON value, or the name of one of its properties. */
export interface Field {
  /** Dotted, with array indexes. */
  path: string;
  /** The nearest property name. */
  name: string;
  text: string;
  kind: "text" | "number" | "boolean" | "key";
  /** Whether one of the given paths leads to it, or to something that holds it. */
  selected: boolean;
}

/** Every field but null and empty ones. In `paths`, arrays are stepped through, and `*` stands for any one property. */
export function fieldsOf(value: Json, paths: true | readonly string[] = []): Field[] {
  const fields: Field[] = [];
  function visit(each: Json, path: string, name: string, rests: Rests): void {
    const selected = rests.some((rest) => rest.length === 0);
    const below = (step: string | number): string => (path === "" ? String(step) : `${path}.${step}`);
    if (Array.isArray(each)) {
      for (const [index, item] of each.entries()) visit(item, below(index), name, rests);
    } else if (typeof each === "object" && each !== null) {
      for (const [key, field] of Object.entries(each)) {
        const onward = selected
          ? [[]]
          : rests.filter(([step]) => step === key || step === "*").map((rest) => rest.slice(1));
        // A name that the declaration spells out is the tool author's, and no data.
        if (!rests.some(([step]) => step === key))
          fields.push({ path: below(key), name, text: key, kind: "key", selected });
        visit(field, below(key), key, onward);
      }
    } else if (each !== null && each !== "") {
      const kind = typeof each === "string" ? "text" : typeof each === "number" ? "number" : "boolean";
      fields.push({ path, name, text: String(each), kind, selected });
    }
  }
  visit(value, "", "", paths === true ? [[]] : restsOf(paths));
  return fields;
}
