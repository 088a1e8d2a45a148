import { Inbox, MousePointerClick, ShieldAlert } from "lucide-react";
import { type ReactNode, useEffect } from "react";
import { itemsOf, usePages } from "../api/queries.ts";
import type { ApprovalDetail } from "../api/wire.ts";
import { Back, Segments } from "../parts/layout.tsx";
import { Ago, Badge } from "../parts/marks.tsx";
import { Empty, Loaded, More } from "../parts/states.tsx";
import { Plain, summaryOf } from "../parts/values.tsx";
import { linkTo, placeOf, usePlace } from "../shell/route.ts";
import { useText } from "../text/index.ts";
import { ApprovalById, useShown } from "./approval.tsx";
import { BatchById, BatchLinks } from "./batch.tsx";

type View = "decide" | "requested";

function inboxLink(view: View, ...id: string[]): string {
  return linkTo("inbox", ...id) + (view === "requested" ? "?view=requested" : "");
}

function Row({ approval, view, open }: { approval: ApprovalDetail; view: View; open: boolean }): ReactNode {
  const t = useText();
  const { preview, said } = approval;
  const { heading, requester } = useShown(approval);
  const suspicious = preview.origins.some((origin) => origin.suspicious);
  return (
    <a href={inboxLink(view, approval.id)} aria-current={open ? "true" : undefined}>
      <span className="row spread">
        <strong className="clip">
          <Plain>{heading}</Plain>
        </strong>
        <Ago at={approval.requestedAt} />
      </span>
      <span className="clip muted">
        <Plain>{summaryOf(preview.arguments)}</Plain>
      </span>
      <span className="row">
        <span className="clip faint">
          <Plain>{requester}</Plain>
          {said && !suspicious && <Plain>{`: ${said}`}</Plain>}
        </span>
        {suspicious && (
          <Badge tone="bad">
            <ShieldAlert /> {t.approval.checkOrigin}
          </Badge>
        )}
      </span>
    </a>
  );
}

export function InboxPage(): ReactNode {
  const t = useText();
  const { path, query } = usePlace();
  const view = query.get("view") === "requested" ? "requested" : "decide";
  const pages = usePages("GET api/approvals", { view });
  const approvals = itemsOf(pages.data);
  const [page = "inbox", openId, batchId] = path;
  const firstId = pages.isFetching ? undefined : approvals[0]?.id;

  // The open approval is named in the address, so that no live change can put another under the Approve button.
  useEffect(() => {
    if (page !== "inbox" || openId || !firstId || !matchMedia("(width > 1000px)").matches) return;
    // A link may have been followed since this was rendered.
    const [pageNow = "inbox", openNow] = placeOf(location.hash).path;
    if (pageNow === "inbox" && !openNow) location.replace(inboxLink(view, firstId));
  }, [page, openId, firstId, view]);

  const next = approvals.find(({ id }) => id !== openId);
  return (
    <div className={`inbox ${openId ? "reading" : ""} ${approvals.length === 0 ? "clear" : ""}`}>
      <div className="inbox-list">
        <div className="bar spread">
          <h1>{t.pages.inbox}</h1>
          <Segments
            label={t.pages.inbox}
            value={view}
            options={[
              ["decide", t.inbox.decide],
              ["requested", t.inbox.requested],
            ]}
            onChange={(chosen: View) => location.assign(inboxLink(chosen))}
          />
        </div>
        {view === "decide" && approvals.length > 1 && <BatchLinks />}
        <Loaded query={pages}>
          {() =>
            approvals.length === 0 ? (
              <Empty Icon={Inbox} title={t.inbox.empty[view]} hint={t.inbox.emptyHint} />
            ) : (
              <ul>
                {approvals.map((approval) => (
                  <li key={approval.id}>
                    <Row approval={approval} view={view} open={approval.id === openId} />
                  </li>
                ))}
              </ul>
            )
          }
        </Loaded>
        <More pages={pages} />
      </div>
      <div className="inbox-reader" tabIndex={-1}>
        <h1>
          <Back to={inboxLink(view)}>{t.pages.inbox}</Back>
        </h1>
        {batchId ? (
          <BatchById key={path.join()} id={batchId} />
        ) : openId ? (
          <ApprovalById key={openId} id={openId} next={next && inboxLink(view, next.id)} />
        ) : (
          <Empty Icon={MousePointerClick} title={t.inbox.choose} />
        )}
      </div>
    </div>
  );
}
