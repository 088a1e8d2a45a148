import { ShieldCheck } from "lucide-react";
import { type ReactNode, useState } from "react";
import { Attempts } from "../activity/attempts.tsx";
import { api } from "../api/client.ts";
import { itemsOf, usePages } from "../api/queries.ts";
import type { AttentionItem, DefinitionChange, Resolution } from "../api/wire.ts";
import { Confirm, PageHead, Panel, ReasonField, reasonIn } from "../parts/layout.tsx";
import { Ago, Badge } from "../parts/marks.tsx";
import { Empty, Loaded, More } from "../parts/states.tsx";
import { useTypedJson } from "../parts/typed-json.ts";
import { Field, inWords, Plain, Value } from "../parts/values.tsx";
import { linkTo } from "../shell/route.ts";
import { useText } from "../text/index.ts";

function CallCard({ item: { call, requester, actions } }: { item: AttentionItem }): ReactNode {
  const t = useText();
  const [action, setAction] = useState<Resolution["action"]>();
  // What the operator saw when they chose. If the call is sent again meanwhile, their answer is refused.
  const [attempts, setAttempts] = useState(0);
  const happenedTwice =
    call.attention === "late_result" && call.attempts.filter(({ end }) => end === "succeeded").length > 1;
  const kind = t.attention.kinds[happenedTwice ? "twice" : (call.attention ?? "unknown")];
  const parse = useTypedJson();

  function resolve(chosen: Resolution["action"], form: FormData): Promise<unknown> {
    const output = parse(t.call.result, String(form.get("output") ?? ""));
    const body = { action: chosen, attempts, reason: reasonIn(form), ...(output !== undefined && { output }) };
    return api("POST api/calls/:id/resolve", { id: call.id, body });
  }

  return (
    <Panel
      title={inWords(call.tool)}
      aside={<Badge tone={call.attention === "unknown" ? "warn" : "bad"}>{kind.name}</Badge>}
    >
      <p className="muted">{kind.hint}</p>
      <div className="columns">
        <section>
          <h3>{t.attention.asked}</h3>
          <div className="sheet">
            <dl className="fields">
              <Field label={t.call.principal}>
                <Plain>{requester.name}</Plain> ·{" "}
                <span className="faint">
                  <Ago at={call.createdAt} />
                </span>
              </Field>
            </dl>
            <Value value={call.arguments} />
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
            <Value value={call.output} />
          </div>
        </section>
      )}
      <div className="row wrap">
        {actions.map((each) => (
          <button
            key={each}
            type="button"
            className="button"
            onClick={() => {
              setAction(each);
              setAttempts(call.attempts.length);
            }}
          >
            {t.attention.actions[each].name}
          </button>
        ))}
        <a className="push" href={linkTo("activity", "calls", call.id)}>
          {t.approval.trace}
        </a>
      </div>
      {action && (
        <Confirm
          title={t.attention.actions[action].name}
          hint={t.attention.actions[action].hint}
          action={t.states.confirm}
          danger={action === "resend" || action === "absent"}
          submit={(form) => resolve(action, form)}
          onClose={() => setAction(undefined)}
        >
          <ReasonField required />
          {(action === "applied" || action === "compensate") && (
            <label>
              {t.attention.output}
              <textarea name="output" rows={3} className="mono" />
            </label>
          )}
        </Confirm>
      )}
    </Panel>
  );
}

const diffLines = { same: "div", removed: "del", added: "ins" } as const;
const diffTones = { same: undefined, removed: "bad", added: "good" };

function DefinitionCard({ change }: { change: DefinitionChange }): ReactNode {
  const t = useText();
  const [accepting, setAccepting] = useState(false);
  const { tool, digest } = change;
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
        <button type="button" className="button" onClick={() => setAccepting(true)}>
          {t.attention.accept}
        </button>
      </div>
      {accepting && (
        <Confirm
          title={t.attention.accept}
          hint={t.attention.acceptHint}
          action={t.states.confirm}
          submit={() => api("POST api/definitions/accept", { body: { tool, digest } })}
          onClose={() => setAccepting(false)}
        />
      )}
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
