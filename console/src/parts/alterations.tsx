import type { ReactNode } from "react";
import type { CallView } from "../api/wire.ts";
import { useText } from "../text/index.ts";
import { Plain } from "./values.tsx";

/** Says where the result above it is not what the tool returned. */
export function Alterations({ altered = [] }: Pick<CallView, "altered">): ReactNode {
  const t = useText();
  return [...new Set(altered.map(({ kind }) => kind))].map((kind) => {
    const paths = altered.filter((each) => each.kind === kind && each.path !== "").map(({ path }) => path);
    return (
      <p key={kind} className="muted small">
        {t.call.altered[kind]} {paths.length > 0 && <Plain>{paths.join(", ")}</Plain>}
      </p>
    );
  });
}
