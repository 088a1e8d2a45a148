import type { ReactNode } from "react";
import { PageHead } from "../parts/layout.tsx";
import { useText } from "../text/index.ts";
import { Budgets } from "./budgets.tsx";
import { Covers } from "./covers.tsx";
import { Grants } from "./grants.tsx";
import { Pauses } from "./pauses.tsx";

export function ControlsPage(): ReactNode {
  const t = useText();
  return (
    <div className="page">
      <PageHead title={t.pages.controls} hint={t.controls.hint} />
      <div className="columns">
        <div className="stack loose">
          <Pauses />
          <Budgets />
        </div>
        <div className="stack loose">
          <Grants />
          <Covers />
        </div>
      </div>
    </div>
  );
}
