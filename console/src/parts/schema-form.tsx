import type { ToolWording } from "countersign/text";
import { isSafeNumber } from "lossless-json";
import { type ReactNode, useId, useState } from "react";
import { ApiError } from "../api/client.ts";
import type { Json } from "../api/wire.ts";
import { useText } from "../text/index.ts";
import { useLanguage } from "../text/reader.ts";
import type { Parameter } from "./schema.ts";
import { digitsIn, digitsToKeepIn, useTypedJson } from "./typed-json.ts";
import { useFieldLabel } from "./values.tsx";

/** "any" has no type to go by: what is not JSON is text. */
type Kind = "text" | "number" | "json" | "any";

/** What was typed into a field, or null where "None" is ticked. */
type Typed = string | null;

const prose = /body|text|note|content|message|description|comment/i;
const longestLine = 60;

function kindOf({ type }: Parameter, value: Json | undefined): Kind {
  if (type === "number" || type === "integer") return "number";
  if (type === "string" || (!type && typeof value === "string")) return "text";
  return type || value !== undefined ? "json" : "any";
}

/** The number that a field of no stated type would send. */
function guessedNumber({ type, choices }: Parameter, kind: Kind, text: string): number | undefined {
  const digits = type || choices || kind === "text" ? undefined : digitsIn(text);
  if (!digits || !isSafeNumber(digits) || (kind === "any" && digitsToKeepIn(text))) return undefined;
  return Number(digits);
}

function Input(props: {
  parameter: Parameter;
  label: string;
  /** The tool has its own label for people. */
  isLabelled: boolean;
  value: Json | undefined;
  typed: Typed | undefined;
  onChange: (typed: Typed) => void;
}): ReactNode {
  const { parameter, label, value, typed, onChange } = props;
  const { name, type, required, nullable, fallback, description } = parameter;
  const { form } = useText();
  const id = useId();
  // A description is written for the model, nearly always in English.
  const isReadable = useLanguage() === "en" || !props.isLabelled || /\p{Script=Han}/u.test(description ?? "");
  const kind = kindOf(parameter, value);
  const spell = (each: Json | undefined): string => {
    if (each === undefined || each === null) return "";
    return kind === "text" || kind === "number" ? String(each) : JSON.stringify(each, null, 2);
  };
  const willRun = value === undefined ? fallback : value;
  const initial = spell(willRun);
  const isNull = typed === undefined ? willRun === null : typed === null;
  const text = isNull ? "" : (typed ?? initial);
  const shared = { id, value: text, onChange: (event: { target: { value: string } }) => onChange(event.target.value) };
  const choices = type === "boolean" ? [true, false] : parameter.choices;
  const guessed = guessedNumber(parameter, kind, typed ?? "");

  function control(): ReactNode {
    if (choices) {
      return (
        <select {...shared}>
          {(!required || text === "") && <option value="">—</option>}
          {choices.map(spell).map((choice) => (
            <option key={choice}>{choice}</option>
          ))}
        </select>
      );
    }
    // In a field of one line, Enter can't add a line break that nobody sees.
    const isLong = /[\r\n]/.test(initial) || initial.length > longestLine || (kind === "text" && prose.test(name));
    if (!isLong && kind !== "json") return <input {...shared} inputMode={kind === "number" ? "decimal" : "text"} />;
    const rows = Math.min(8, text.split("\n").length + Math.floor(text.length / longestLine));
    return <textarea {...shared} rows={rows} className={kind === "text" ? "fitted" : "fitted mono"} />;
  }

  return (
    <div className="form-field">
      <div className="row spread">
        <label htmlFor={id}>{label}</label>
        {nullable && (
          <label className="choice">
            <input
              type="checkbox"
              checked={isNull}
              onChange={({ target }) => onChange(target.checked ? null : initial)}
            />
            {form.none}
          </label>
        )}
      </div>
      {control()}
      {guessed !== undefined && <small>{form.asNumber(guessed)}</small>}
      {description && isReadable && <small>{description}</small>}
      {fallback !== undefined && <small>{form.byDefault(JSON.stringify(fallback))}</small>}
    </div>
  );
}

/** A field for each parameter. `read` gives the values, of which any that nobody touched are kept exactly. */
export function useSchemaForm(
  parameters: readonly Parameter[],
  given: Readonly<Record<string, Json>>,
  wording?: ToolWording,
): { inputs: ReactNode; read(): Record<string, Json> } {
  const { form } = useText();
  const labelOf = useFieldLabel(wording);
  const parse = useTypedJson();
  const [typed, setTyped] = useState(new Map<string, Typed>());
  const initial = new Map(Object.entries(given));

  function readField(parameter: Parameter, text: string): Json | undefined {
    const label = labelOf(parameter.name);
    const kind = kindOf(parameter, initial.get(parameter.name));
    if (kind === "text") return text || (parameter.required ? "" : undefined);
    const digits = digitsIn(text);
    if (digits) return (kind === "any" && digitsToKeepIn(text)) || parse(label, digits);
    const plain = text.normalize("NFKC").trim();
    if (kind === "number" && plain) throw new ApiError({ code: "INVALID_ARGUMENT", message: form.notNumber(label) });
    if (kind === "any" && plain && !/^(["[{]|(true|false|null)$)/.test(plain)) return text;
    return parse(label, text);
  }

  return {
    inputs: parameters.map((parameter) => (
      <Input
        key={parameter.name}
        parameter={parameter}
        label={labelOf(parameter.name)}
        isLabelled={wording?.fields?.[parameter.name]?.label !== undefined}
        value={initial.get(parameter.name)}
        typed={typed.get(parameter.name)}
        onChange={(text) => setTyped(new Map(typed).set(parameter.name, text))}
      />
    )),
    read() {
      const values = new Map(initial);
      for (const parameter of parameters) {
        const text = typed.get(parameter.name);
        if (text === undefined) continue;
        const value = text === null ? null : readField(parameter, text);
        if (value === undefined) values.delete(parameter.name);
        else values.set(parameter.name, value);
      }
      return Object.fromEntries(values);
    },
  };
}
