import { Link2 } from "lucide-react";
import type { ReactNode } from "react";
import { api } from "../api/client.ts";
import { useApi } from "../api/queries.ts";
import { useAction } from "../parts/action.tsx";
import { Ago, Notice } from "../parts/marks.tsx";
import { useFormat, useText } from "../text/index.ts";

export function AuditStrip(): ReactNode {
  const t = useText();
  const { count } = useFormat();
  const { data: status, error } = useApi("GET api/audit", {}, { everyMs: 15_000 });
  const verifying = useAction(() => api("POST api/audit/verify"));
  const verdict = verifying.result;
  return (
    <section className="card audit" aria-label={t.audit.title}>
      <div className="row wrap">
        <Link2 />
        <strong>{t.audit.title}</strong>
        <span className="muted">
          {status && t.audit.status(count(status.events), count(status.checkpoints), count(status.unsealed))}
          {!status && error && t.states.failed}
        </span>
        {status?.lastSealedAt && (
          <span className="faint">
            {t.audit.sealed} <Ago at={status.lastSealedAt} />
          </span>
        )}
        <button
          type="button"
          className="button push"
          aria-disabled={verifying.isPending}
          onClick={() => verifying.start()}
        >
          {verifying.isPending ? t.audit.verifying : t.audit.verify}
        </button>
      </div>
      {verdict && (
        <Notice
          tone={verdict.intact ? "good" : "bad"}
          title={verdict.intact ? t.audit.intact(count(verdict.events)) : t.audit.broken}
          alert
        >
          {verdict.problems.map((problem) => (
            <p key={problem}>{problem}</p>
          ))}
        </Notice>
      )}
    </section>
  );
}
