import { Fragment, type ReactNode, useEffect, useId, useRef } from "react";
import { useText } from "../text/index.ts";
import { useAction } from "./action.tsx";
import { sharedState } from "./shared-state.ts";
import { Refused } from "./states.tsx";

const opened = sharedState<{ key: number; dialog: ReactNode } | undefined>(undefined);
let openings = 0;

/**
 * Shows a `Confirm` above the whole console, with what the person saw when they opened it. It stays, with its typed
 * text, when a live change removes the button that opened it or the session ends. So it can't use `useSession`.
 */
export function openDialog(dialog: ReactNode): void {
  opened.set({ key: ++openings, dialog });
}

export function Dialog({ userId }: { userId: string | undefined }): ReactNode {
  const { key, dialog } = opened.use() ?? {};
  const lastUserId = useRef(userId);
  useEffect(() => {
    // What one person began must not be sent as the next one to sign in.
    if (userId && userId !== lastUserId.current) opened.set(undefined);
    lastUserId.current = userId ?? lastUserId.current;
  }, [userId]);
  return <Fragment key={key}>{dialog}</Fragment>;
}

/** A modal form. Once `submit` succeeds it closes and reports `done`. Otherwise it says why, and keeps what was typed. */
export function Confirm(props: {
  title: string;
  hint?: string;
  action: string;
  done: string | undefined;
  danger?: boolean;
  submit: (form: FormData) => Promise<unknown>;
  children?: ReactNode;
}): ReactNode {
  const t = useText();
  const titleId = useId();
  const dialog = useRef<HTMLDialogElement>(null);
  const close = (): void => dialog.current?.close();
  const sending = useAction((form: FormData) => props.submit(form).then(close), { done: props.done, inPlace: true });
  useEffect(() => dialog.current?.showModal(), []);
  return (
    <dialog ref={dialog} aria-labelledby={titleId} onClose={() => opened.set(undefined)}>
      <form
        onSubmit={(event) => {
          event.preventDefault();
          sending.start(new FormData(event.currentTarget));
        }}
      >
        <h2 id={titleId}>{props.title}</h2>
        {props.hint && <p className="muted">{props.hint}</p>}
        {props.children}
        <div className="dialog-foot">
          <Refused error={sending.error} />
          <div className="row end">
            <button type="button" className="button" onClick={close}>
              {t.states.back}
            </button>
            <button
              type="submit"
              className={`button ${props.danger ? "danger" : "primary"}`}
              aria-disabled={sending.isPending}
            >
              {props.action}
            </button>
          </div>
        </div>
      </form>
    </dialog>
  );
}

export function DialogButton(props: { dialog: ReactNode; className?: string; children: ReactNode }): ReactNode {
  return (
    <button type="button" className={`button ${props.className ?? ""}`} onClick={() => openDialog(props.dialog)}>
      {props.children}
    </button>
  );
}

export function ReasonField({ required = false }: { required?: boolean }): ReactNode {
  const { states } = useText();
  return (
    <label>
      {required ? states.reason : states.optionalReason}
      <textarea
        name="reason"
        rows={3}
        maxLength={1000}
        required={required}
        onChange={({ target }) => target.setCustomValidity(/^\s+$/.test(target.value) ? states.blankReason : "")}
      />
    </label>
  );
}

/** What was typed or chosen in a field. Blank is undefined. */
export function textIn(form: FormData, name: string): string | undefined {
  return String(form.get(name) ?? "").trim() || undefined;
}

export function reasonIn(form: FormData): string | undefined {
  return textIn(form, "reason");
}
