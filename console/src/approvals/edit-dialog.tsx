import { type ReactNode, useState } from "react";
import { ApiError, api } from "../api/client.ts";
import type { ApprovalDetail, Json } from "../api/wire.ts";
import { Confirm } from "../parts/layout.tsx";
import { type Parameter, parametersOf } from "../parts/schema.ts";
import { useTypedJson } from "../parts/typed-json.ts";
import { isObject, useFieldLabel } from "../parts/values.tsx";
import { linkTo } from "../shell/route.ts";
import { useText } from "../text/index.ts";

/** Text is typed as it is. Every other kind of value is typed as JSON. */
function isText({ type }: Parameter, value: Json | undefined): boolean {
  return value === undefined ? type === "string" : typeof value === "string";
}

function hasRedaction(value: Json): boolean {
  return JSON.stringify(value).includes("[redacted]");
}

/**
 * The call has the arguments as proposed, less all that looks like a secret. The preview keeps such text, but spells
 * out invisible characters, so it fills a gap only where it has spelt out none.
 */
function startingValues({ call, preview }: ApprovalDetail): Map<string, Json> {
  const values = new Map(Object.entries(isObject(call.arguments) ? call.arguments : {}));
  for (const [name, shown] of Object.entries(isObject(preview.arguments) ? preview.arguments : {})) {
    if (hasRedaction(values.get(name) ?? null) && !JSON.stringify(shown).includes("⟦U+")) values.set(name, shown);
  }
  return values;
}

function Input(props: { parameter: Parameter; value: Json | undefined; onChange: (typed: string) => void }): ReactNode {
  const { parameter, value } = props;
  const spell = (each: Json): string => (isText(parameter, value) ? String(each) : JSON.stringify(each, null, 2));
  const initial = value === undefined ? "" : spell(value);
  const shared = {
    defaultValue: initial,
    onChange: (event: { target: { value: string } }) => props.onChange(event.target.value),
  };
  const choices = parameter.type === "boolean" ? [true, false] : parameter.choices;
  if (choices) {
    return (
      <select {...shared}>
        {!parameter.required && <option value="">—</option>}
        {choices.map(spell).map((choice) => (
          <option key={choice}>{choice}</option>
        ))}
      </select>
    );
  }
  const rows = Math.min(8, initial.split("\n").length + Math.floor(initial.length / 60));
  return <textarea {...shared} rows={rows} className={isText(parameter, value) ? "fitted" : "fitted mono"} />;
}

export function EditDialog(props: { approval: ApprovalDetail; digest: string; onClose: () => void }): ReactNode {
  const { id, about } = props.approval;
  const t = useText();
  const labelOf = useFieldLabel();
  const parse = useTypedJson();
  const [typed, setTyped] = useState(new Map<string, string>());
  const proposed = startingValues(props.approval);
  const declared = parametersOf(about?.inputSchema);
  const undeclared = [...proposed.keys()].filter((name) => !declared.some((parameter) => parameter.name === name));
  const parameters: Parameter[] = [
    ...declared,
    ...undeclared.map((name) => ({ name, type: undefined, required: false, description: "", choices: undefined })),
  ];

  /** A field that nobody touched keeps its exact value. */
  function edited(): Json {
    const values = new Map(proposed);
    for (const parameter of parameters) {
      const { name } = parameter;
      const text = typed.get(name);
      if (text === undefined) continue;
      const value = isText(parameter, proposed.get(name)) ? text : parse(labelOf(name), text);
      if (value === undefined || (text === "" && !parameter.required)) values.delete(name);
      else values.set(name, value);
    }
    // The server shows a marker in place of each secret. Sent back, the marker would run as the value.
    const hidden = [...values].find(([, value]) => hasRedaction(value));
    if (hidden) throw new ApiError({ code: "INVALID_ARGUMENT", message: t.approval.holdsSecret(labelOf(hidden[0])) });
    return Object.fromEntries(values);
  }

  async function submit(): Promise<void> {
    const body = { arguments: edited(), digest: props.digest };
    const { outcome } = await api("POST api/approvals/:id/edit", { id, body });
    const reading = location.hash.startsWith(linkTo("inbox", id));
    if (!reading || outcome.status !== "held") return;
    // An approver may not sign their own edit, and so may not be shown it.
    const replacement = await api("GET api/approvals/:id", { id: outcome.approval.id }).catch(() => undefined);
    if (replacement) location.assign(linkTo("inbox", replacement.id));
  }

  return (
    <Confirm
      title={t.approval.editTitle}
      hint={t.approval.editHint}
      action={t.approval.propose}
      submit={submit}
      onClose={props.onClose}
    >
      {parameters.map((parameter) => (
        // biome-ignore lint/a11y/noLabelWithoutControl: Input renders the control
        <label key={parameter.name}>
          {labelOf(parameter.name)}
          <Input
            parameter={parameter}
            value={proposed.get(parameter.name)}
            onChange={(text) => setTyped(new Map(typed).set(parameter.name, text))}
          />
          {parameter.description && <small>{parameter.description}</small>}
        </label>
      ))}
    </Confirm>
  );
}
