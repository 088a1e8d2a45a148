import type { ReactNode } from "react";
import { useAction } from "../parts/action.tsx";
import { Plain } from "../parts/values.tsx";

/** Something in force, with the button that ends it. */
export function Entry(props: { title: string; lines: (string | undefined | false)[]; children: ReactNode }): ReactNode {
  return (
    <li className="row spread">
      <div>
        <strong>
          <Plain>{props.title}</Plain>
        </strong>
        {props.lines.map(
          (line) =>
            line && (
              <p key={line} className="muted small">
                <Plain>{line}</Plain>
              </p>
            ),
        )}
      </div>
      {props.children}
    </li>
  );
}

export function Entries({ none, children }: { none: string; children: ReactNode[] }): ReactNode {
  return children.length === 0 ? <p className="faint">{none}</p> : <ul className="entries">{children}</ul>;
}

/** Ending a grant or a cover only makes things stricter, so it asks nothing first. */
export function EndButton(props: { label: string; done: string; end: () => Promise<unknown> }): ReactNode {
  const ending = useAction(props.end, { done: props.done });
  const isEnding = ending.isPending || ending.result !== undefined;
  return (
    <button
      type="button"
      className="button"
      aria-disabled={isEnding}
      onClick={({ detail }) => !isEnding && detail < 2 && ending.start()}
    >
      {props.label}
    </button>
  );
}
