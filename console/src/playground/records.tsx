import type { ReactNode } from "react";
import { useApi } from "../api/queries.ts";
import { Badge } from "../parts/marks.tsx";
import { Loaded } from "../parts/states.tsx";
import { Plain } from "../parts/values.tsx";
import { useFormat, useText } from "../text/index.ts";
import { useLanguage } from "../text/reader.ts";

/** What the demonstration's business system and mail server hold. */
export function Records(): ReactNode {
  const { demo } = useText();
  const language = useLanguage();
  const format = useFormat();
  return (
    <Loaded query={useApi("GET api/extra/records")}>
      {({ expenses, changes, mailbox }) => (
        <div className="records">
          <p className="faint small">{demo.recordsHint}</p>
          <section aria-label={demo.expenses}>
            <h2>{demo.expenses}</h2>
            <ul className="card">
              {expenses.toReversed().map(({ id, about, amountYuan, status }) => {
                const submits = changes.filter((change) => change.expenseId === id && change.action === "submitted");
                return (
                  <li key={id}>
                    <div className="row">
                      <strong className="mono">{id}</strong>
                      <Badge tone={status === "submitted" ? "good" : "plain"}>
                        {status === "submitted" ? demo.submitted(submits.length) : demo.statuses[status]}
                      </Badge>
                      <span className="number push">¥{format.count(amountYuan)}</span>
                    </div>
                    <p className="faint small clip">
                      <Plain>{about[language]}</Plain>
                    </p>
                  </li>
                );
              })}
            </ul>
          </section>
          <section aria-label={demo.mailbox}>
            <h2>{demo.mailbox}</h2>
            <ul className="card">
              {mailbox.length === 0 && <li className="faint">{demo.noMail}</li>}
              {Object.entries(mailbox)
                .reverse()
                .map(([position, { at, to, subject, body }]) => (
                  <li key={position}>
                    <div className="row spread">
                      <strong className="clip">
                        <Plain>{subject}</Plain>
                      </strong>
                      <time dateTime={at}>{format.second(at)}</time>
                    </div>
                    <p className="faint small">
                      <Plain>{to}</Plain>
                    </p>
                    <p className="muted small">
                      <Plain>{body}</Plain>
                    </p>
                  </li>
                ))}
            </ul>
          </section>
          <section aria-label={demo.changes}>
            <h2>{demo.changes}</h2>
            <ul className="card">
              {changes.length === 0 && <li className="faint">{demo.noChanges}</li>}
              {changes.toReversed().map(({ position, at, action, expenseId }) => (
                <li key={position} className="row">
                  <span className="mono">{expenseId}</span> <span className="muted">{demo.actions[action]}</span>
                  <time className="push" dateTime={at}>
                    {format.second(at)}
                  </time>
                </li>
              ))}
            </ul>
          </section>
        </div>
      )}
    </Loaded>
  );
}
