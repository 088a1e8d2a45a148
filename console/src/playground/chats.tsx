import { History } from "lucide-react";
import { type ReactNode, useState } from "react";
import { randomId } from "../api/client.ts";
import { useApi } from "../api/queries.ts";
import { Select } from "../parts/layout.tsx";
import { useSession } from "../shell/session.ts";
import { useFormat, useText } from "../text/index.ts";

const prefix = "playground-";
const runsRead = 200;
const longestTitle = 40;

/** A person's open chat with an agent. A new tab takes up the last one, and each tab then keeps its own. */
export function useChatId(agent: string): [string, (id?: string) => void] {
  const { user } = useSession();
  const key = `countersign.chat.${JSON.stringify([user.tenant, user.id, agent])}`;
  function keep(id = prefix + randomId()): string {
    for (const storage of [sessionStorage, localStorage]) storage.setItem(key, id);
    return id;
  }
  const [id, setId] = useState(() => keep(sessionStorage.getItem(key) ?? localStorage.getItem(key) ?? undefined));
  return [id, (chosen) => setId(keep(chosen))];
}

/** The person's chats with an agent, the latest first, each under its first message. */
export function ChatList(props: { agent: string; open: string; onOpen: (id: string) => void }): ReactNode {
  const { playground } = useText();
  const format = useFormat();
  const { user } = useSession();
  const runs = useApi("GET api/runs", { query: { name: props.agent, limit: runsRead } }).data?.items ?? [];
  const titles = new Map<string, string>();
  for (const { conversation, principal, title, createdAt } of runs) {
    if (principal !== user.id || !conversation.startsWith(prefix)) continue;
    titles.set(conversation, [format.day(createdAt), title?.slice(0, longestTitle)].filter(Boolean).join(" · "));
  }
  if (![...titles.keys()].some((id) => id !== props.open)) return null;
  const unsent = titles.has(props.open) ? [] : [[props.open, playground.earlierChats] as const];
  return (
    <span className="chat-list">
      <History />
      <Select label={playground.chats} value={props.open} options={[...unsent, ...titles]} onChange={props.onOpen} />
    </span>
  );
}
