import { useChat } from "@ai-sdk/react";
import { DefaultChatTransport } from "ai";
import { ApprovalCard, ApprovalInbox, Plain, useLiveChat } from "countersign/react";
import "countersign/react/styles.css";
import type { ReactNode } from "react";
import { createRoot } from "react-dom/client";
import { Composer } from "./composer.tsx";
import "./page.css";
import { people } from "./people.ts";
import type { SupportMessage } from "./tools.ts";

declare const MODEL_NAME: string;

const query = new URLSearchParams(location.search);
const user = people.find(({ id }) => id === query.get("as")) ?? people[0];
const api = `/api/chat/${user?.id}`;
const language = query.get("language") ?? "en";
const transport = new DefaultChatTransport<SupportMessage>({ api });

function Conversation({ id }: { id: string }): ReactNode {
  const chat = useChat<SupportMessage>({ id, transport });
  const live = useLiveChat(chat, { api });

  function show(part: SupportMessage["parts"][number]): ReactNode {
    if (part.type === "text") return <Plain>{part.text}</Plain>;
    if (part.type === "file") return <img src={part.url} alt={part.filename ?? "Attachment"} />;
    return (
      <ApprovalCard part={part} decide={live.decide} language={language}>
        {part.type === "tool-refund" && part.state === "output-available" && (
          <p>¥{part.output.paidYuan - part.output.refundedYuan} can still be refunded.</p>
        )}
      </ApprovalCard>
    );
  }

  const problem = chat.error?.message ?? chat.messages.at(-1)?.metadata?.error ?? live.error?.message;
  return (
    <>
      <div className="messages" role="log" aria-label="Conversation" aria-busy={!live.isLoaded || live.isAnswering}>
        {chat.messages.map(({ id, role, parts }) => (
          <div key={id} className={role}>
            {Object.entries(parts).map(([position, part]) => (
              <div key={position}>{show(part)}</div>
            ))}
          </div>
        ))}
      </div>
      {problem && <p role="alert">{problem}</p>}
      <Composer isBusy={live.isAnswering} send={chat.sendMessage}>
        <button
          type="button"
          disabled={chat.messages.length === 0}
          onClick={live.isAnswering ? live.stop : () => chat.regenerate()}
        >
          {live.isAnswering ? "Stop" : "Regenerate"}
        </button>
      </Composer>
    </>
  );
}

createRoot(document.getElementById("root") as HTMLElement).render(
  <>
    <header>
      <h1>Support desk</h1>
      <span>Model: {MODEL_NAME}</span>
      <nav aria-label="Act as">
        {people.map(({ id, roles, attributes }) => (
          <a key={id} href={`?as=${id}`} aria-current={id === user?.id ? "page" : undefined}>
            {attributes.name}, {roles[0]}
          </a>
        ))}
      </nav>
    </header>
    <main>
      {user?.roles.includes("support") ? (
        <Conversation id={query.get("chat") ?? "today"} />
      ) : (
        <ApprovalInbox api={api} language={language} />
      )}
    </main>
  </>,
);
