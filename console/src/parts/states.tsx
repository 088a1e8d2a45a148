import { renderIssue } from "countersign/text";
import { CircleAlert, Lock, type LucideIcon, SearchX, WifiOff } from "lucide-react";
import type { ReactNode } from "react";
import { ApiError } from "../api/client.ts";
import type { Pages } from "../api/queries.ts";
import { useText } from "../text/index.ts";
import { useLanguage, useMessage } from "../text/reader.ts";
import { Notice } from "./marks.tsx";
import { Plain } from "./values.tsx";

export function Loading(): ReactNode {
  return (
    <div className="skeleton" role="status" aria-label={useText().states.loading}>
      <i />
      <i />
      <i />
      <i />
    </div>
  );
}

export function Empty(props: { Icon: LucideIcon; title: string; hint?: string; children?: ReactNode }): ReactNode {
  return (
    <div className="empty">
      <span className="empty-icon">
        <props.Icon />
      </span>
      <h2>{props.title}</h2>
      {props.hint && <p>{props.hint}</p>}
      {props.children}
    </div>
  );
}

/** A read that failed. */
export function Failure({ error, retry }: { error: Error; retry: () => unknown }): ReactNode {
  const { states } = useText();
  const messageOf = useMessage();
  const code = error instanceof ApiError ? error.code : "INTERNAL";
  if (code === "NOT_FOUND") return <Empty Icon={SearchX} title={states.notFound} hint={states.notFoundHint} />;
  if (code === "FORBIDDEN") return <Empty Icon={Lock} title={states.forbidden} hint={messageOf(error)} />;
  const offline = code === "OFFLINE";
  return (
    <div role="alert">
      <Empty
        Icon={offline ? WifiOff : CircleAlert}
        title={offline ? states.offline : states.failed}
        hint={offline ? states.offlineHint : messageOf(error)}
      >
        <button type="button" className="button" onClick={() => retry()}>
          {states.retry}
        </button>
      </Empty>
    </div>
  );
}

/** A change that the server refused, or did not answer. */
export function Refused({ error }: { error: Error | null | undefined }): ReactNode {
  const t = useText();
  const messageOf = useMessage();
  const language = useLanguage();
  if (!error) return null;
  if (!(error instanceof ApiError) || error.code === "OFFLINE") {
    return <Notice tone="warn" title={t.states.unanswered} alert />;
  }
  if (error.code === "UNAUTHENTICATED") {
    return (
      <Notice tone="bad" title={t.states.signedOut} alert>
        <p>
          <a href={location.href} target="_blank" rel="noreferrer">
            {t.states.signInElsewhere}
          </a>
        </p>
      </Notice>
    );
  }
  return (
    <Notice tone="bad" title={t.codes[error.code]} alert>
      <p>
        <Plain>{messageOf(error)}</Plain>
      </p>
      {error.issues
        .filter(({ message }) => !error.message.includes(message))
        .map(({ path, message }) => (
          <p key={path + message}>
            <code>{path}</code> {renderIssue({ message }, language)}
          </p>
        ))}
    </Notice>
  );
}

/** What was last read stays on the page while the server is out of reach, but not once it refuses. */
export function Loaded<Data>(props: {
  query: { data: Data | undefined; error: Error | null; refetch: () => unknown };
  children: (data: Data) => ReactNode;
}): ReactNode {
  const { data, error, refetch } = props.query;
  const passing = error instanceof ApiError && ["OFFLINE", "UNAVAILABLE", "RATE_LIMITED"].includes(error.code);
  if (error && (data === undefined || !passing)) return <Failure error={error} retry={refetch} />;
  return data === undefined ? <Loading /> : props.children(data);
}

export function More({ pages }: { pages: Pages<unknown> }): ReactNode {
  const t = useText();
  if (!pages.hasNextPage) return null;
  return (
    <button
      type="button"
      className="button more"
      disabled={pages.isFetchingNextPage}
      onClick={() => pages.fetchNextPage()}
    >
      {t.states.more}
    </button>
  );
}
