import Big from "big.js";
import { labelOf, localize, renderPreview, renderValue } from "countersign/text";
import { Check, Layers, X } from "lucide-react";
import { type ReactNode, useState } from "react";
import { ApiError, api } from "../api/client.ts";
import { useApi } from "../api/queries.ts";
import type { Batch, BatchItem, Person } from "../api/wire.ts";
import { Confirm, DialogButton, ReasonField, reasonIn } from "../parts/dialog.tsx";
import { Table } from "../parts/layout.tsx";
import { Badge, Notice } from "../parts/marks.tsx";
import { Empty, Loaded } from "../parts/states.tsx";
import { Field, Plain } from "../parts/values.tsx";
import { linkTo } from "../shell/route.ts";
import { useFormat, useText } from "../text/index.ts";
import { useLanguage, useMessage, useNames } from "../text/reader.ts";

/** What this person's decision came to for one approval. */
type Result = { made: "signed" | "rejected" } | { refusal: string };

/** With more fields than this, each call is a block of its own, so that nothing to be signed lies out of sight. */
const mostColumns = 6;

/** Exact sums over the chosen calls alone. */
function Totals({ batch, chosen }: { batch: Batch<BatchItem>; chosen: BatchItem[] }): ReactNode {
  const t = useText();
  const format = useFormat();
  const language = useLanguage();
  const { wording = {}, budgets } = batch.approvals[0]?.preview ?? {};
  return (
    <div className="sheet">
      <dl className="cs-fields">
        <Field label={t.batch.chosen}>{t.batch.someOf(chosen.length, batch.approvals.length)}</Field>
        {batch.totals.map(({ name, from, currency }) => {
          const parts = chosen.flatMap(({ amounts }) =>
            amounts.filter((each) => each.name === name && each.from === from),
          );
          const sum = parts.reduce((sofar, each) => sofar.plus(each.sum), new Big(0)).toFixed();
          const { kind, text } = renderValue({ sum }, language, { fields: { sum: { currency } } }).fields?.[0] ?? {};
          const budget =
            from === "budget" && localize(budgets?.find((each) => each.name === name)?.title ?? name, language);
          return (
            <Field
              key={from + name}
              label={budget ? t.batch.charged(budget) : t.batch.total(labelOf(wording, name.split("."), language))}
            >
              <strong className="number">
                <Plain>{kind === "number" && text ? text : `${format.decimal(sum)} ${currency ?? ""}`.trim()}</Plain>
              </strong>
            </Field>
          );
        })}
      </dl>
    </div>
  );
}

/** `batch` is the list as it was when the page opened, so that no live change can add to what the button signs. */
function BatchDocument(props: { batch: Batch<BatchItem>; people: Person[]; waiting: BatchItem[] }): ReactNode {
  const { batch, waiting } = props;
  const t = useText();
  const language = useLanguage();
  const messageOf = useMessage();
  const nameOf = useNames(props.people);
  const [leftOut, setLeftOut] = useState<string[]>([]);
  const [results, setResults] = useState<Record<string, Result>>({});
  const record = (id: string, result: Result): void => setResults((known) => ({ ...known, [id]: result }));
  const isOpen = ({ id, digest }: BatchItem): boolean =>
    waiting.some((each) => each.id === id && each.digest === digest);
  const isMade = ({ id }: BatchItem): boolean => "made" in (results[id] ?? {});
  const mayChoose = (item: BatchItem): boolean => !item.isFlagged && isOpen(item) && !isMade(item);
  const chosen = batch.approvals.filter((item) => mayChoose(item) && !leftOut.includes(item.id));
  const rows = batch.approvals.map((item) => {
    const shown = renderPreview(item.preview, language);
    const details = shown.details && (shown.details.fields ?? [{ label: shown.labels.details, ...shown.details }]);
    const cells = new Map([
      ...shown.arguments.map((field) => [`arguments:${field.name}`, field] as const),
      ...(details ?? []).map((field) => [`details:${field.label}`, field] as const),
    ]);
    return { item, shown, cells };
  });
  const columns = new Map(rows.flatMap(({ cells }) => [...cells].map(([key, { label }]) => [key, label] as const)));
  const warnings = rows.flatMap(({ item, shown }) => (item.isFlagged ? [] : shown.warnings));
  const made = Object.values(results).filter((result) => "made" in result).length;
  const refused = Object.keys(results).length - made;

  async function approve(): Promise<void> {
    const approvals = chosen.map(({ id, digest }) => ({ id, digest }));
    const { decisions } = await api("POST api/approvals/approve", { body: { approvals } });
    for (const [place, decision] of decisions.entries()) {
      record(
        approvals[place]?.id ?? "",
        decision.accepted ? { made: "signed" } : { refusal: messageOf(decision.error) },
      );
    }
  }

  async function reject(form: FormData): Promise<void> {
    for (const { id } of chosen) {
      try {
        await api("POST api/approvals/:id/reject", { id, body: { reason: reasonIn(form) } });
        record(id, { made: "rejected" });
      } catch (error) {
        // These would stop the rest too.
        if (!(error instanceof ApiError) || error.code === "OFFLINE" || error.code === "UNAUTHENTICATED") throw error;
        setResults((known) => ({ [id]: { refusal: messageOf(error) }, ...known }));
      }
    }
  }

  function mark(item: BatchItem, heading: string): ReactNode {
    const { id } = item;
    const result = results[id];
    if (result && "made" in result)
      return <Badge tone={result.made === "signed" ? "good" : "bad"}>{t.batch[result.made]}</Badge>;
    if (!isOpen(item)) return <Badge>{t.batch.gone}</Badge>;
    if (item.isFlagged) return <Badge tone="warn">{t.batch.flagged}</Badge>;
    return (
      <input
        type="checkbox"
        aria-label={heading}
        checked={!leftOut.includes(id)}
        onChange={({ target }) => setLeftOut(target.checked ? leftOut.filter((each) => each !== id) : [...leftOut, id])}
      />
    );
  }

  return (
    <article className="approval batch">
      <header>
        <h2>
          <Plain>{t.batch.title(rows[0]?.shown.title ?? batch.tool, rows.length)}</Plain>
        </h2>
        <p className="muted">{t.batch.hint}</p>
      </header>
      {[...new Map(warnings.map((each) => [`${each.title}${each.text}`, each]))].map(([key, { tone, title, text }]) => (
        <Notice key={key} tone={tone} title={title}>
          <Plain>{text ?? ""}</Plain>
        </Notice>
      ))}
      <Table
        label={t.batch.list}
        className={columns.size > mostColumns ? "card stacked" : "card"}
        columns={[t.batch.chosen, t.call.principal, ...columns.values()]}
      >
        {rows.map(({ item, shown, cells }) => {
          const result = results[item.id];
          return (
            <tr key={item.id}>
              <td>
                {mark(item, shown.heading)}
                {result && "refusal" in result && <p className="small refusal bad">{result.refusal}</p>}
              </td>
              <th scope="row">
                <a href={linkTo("inbox", item.id)}>
                  <Plain>{nameOf(item.requester)}</Plain>
                </a>
              </th>
              {[...columns].map(([key, label]) => (
                <td key={key} data-label={label} className={cells.get(key)?.kind === "number" ? "number" : undefined}>
                  <Plain>{cells.get(key)?.text ?? ""}</Plain>
                </td>
              ))}
            </tr>
          );
        })}
      </Table>
      {chosen.length > 0 && <Totals batch={batch} chosen={chosen} />}
      <footer className="decision" tabIndex={-1}>
        {made + refused > 0 && (
          <Notice tone={refused > 0 ? "warn" : "good"} title={t.batch.outcome(made, refused)} alert />
        )}
        {chosen.length > 0 && (
          <div className="row wrap buttons">
            <DialogButton
              className="primary"
              dialog={
                <Confirm
                  title={t.batch.approveTitle(chosen.length)}
                  action={t.states.confirm}
                  done={undefined}
                  submit={approve}
                >
                  <Totals batch={batch} chosen={chosen} />
                </Confirm>
              }
            >
              <Check /> {t.batch.approve(chosen.length)}
            </DialogButton>
            <DialogButton
              dialog={
                <Confirm
                  title={t.batch.rejectTitle(chosen.length)}
                  hint={t.approval.rejectHint}
                  action={t.states.confirm}
                  done={undefined}
                  danger
                  submit={reject}
                >
                  <ReasonField />
                </Confirm>
              }
            >
              <X /> {t.batch.reject(chosen.length)}
            </DialogButton>
          </div>
        )}
      </footer>
    </article>
  );
}

/** The approvals that are like the one with this id. */
export function BatchById({ id }: { id: string }): ReactNode {
  const t = useText();
  const query = useApi("GET api/approvals/batches");
  const [opened, setOpened] = useState<{ batch: Batch<BatchItem>; people: Person[] }>();
  const batch = query.data?.items.find(({ approvals }) => approvals.some((each) => each.id === id));
  if (!opened && batch && query.data) setOpened({ batch, people: query.data.people });
  return (
    <Loaded query={query}>
      {({ items }) =>
        opened ? (
          <BatchDocument {...opened} waiting={items.flatMap(({ approvals }) => approvals)} />
        ) : (
          <Empty Icon={Layers} title={t.batch.none} />
        )
      }
    </Loaded>
  );
}

/** Leads to each group of like approvals. */
export function BatchLinks(): ReactNode {
  const t = useText();
  const language = useLanguage();
  const batches = useApi("GET api/approvals/batches").data?.items ?? [];
  return batches.map(({ approvals, flagged }) => {
    const [first] = approvals;
    if (!first || approvals.length - flagged < 2) return null;
    // The count is in the address, so that the link opens afresh once the group has grown.
    return (
      <a key={first.id} className="batch-link" href={linkTo("inbox", "batch", first.id, String(approvals.length))}>
        <Layers /> <Plain>{t.batch.link(renderPreview(first.preview, language).title, approvals.length)}</Plain>
      </a>
    );
  });
}
