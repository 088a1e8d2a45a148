import type { ReactNode } from "react";
import { ApiError, api } from "../api/client.ts";
import type { AttentionItem, Json, Resolution } from "../api/wire.ts";
import { Confirm, ReasonField, reasonIn } from "../parts/dialog.tsx";
import { parametersOf } from "../parts/schema.ts";
import { useSchemaForm } from "../parts/schema-form.tsx";
import { digitsToKeepIn, useTypedJson } from "../parts/typed-json.ts";
import { isObject, useFieldLabel } from "../parts/values.tsx";
import { useText } from "../text/index.ts";

/** `item` is what the operator saw when they chose. If the call is sent again meanwhile, their answer is refused. */
export function SettleDialog({ item, action }: { item: AttentionItem; action: Resolution["action"] }): ReactNode {
  const { call, result } = item;
  const t = useText();
  const parse = useTypedJson();
  const labelOf = useFieldLabel(call.wording);
  const takesResult = result !== undefined && (action === "applied" || action === "compensate");
  const needed = action === "compensate" ? (result?.undoReads ?? []) : [];
  const stated = isObject(call.output) ? call.output : {};
  const parameters = parametersOf(result?.schema, [...new Set([...(result?.undoReads ?? []), ...Object.keys(stated)])]);
  const fields = useSchemaForm(parameters, stated, call.wording);

  /** Undefined if the operator gave no result, or left the one that the call has. */
  function outputIn(form: FormData): Json | undefined {
    if (!takesResult) return undefined;
    if (parameters.length === 0) {
      const text = String(form.get("output"));
      return (result?.schema === undefined && digitsToKeepIn(text)) || parse(t.call.result, text);
    }
    const values = fields.read();
    if (JSON.stringify(values) === JSON.stringify(stated)) return undefined;
    // The server shows a marker in place of each secret. Sent back, the marker would be kept as the value.
    const hidden = Object.keys(values).find((name) => JSON.stringify(values[name]).includes("[redacted]"));
    if (hidden) throw new ApiError({ code: "INVALID_ARGUMENT", message: t.attention.holdsSecret(labelOf(hidden)) });
    return values;
  }

  async function submit(form: FormData): Promise<unknown> {
    const output = outputIn(form);
    const body = {
      action,
      attempts: call.attempts.length,
      reason: reasonIn(form),
      ...(output !== undefined && { output }),
    };
    return api("POST api/calls/:id/resolve", { id: call.id, body });
  }

  const { name, hint, done } = t.attention.actions[action];
  return (
    <Confirm
      title={name}
      hint={hint}
      action={t.states.confirm}
      done={done}
      danger={action === "resend" || action === "absent"}
      submit={submit}
    >
      <ReasonField required />
      {takesResult && parameters.length > 0 && (
        <fieldset className="result-fields">
          <legend>
            {needed.length > 0 ? t.attention.undoNeeds(needed.map(labelOf).join(", ")) : t.attention.resultFields}
          </legend>
          {fields.inputs}
        </fieldset>
      )}
      {takesResult && parameters.length === 0 && (
        <label>
          {t.attention.output}
          <textarea name="output" rows={3} className="mono" />
        </label>
      )}
    </Confirm>
  );
}
