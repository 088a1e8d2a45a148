import { ShieldCheck } from "lucide-react";
import type { ReactNode } from "react";
import { Attempts } from "../activity/attempts.tsx";
import { api } from "../api/client.ts";
import { itemsOf, usePages } from "../api/queries.ts";
import type { AttentionItem, DefinitionChange } from "../api/wire.ts";
import { Confirm, DialogButton } from "../parts/dialog.tsx";
import { PageHead, Panel } from "../parts/layout.tsx";
import { Ago, Badge } from "../parts/marks.tsx";
import { Mismatch, Story } from "../parts/standing.tsx";
import { Empty, Loaded, More } from "../parts/states.tsx";
import { Field, Plain, Value } from "../parts/values.tsx";
import { linkTo } from "../shell/route.ts";
import { useText } from "../text/index.ts";
import { useName } from "../text/reader.ts";
import { useTitle } from "../tools/wording.ts";
import { SettleDialog } from "./settle-dialog.tsx";

function CallCard({ item }: { item: AttentionItem }): ReactNode {
  const t = useText();
  const { call, requester, actions } = item;
  const nameOf = useName();
  const titleOf = useTitle();
  const happenedTwice =
    call.attention === "late_result" && call.attempts.filter(({ end }) => end === "succeeded").length > 1;
  const kind = t.attention.kinds[happenedTwice ? "twice" : (call.attention ?? "unknown")];
  return (
    <Panel
      title={titleOf(call.tool, call.wording)}
      aside={<Badge tone={call.attention === "unknown" ? "warn" : "bad"}>{kind.name}</Badge>}
    >
      <p className="muted">{kind.hint}</p>
      <Mismatch call={call} />
      <div className="story">
        <Story call={call} />
      </div>
      <div className="columns">
        <section>
          <h3>{t.attention.asked}</h3>
          <div className="sheet">
            <dl className="cs-fields">
              <Field label={t.call.principal}>
                <Plain>{nameOf(requester)}</Plain> ·{" "}
                <span className="faint">
                  <Ago at={call.createdAt} />
                </span>
              </Field>
            </dl>
            <Value value={call.arguments} wording={call.wording} />
          </div>
        </section>
        <section>
          <h3>{t.attention.evidence}</h3>
          <div className="sheet">
            <Attempts call={call} />
          </div>
        </section>
      </div>
      {call.attention === "late_result" && call.output !== undefined && (
        <section>
          <h3>{t.call.result}</h3>
          <div className="sheet">
            <Value value={call.output} wording={call.wording} />
          </div>
        </section>
      )}
      <div className="row wrap">
        {actions.map((each) => (
          <DialogButton key={each} dialog={<SettleDialog item={item} action={each} />}>
            {t.attention.actions[each].name}
          </DialogButton>
        ))}
        <a className="push" href={linkTo("activity", "calls", call.id)}>
          {t.approval.trace}
        </a>
      </div>
    </Panel>
  );
}

const diffLines = { same: "div", removed: "del", added: "ins" } as const;
const diffTones = { same: undefined, removed: "bad", added: "good" };

function DefinitionCard({ change }: { change: DefinitionChange }): ReactNode {
  const t = useText();
  const { tool, digest } = change;
  const accepting = (
    <Confirm
      title={t.attention.accept}
      hint={t.attention.acceptHint}
      action={t.states.confirm}
      done={t.attention.accepted}
      submit={() => api("POST api/definitions/accept", { body: { tool, digest } })}
    />
  );
  return (
    <Panel title={tool} aside={<Badge tone="warn">{t.attention.definition}</Badge>}>
      <p className="muted">
        {t.attention.definitionHint(change.source)} <Ago at={change.seenAt} />
      </p>
      <div className="diff mono">
        {Object.entries(change.diff).map(([position, { kind, text }]) => {
          const Line = diffLines[kind];
          return (
            <Line key={position} className={diffTones[kind]}>
              <Plain>{text}</Plain>
            </Line>
          );
        })}
      </div>
      <div className="row">
        <DialogButton dialog={accepting}>{t.attention.accept}</DialogButton>
      </div>
    </Panel>
  );
}

export function AttentionPage(): ReactNode {
  const t = useText();
  const pages = usePages("GET api/attention", {});
  const items = itemsOf(pages.data);
  const definitions = pages.data?.pages[0]?.definitions ?? [];
  return (
    <div className="page">
      <PageHead title={t.pages.attention} hint={t.attention.hint} />
      <Loaded query={pages}>
        {() => (
          <>
            {items.length + definitions.length === 0 && (
              <Empty Icon={ShieldCheck} title={t.attention.empty} hint={t.attention.emptyHint} />
            )}
            {items.map((item) => (
              <CallCard key={item.call.id} item={item} />
            ))}
            <More pages={pages} />
            {definitions.map((change) => (
              <DefinitionCard key={change.tool + change.digest} change={change} />
            ))}
          </>
        )}
      </Loaded>
    </div>
  );
}
