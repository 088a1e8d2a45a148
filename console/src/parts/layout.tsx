import { ChevronLeft } from "lucide-react";
import type { ReactNode } from "react";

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
    <section className="card panel" tabIndex={-1}>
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
