import { Plug } from "lucide-react";
import type { ReactNode } from "react";
import { api } from "../api/client.ts";
import { useApi } from "../api/queries.ts";
import type { Connection, ConnectResult } from "../api/wire.ts";
import { Confirm, DialogButton } from "../parts/dialog.tsx";
import { PageHead, Panel } from "../parts/layout.tsx";
import { Ago, Badge, Notice, type Tone } from "../parts/marks.tsx";
import { Empty, Loaded } from "../parts/states.tsx";
import { Field, Plain } from "../parts/values.tsx";
import { usePlace } from "../shell/route.ts";
import { useText } from "../text/index.ts";

const stateTones: Record<Connection["state"], Tone> = {
  connected: "good",
  expired: "warn",
  none: "plain",
  unused: "plain",
};

/** What became of the trip to the other system. The address only says so, and the list has the last word. */
function Result({ connections }: { connections: Connection[] }): ReactNode {
  const { results } = useText().connections;
  const { query } = usePlace();
  const result = query.get("result") as ConnectResult;
  const connection = connections.find(({ source }) => source === query.get("source"));
  if (!Object.hasOwn(results, result)) return null;
  const isConnected = connection?.state === "connected";
  if (result === "connected") return isConnected && <Notice tone="good" title={results.connected} alert />;
  if (result === "signed-out") return !isConnected && <Notice tone="info" title={results[result]} alert />;
  return <Notice tone="bad" title={results[result]} alert />;
}

function Account({ connection }: { connection: Connection }): ReactNode {
  const t = useText().connections;
  const { source, label, state, scopes, connectedAt, connectUrl, waitingCalls } = connection;
  const removing = (
    <Confirm
      title={t.removeTitle(label)}
      hint={t.removeHint}
      action={t.remove}
      done={t.removed}
      danger
      submit={() => api("POST api/connections/:source/remove", { id: source })}
    />
  );
  return (
    <Panel title={label} aside={<Badge tone={stateTones[state]}>{t.states[state]}</Badge>}>
      {waitingCalls > 0 && state !== "connected" && <Notice tone="warn" title={t.waiting(waitingCalls)} />}
      <p className="muted">{t.hints[state]}</p>
      {connectedAt && (
        <dl className="cs-fields">
          <Field label={t.since}>
            <Ago at={connectedAt} />
          </Field>
          {scopes.length > 0 && (
            <Field label={t.scopes}>
              <Plain>{scopes.join(", ")}</Plain>
            </Field>
          )}
        </dl>
      )}
      <div className="row">
        {connectUrl && (
          <a className={state === "connected" ? "button" : "button primary"} href={connectUrl}>
            {state === "none" ? t.connect : t.reconnect}
          </a>
        )}
        {connectedAt && <DialogButton dialog={removing}>{t.remove}</DialogButton>}
      </div>
    </Panel>
  );
}

export function ConnectionsPage(): ReactNode {
  const t = useText();
  return (
    <div className="page">
      <PageHead title={t.pages.connections} hint={t.connections.hint} />
      <Loaded query={useApi("GET api/connections")}>
        {({ items }) => (
          <>
            <Result connections={items} />
            {items.map((connection) => (
              <Account key={connection.source} connection={connection} />
            ))}
            {items.length === 0 && <Empty Icon={Plug} title={t.connections.empty} />}
          </>
        )}
      </Loaded>
    </div>
  );
}
