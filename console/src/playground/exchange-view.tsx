import { RotateCw } from "lucide-react";
import { lazy, type ReactNode, Suspense } from "react";
import { RunEnding, Steps } from "../activity/steps.tsx";
import { useApi } from "../api/queries.ts";
import { ApprovalById } from "../approvals/approval.tsx";
import { Alterations } from "../parts/alterations.tsx";
import { StateBadge } from "../parts/marks.tsx";
import { Plain, Value } from "../parts/values.tsx";
import { linkTo } from "../shell/route.ts";
import { useText } from "../text/index.ts";
import { AttachmentNames } from "./attachments.tsx";
import { CallLine } from "./call-line.tsx";
import { type Exchange, isWorking } from "./exchange.ts";

/** Its parser is a third of the console, and only a chat needs it. */
const Markdown = lazy(async () => ({ default: (await import("./markdown.tsx")).Markdown }));

function WorkflowProgress({ runId }: { runId: string }): ReactNode {
  const t = useText();
  const run = useApi("GET api/runs/:id", { id: runId }).data;
  if (!run) return null;
  return (
    <>
      <div className="card panel">
        <div className="row">
          <strong className="mono">{run.name}</strong>
          <StateBadge state={run.status} />
          <a className="small push" href={linkTo("activity", "runs", runId)}>
            {t.run.open}
          </a>
        </div>
        <Steps steps={run.steps} />
        {run.output !== undefined && (
          <div className="sheet">
            <Value value={run.output} />
            <Alterations altered={run.altered} />
          </div>
        )}
      </div>
      {run.waitingFor.map(
        (wait) => wait.type === "approval" && <ApprovalById key={wait.approvalId} id={wait.approvalId} inline />,
      )}
    </>
  );
}

export function ExchangeView({
  exchange,
  onRetry,
}: {
  exchange: Exchange;
  onRetry?: (prompt: string) => void;
}): ReactNode {
  const t = useText();
  const { runId, prompt, attachments = [], workflow, parts, draft, finished } = exchange;
  // The chat has neither a message's files nor its secrets, so it can't send such a one again.
  const mayRetry =
    finished?.status === "failed" && !workflow && attachments.length === 0 && !prompt?.includes("[redacted]");
  return (
    <div className="exchange">
      {prompt && (
        <p className="bubble">
          <Plain>{prompt}</Plain>
        </p>
      )}
      <AttachmentNames names={attachments.map(({ name, id }) => name ?? id)} />
      {workflow ? (
        <WorkflowProgress runId={runId} />
      ) : (
        Object.entries(draft ? [...parts, { kind: "text" as const, text: draft }] : parts).map(([position, part]) =>
          part.kind === "call" ? (
            <CallLine key={position} call={part} />
          ) : (
            <div key={position} className="answer">
              <Suspense fallback={<Plain>{part.text}</Plain>}>
                <Markdown>{part.text}</Markdown>
              </Suspense>
            </div>
          ),
        )
      )}
      {finished && <RunEnding run={finished} />}
      {mayRetry && prompt && onRetry && (
        <div className="row">
          <button type="button" className="button" onClick={() => onRetry(prompt)}>
            <RotateCw /> {t.playground.retry}
          </button>
        </div>
      )}
      {isWorking(exchange) && !draft && (
        <span className="working" role="img" aria-label={t.playground.working}>
          <i />
          <i />
          <i />
        </span>
      )}
    </div>
  );
}
