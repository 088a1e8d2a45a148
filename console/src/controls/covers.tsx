import type { ReactNode } from "react";
import { api } from "../api/client.ts";
import { useApi } from "../api/queries.ts";
import { Confirm, DialogButton, textIn } from "../parts/dialog.tsx";
import { Panel } from "../parts/layout.tsx";
import { Loaded } from "../parts/states.tsx";
import { useSession } from "../shell/session.ts";
import { useFormat, useText } from "../text/index.ts";
import { useNames } from "../text/reader.ts";
import { EndButton, Entries, Entry } from "./entries.tsx";
import { PersonField } from "./person-field.tsx";

/** The field gives the browser's local time, with no zone. */
function instantIn(form: FormData, name: string): string | undefined {
  const typed = textIn(form, name);
  return typed && new Date(typed).toISOString();
}

async function arrange(form: FormData): Promise<unknown> {
  const people = { by: textIn(form, "by") ?? "", for: textIn(form, "for") };
  return api("POST api/covers", {
    body: { ...people, from: instantIn(form, "from"), until: instantIn(form, "until") ?? "" },
  });
}

export function Covers(): ReactNode {
  const t = useText();
  const { covers } = t.controls;
  const format = useFormat();
  const { user, people } = useSession();
  const query = useApi("GET api/covers", {}, { everyMs: 30_000, live: true });
  const nameOf = useNames(query.data?.people);
  const arranging = (
    <Confirm
      title={covers.arrange}
      hint={covers.hint}
      action={t.states.confirm}
      done={covers.arranged}
      submit={arrange}
    >
      <PersonField name="by" label={covers.by} people={people} required />
      {user.can.operate && <PersonField name="for" label={covers.for} people={people} />}
      <label>
        {covers.from}
        <input name="from" type="datetime-local" />
      </label>
      <label>
        {covers.until}
        <input name="until" type="datetime-local" required />
      </label>
    </Confirm>
  );
  return (
    <Panel title={covers.title} aside={<DialogButton dialog={arranging}>{covers.arrange}</DialogButton>}>
      <Loaded query={query}>
        {({ items }) => (
          <Entries none={covers.none}>
            {items.map(({ id, by, for: absent, from, until }) => (
              <Entry
                key={id}
                title={covers.signsFor(nameOf(by), nameOf(absent))}
                lines={[`${format.stamp(from)} – ${format.stamp(until)}`]}
              >
                <EndButton label={covers.end} done={covers.ended} end={() => api("POST api/covers/:id/end", { id })} />
              </Entry>
            ))}
          </Entries>
        )}
      </Loaded>
      <p className="faint small">
        {covers.yourId} <code className="whole">{user.id}</code>
      </p>
    </Panel>
  );
}
