import { Route } from "lucide-react";
import { type ReactNode, useRef, useState } from "react";
import { Timeline } from "../activity/timeline.tsx";
import { useApi } from "../api/queries.ts";
import { Scroller, Segments } from "../parts/layout.tsx";
import { Empty, Loaded } from "../parts/states.tsx";
import { useText } from "../text/index.ts";
import { Records } from "./records.tsx";

function RunTrace({ runId }: { runId: string }): ReactNode {
  return (
    <Loaded query={useApi("GET api/runs/:id/trace", { id: runId })}>{(trace) => <Timeline trace={trace} />}</Loaded>
  );
}

/** The trace of the latest run and, in the demonstration, the company's own records. */
export function Beside({ runId, demo }: { runId: string | undefined; demo: boolean }): ReactNode {
  const t = useText();
  const [chosen, setChosen] = useState<"records" | "trace">("records");
  const frame = useRef<HTMLElement>(null);
  const shown = demo ? chosen : "trace";
  const titles = { records: t.demo.records, trace: t.trace.title };
  return (
    <aside ref={frame} className="beside" aria-label={t.playground.beside}>
      <div className="bar">
        {demo ? (
          <Segments
            label={t.playground.beside}
            value={shown}
            options={[
              ["records", titles.records],
              ["trace", titles.trace],
            ]}
            onChange={(view) => {
              setChosen(view);
              // On a narrow screen it lies below the chat.
              frame.current?.scrollIntoView({ block: "nearest" });
            }}
          />
        ) : (
          <h2>{titles.trace}</h2>
        )}
      </div>
      <Scroller label={titles[shown]} className="beside-body">
        {shown === "records" && <Records />}
        {shown === "trace" &&
          (runId ? <RunTrace runId={runId} /> : <Empty Icon={Route} title={t.trace.empty} hint={t.trace.emptyHint} />)}
      </Scroller>
    </aside>
  );
}
