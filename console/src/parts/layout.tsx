import { useMutation } from "@tanstack/react-query";
import { ChevronLeft } from "lucide-react";
import { type ReactNode, useEffect, useId, useRef } from "react";
import { useText } from "../text/index.ts";
import { Refused } from "./states.tsx";

export function PageHead(props: { title: ReactNode; hint?: ReactNode; children?: ReactNode }): ReactNode {
  return (
    <div className="page-head">
      <div>
        <h1>{props.title}</h1>
        {props.hint && <p className="muted">{props.hint}</p>}
      </div>
      {props.children && <div className="row">{props.children}</div>}
    </div>
  );
}

export function Back({ to, children }: { to: string; children: ReactNode }): ReactNode {
  return (
    <a className="back" href={to}>
      <ChevronLeft /> {children}
    </a>
  );
}

export function Panel(props: { title: string; aside?: ReactNode; children: ReactNode }): ReactNode {
  return (
    <section className="card panel">
      <div className="panel-head">
        <h2>{props.title}</h2>
        {props.aside}
      </div>
      {props.children}
    </section>
  );
}

/** A region that scrolls, and so must be reachable by keyboard. */
export function Scroller(props: { label: string; className: string; children: ReactNode }): ReactNode {
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: without it, the keyboard cannot scroll it in Safari
    <section className={props.className} aria-label={props.label} tabIndex={0}>
      {props.children}
    </section>
  );
}

export function Table(props: { label: string; columns: string[]; className?: string; children: ReactNode }): ReactNode {
  return (
    <Scroller label={props.label} className={`table ${props.className ?? ""}`}>
      <table>
        <thead>
          <tr>
            {props.columns.map((column) => (
              <th key={column} scope="col">
                {column}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>{props.children}</tbody>
      </table>
    </Scroller>
  );
}

interface Choice<Value> {
  label: string;
  value: Value;
  options: readonly (readonly [Value, ReactNode])[];
  onChange: (value: Value) => void;
}

export function Segments<Value extends string>({ label, value, options, onChange }: Choice<Value>): ReactNode {
  return (
    <fieldset className="segments" aria-label={label}>
      {options.map(([option, text]) => (
        <button key={option} type="button" aria-pressed={option === value} onClick={() => onChange(option)}>
          {text}
        </button>
      ))}
    </fieldset>
  );
}

export function Select({ label, value, options, onChange }: Choice<string>): ReactNode {
  return (
    <select aria-label={label} value={value} onChange={(event) => onChange(event.target.value)}>
      {options.map(([option, text]) => (
        <option key={option} value={option}>
          {text}
        </option>
      ))}
    </select>
  );
}

/** A modal form. It closes once `submit` succeeds, and otherwise says why and keeps what was typed. */
export function Confirm(props: {
  title: string;
  hint?: string;
  action: string;
  danger?: boolean;
  submit: (form: FormData) => Promise<unknown>;
  onClose: () => void;
  children?: ReactNode;
}): ReactNode {
  const t = useText();
  const titleId = useId();
  const dialog = useRef<HTMLDialogElement>(null);
  const close = (): void => dialog.current?.close();
  const sending = useMutation({ mutationFn: props.submit, onSuccess: close });
  useEffect(() => dialog.current?.showModal(), []);
  return (
    <dialog ref={dialog} aria-labelledby={titleId} onClose={props.onClose}>
      <form
        onSubmit={(event) => {
          event.preventDefault();
          sending.mutate(new FormData(event.currentTarget));
        }}
      >
        <h2 id={titleId}>{props.title}</h2>
        {props.hint && <p className="muted">{props.hint}</p>}
        {props.children}
        <Refused error={sending.error} />
        <div className="row end">
          <button type="button" className="button" onClick={close}>
            {t.states.back}
          </button>
          <button
            type="submit"
            className={`button ${props.danger ? "danger" : "primary"}`}
            disabled={sending.isPending}
          >
            {props.action}
          </button>
        </div>
      </form>
    </dialog>
  );
}

export function ReasonField({ required = false }: { required?: boolean }): ReactNode {
  const t = useText();
  return (
    <label>
      {required ? t.states.reason : t.states.optionalReason}
      <textarea name="reason" rows={3} maxLength={1000} required={required} />
    </label>
  );
}

export function reasonIn(form: FormData): string | undefined {
  return String(form.get("reason") ?? "").trim() || undefined;
}
