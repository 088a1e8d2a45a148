import type { ReactNode } from "react";
import { ApiError, api } from "../api/client.ts";
import type { ApprovalDetail, Json } from "../api/wire.ts";
import { Confirm } from "../parts/dialog.tsx";
import { Notice } from "../parts/marks.tsx";
import { parametersOf } from "../parts/schema.ts";
import { useSchemaForm } from "../parts/schema-form.tsx";
import { isObject, useFieldLabel } from "../parts/values.tsx";
import { linkTo } from "../shell/route.ts";
import { useText } from "../text/index.ts";
import { Changes, changedNames } from "./changes.tsx";

function hasRedaction(value: Json): boolean {
  return JSON.stringify(value).includes("[redacted]");
}

/**
 * The call has the arguments as proposed, less all that looks like a secret. The preview keeps such text, but spells
 * out invisible characters, so it fills a gap only where it has spelt out none.
 */
function startingValues({ call, preview }: ApprovalDetail): Record<string, Json> {
  const values = new Map(Object.entries(isObject(call.arguments) ? call.arguments : {}));
  for (const [name, shown] of Object.entries(isObject(preview.arguments) ? preview.arguments : {})) {
    if (hasRedaction(values.get(name) ?? null) && !JSON.stringify(shown).includes("⟦U+")) values.set(name, shown);
  }
  return Object.fromEntries(values);
}

/** What an edit costs: the signatures given so far, and the editor's own right to sign for others. */
function Cost({ approval, isRequester }: { approval: ApprovalDetail; isRequester: boolean }): ReactNode {
  const { editing } = useText();
  const lost = approval.signatures.length + (approval.approvedBefore?.length ?? 0);
  return (
    <>
      {!isRequester && (
        <Notice tone="warn" title={editing.cannotSign}>
          <p>{editing.cannotSignHint}</p>
        </Notice>
      )}
      {lost > 0 && <Notice tone="warn" title={editing.signaturesLost(lost)} />}
    </>
  );
}

export function EditDialog({ approval, isRequester }: { approval: ApprovalDetail; isRequester: boolean }): ReactNode {
  const { id, digest, about } = approval;
  const { wording } = approval.preview;
  const t = useText();
  const labelOf = useFieldLabel(wording);
  const proposed = startingValues(approval);
  const parameters = parametersOf(about?.inputSchema, Object.keys(proposed));
  const form = useSchemaForm(parameters, proposed, wording);
  const defaults = parameters.flatMap(({ name, fallback }) => (fallback === undefined ? [] : [[name, fallback]]));
  const asRun = (values: Record<string, Json>): Json => ({ ...Object.fromEntries(defaults), ...values });

  function changes(): ReactNode {
    try {
      const [before, after] = [asRun(proposed), asRun(form.read())];
      return (
        changedNames(before, after).length > 0 && (
          <section>
            <h3>{t.editing.yourChanges}</h3>
            <Changes before={before} after={after} wording={wording} />
          </section>
        )
      );
    } catch {
      // A value that is half typed. Submitting it names the fault.
      return null;
    }
  }

  async function submit(): Promise<void> {
    const edited = form.read();
    const refusal = (message: string): Error => new ApiError({ code: "INVALID_ARGUMENT", message });
    if (changedNames(asRun(proposed), asRun(edited)).length === 0) throw refusal(t.editing.unchanged);
    // The server shows a marker in place of each secret. Sent back, the marker would run as the value.
    const hidden = Object.entries(edited).find(([, value]) => hasRedaction(value));
    if (hidden) throw refusal(t.approval.holdsSecret(labelOf(hidden[0])));
    const { outcome } = await api("POST api/approvals/:id/edit", { id, body: { arguments: edited, digest } });
    const isReading = location.hash.startsWith(linkTo("inbox", id));
    if (isReading && outcome.status === "held") location.assign(linkTo("inbox", outcome.approval.id));
  }

  return (
    <Confirm
      title={t.approval.editTitle}
      hint={t.editing.hint}
      action={t.approval.propose}
      done={t.editing.done}
      submit={submit}
    >
      <Cost approval={approval} isRequester={isRequester} />
      {form.inputs}
      {changes()}
    </Confirm>
  );
}
