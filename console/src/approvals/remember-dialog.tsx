import { renderValue } from "countersign/text";
import { type ReactNode, useState } from "react";
import { api } from "../api/client.ts";
import type { ApprovalDetail, Json } from "../api/wire.ts";
import { Confirm, textIn } from "../parts/dialog.tsx";
import { Notice } from "../parts/marks.tsx";
import { isObject, Plain, useFieldLabel } from "../parts/values.tsx";
import { useFormat, useText } from "../text/index.ts";
import { useLanguage } from "../text/reader.ts";

const durationsMs = [1, 8, 24, 7 * 24, 30 * 24].map((hours) => hours * 3_600_000);
const longestShown = 60;

/** The folder of an absolute path, in either style. */
function folderOf(value: Json | undefined): string | undefined {
  return typeof value === "string" ? /^((?:\/|[a-z]:\\).+)[/\\][^/\\]*$/i.exec(value)?.[1] : undefined;
}

/** What later calls may have as one argument: anything, this value, or a path under a folder. */
function Bound(props: { name: string; label: string; shown: string; folder?: string; isSink: boolean }): ReactNode {
  const { name, label, shown, folder, isSink } = props;
  const { remember } = useText();
  const [bound, setBound] = useState(isSink || folder ? "same" : "any");
  return (
    <>
      <label>
        {label}
        <select name={`bound:${name}`} value={bound} onChange={(event) => setBound(event.target.value)}>
          <option value="any">{remember.anyValue}</option>
          <option value="same">
            {remember.only(shown.length > longestShown ? `${shown.slice(0, longestShown)}…` : shown)}
          </option>
          {folder && <option value="under">{remember.underFolder}</option>}
        </select>
      </label>
      {bound === "under" && (
        <input name={`folder:${name}`} aria-label={remember.folder} defaultValue={folder} required />
      )}
    </>
  );
}

/** Approves the call, and makes a grant with the same signature. */
export function RememberDialog({ approval }: { approval: ApprovalDetail }): ReactNode {
  const { id, digest, preview } = approval;
  const { fields = [], values = [], anyArguments } = approval.remember ?? {};
  const t = useText();
  const format = useFormat();
  const labelOf = useFieldLabel(preview.wording);
  const given = new Map(Object.entries(isObject(preview.arguments) ? preview.arguments : {}));
  const shown = renderValue(preview.arguments, useLanguage(), preview.wording).fields;

  function submit(form: FormData): Promise<unknown> {
    const boundAs = (bound: string): string[] => fields.filter((name) => form.get(`bound:${name}`) === bound);
    const times = textIn(form, "times");
    const remember = {
      forMs: Number(form.get("forMs")),
      same: boundAs("same"),
      under: Object.fromEntries(boundAs("under").map((name) => [name, String(form.get(`folder:${name}`))])),
      times: times === undefined ? undefined : Number(times),
    };
    return api("POST api/approvals/:id/approve", { id, body: { digest, remember } });
  }

  return (
    <Confirm
      title={t.remember.title}
      hint={t.remember.hint}
      action={t.approval.approve}
      done={t.remember.done}
      submit={submit}
    >
      {!anyArguments && (
        <Notice tone="info" title={t.remember.vouchesFor}>
          <Plain>{values.map(({ value }) => value).join("\n")}</Plain>
        </Notice>
      )}
      <label>
        {t.remember.howLong}
        <select name="forMs">
          {durationsMs.map((ms) => (
            <option key={ms} value={ms}>
              {format.roughly(ms)}
            </option>
          ))}
        </select>
      </label>
      {fields.map((name) => (
        <Bound
          key={name}
          name={name}
          label={labelOf(name)}
          shown={shown?.find((field) => field.name === name)?.text ?? t.form.leftOut}
          folder={folderOf(given.get(name))}
          isSink={values.some(({ path }) => path.split(".")[0] === name)}
        />
      ))}
      <label>
        {t.remember.times}
        <input name="times" type="number" min={1} step={1} />
      </label>
    </Confirm>
  );
}
