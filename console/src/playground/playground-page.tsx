import { MessagesSquare, SquarePen } from "lucide-react";
import type { ReactNode } from "react";
import { useApi } from "../api/queries.ts";
import type { Demo, Runnable } from "../api/wire.ts";
import { Select } from "../parts/layout.tsx";
import { Badge } from "../parts/marks.tsx";
import { Empty, Loaded, Loading } from "../parts/states.tsx";
import { linkTo, setFilter, usePlace } from "../shell/route.ts";
import { useSession } from "../shell/session.ts";
import { SwitchTo } from "../shell/settings.tsx";
import { useText } from "../text/index.ts";
import { Beside } from "./beside.tsx";
import { Chat } from "./chat.tsx";
import { ChatList, useChatId } from "./chats.tsx";

function Playground({ all, runnable, demo }: { all: Runnable[]; runnable: Runnable; demo?: Demo }): ReactNode {
  const t = useText();
  const { user } = useSession();
  const [conversation, openChat] = useChatId(runnable.name);
  const { model, name, kind } = runnable;
  const scripted = model?.provider === "scripted";
  const head = (
    <div className="bar">
      <h1>{t.pages.playground}</h1>
      {all.length > 1 && (
        <Select
          label={t.playground.choose}
          value={name}
          options={all.map((each) => [each.name, each.name])}
          onChange={(chosen) => setFilter("with", chosen)}
        />
      )}
      <span className="model" title={scripted ? t.playground.scriptedHint : undefined}>
        <Badge tone={scripted ? "warn" : "plain"}>
          {scripted ? t.playground.scripted : (model?.name ?? t.run.kinds[kind])}
        </Badge>
      </span>
      <ChatList agent={name} open={conversation} onOpen={openChat} />
      <button type="button" className="button quiet" aria-label={t.playground.fresh} onClick={() => openChat()}>
        <SquarePen /> <span className="roomy">{t.playground.fresh}</span>
      </button>
    </div>
  );
  const scenes = demo?.player === user.id && kind === "agent" ? demo.scenes : undefined;
  return <Chat key={conversation} {...{ runnable, conversation, scenes, head }} demo={demo !== undefined} />;
}

function NoAgents({ demo }: { demo: boolean }): ReactNode {
  const t = useText();
  return (
    <div className="playground">
      <div className="chat">
        <div className="bar">
          <h1>{t.pages.playground}</h1>
        </div>
        <Empty Icon={MessagesSquare} title={t.playground.none} hint={t.playground.noneHint}>
          <SwitchTo holderOf="employee" to={linkTo("playground")} />
        </Empty>
      </div>
      <Beside runId={undefined} demo={demo} />
    </div>
  );
}

export function PlaygroundPage(): ReactNode {
  const { extra, people } = useSession();
  const wanted = usePlace().query.get("with");
  const demo = useApi("GET api/extra/demo", {}, { enabled: extra && people !== undefined, everyMs: 600_000 });
  return (
    <Loaded query={useApi("GET api/agents", {}, { everyMs: 60_000 })}>
      {({ agents, workflows }) => {
        if (demo.isLoading) return <Loading />;
        const all = [...agents, ...workflows];
        const runnable = all.find(({ name }) => name === wanted) ?? all[0];
        if (!runnable) return <NoAgents demo={demo.data !== undefined} />;
        return <Playground key={runnable.name} all={all} runnable={runnable} demo={demo.data} />;
      }}
    </Loaded>
  );
}
