import {
  Activity,
  ChartColumn,
  Compass,
  Inbox,
  MessagesSquare,
  Plug,
  SlidersHorizontal,
  TriangleAlert,
  WifiOff,
  Wrench,
} from "lucide-react";
import { type ReactNode, useEffect, useRef } from "react";
import { ActivityPage } from "../activity/activity-page.tsx";
import { useLive } from "../api/live.ts";
import { itemsOf, usePages } from "../api/queries.ts";
import { InboxPage } from "../approvals/inbox-page.tsx";
import { AttentionPage } from "../attention/attention-page.tsx";
import { ConnectionsPage } from "../connections/connections-page.tsx";
import { ControlsPage } from "../controls/controls-page.tsx";
import { PauseBanner } from "../controls/pauses.tsx";
import { OverviewPage } from "../overview/overview-page.tsx";
import { Avatar } from "../parts/marks.tsx";
import { Empty } from "../parts/states.tsx";
import { PlaygroundPage } from "../playground/playground-page.tsx";
import { useText } from "../text/index.ts";
import { ToolsPage } from "../tools/tools-page.tsx";
import { linkTo, usePlace } from "./route.ts";
import { useSession } from "./session.ts";
import { Account } from "./settings.tsx";
import { Arrival } from "./sign-in.tsx";

const pages = [
  { name: "inbox", Icon: Inbox, Page: InboxPage, forOperators: false },
  { name: "attention", Icon: TriangleAlert, Page: AttentionPage, forOperators: true },
  { name: "activity", Icon: Activity, Page: ActivityPage, forOperators: false },
  { name: "overview", Icon: ChartColumn, Page: OverviewPage, forOperators: true },
  { name: "controls", Icon: SlidersHorizontal, Page: ControlsPage, forOperators: false },
  { name: "tools", Icon: Wrench, Page: ToolsPage, forOperators: false },
  { name: "playground", Icon: MessagesSquare, Page: PlaygroundPage, forOperators: false },
  { name: "connections", Icon: Plug, Page: ConnectionsPage, forOperators: false },
] as const;

function countLabel(count: number, more: boolean): string | undefined {
  return count > 0 ? `${count}${more ? "+" : ""}` : undefined;
}

function useCounts(operator: boolean): Record<string, string | undefined> {
  const approvals = usePages("GET api/approvals", { view: "decide" });
  const attention = usePages("GET api/attention", {}, { enabled: operator });
  const definitions = attention.data?.pages[0]?.definitions.length ?? 0;
  return {
    inbox: countLabel(itemsOf(approvals.data).length, approvals.hasNextPage),
    attention: countLabel(itemsOf(attention.data).length + definitions, attention.hasNextPage),
  };
}

export function Shell(): ReactNode {
  const t = useText();
  const { user, connections } = useSession();
  const reachable = useLive();
  const counts = useCounts(user.can.operate);
  const main = useRef<HTMLElement>(null);
  const { path } = usePlace();
  const [first = "inbox"] = path;
  const offered = pages.filter((page) => user.can.operate || !page.forOperators);
  const current = offered.find(({ name }) => name === (first === "sign-in" ? "inbox" : first));
  const linked = offered.filter(({ name }) => name !== "connections" || connections);

  const place = path.join("/");
  useEffect(() => {
    if (place) main.current?.scrollTo({ top: 0 });
  }, [place]);

  const title = [counts.inbox && `(${counts.inbox})`, current && `${t.pages[current.name]} ·`, "Countersign"];
  useEffect(() => {
    document.title = title.filter(Boolean).join(" ");
  });

  return (
    <div className="shell">
      <header className="sidebar">
        <button type="button" className="button skip" onClick={() => main.current?.focus()}>
          {t.shell.skip}
        </button>
        <a className="brand" href={linkTo("inbox")}>
          <img src="icon.svg" alt="" width={22} height={22} /> Countersign
        </a>
        <nav aria-label={t.shell.navigation}>
          {linked.map(({ name, Icon }) => (
            <a key={name} href={linkTo(name)} aria-current={name === current?.name ? "page" : undefined}>
              <Icon /> <span className="full">{t.pages[name]}</span>
              <span className="brief">{name === "attention" ? t.shell.attentionTab : t.pages[name]}</span>
              {counts[name] && <b className="count">{counts[name]}</b>}
            </a>
          ))}
        </nav>
        <button type="button" className="account-button" popoverTarget="account" title={t.shell.account}>
          {user.name} <Avatar name={user.name} />
        </button>
        <div id="account" popover="auto">
          <Account />
        </div>
      </header>
      <main ref={main} tabIndex={-1}>
        <div role="status" className="banners">
          {!reachable && (
            <p className="warn">
              <WifiOff /> {t.states.offlineBanner}
            </p>
          )}
          <Arrival />
          <PauseBanner />
        </div>
        {current ? <current.Page /> : <Empty Icon={Compass} title={t.states.notFound} hint={t.states.notFoundHint} />}
      </main>
    </div>
  );
}
