import type { UseQueryResult } from "@tanstack/react-query";
import { CirclePause } from "lucide-react";
import type { ReactNode } from "react";
import { api } from "../api/client.ts";
import { useApi } from "../api/queries.ts";
import type { Listed, Pause, Person } from "../api/wire.ts";
import { Confirm, DialogButton, ReasonField, reasonIn, textIn } from "../parts/dialog.tsx";
import { Panel } from "../parts/layout.tsx";
import { Loaded } from "../parts/states.tsx";
import { Plain } from "../parts/values.tsx";
import { useSession } from "../shell/session.ts";
import { useFormat, useText } from "../text/index.ts";
import { useNames } from "../text/reader.ts";
import { Entries, Entry } from "./entries.tsx";
import { PersonField } from "./person-field.tsx";

const scopes = ["tool", "source", "principal", "client"] as const;

/** No live event tells of a pause. */
function usePauses(): UseQueryResult<Listed<Pause>> {
  return useApi("GET api/pauses", {}, { everyMs: 5000, live: true });
}

/** Says what a pause stops. */
function useScope(people: Person[] | undefined): (pause: Pause) => string {
  const { pauses } = useText().controls;
  const nameOf = useNames(people);
  return (pause) => {
    const named = { ...pause, principal: pause.principal && nameOf(pause.principal) };
    const parts = scopes.flatMap((scope) => (named[scope] ? `${pauses.scopes[scope]} ${named[scope]}` : []));
    return parts.length > 0 ? parts.join(" · ") : pauses.everything;
  };
}

function PauseDialog({ tool, people }: { tool?: string; people?: Person[] }): ReactNode {
  const { pauses } = useText().controls;
  const catalogue = useApi("GET api/catalogue", {}, { everyMs: 60_000 }).data;
  const listed = [...(catalogue?.tools.map(({ name }) => name) ?? []), ...(catalogue?.hidden ?? [])];
  function submit(form: FormData): Promise<unknown> {
    const named = Object.fromEntries(scopes.map((scope) => [scope, textIn(form, scope)]));
    return api("POST api/pauses", { body: { ...named, reason: reasonIn(form) } });
  }
  return (
    <Confirm
      title={pauses.pauseTitle}
      hint={pauses.hint}
      action={pauses.pause}
      done={pauses.paused}
      danger
      submit={submit}
    >
      <label>
        {pauses.scopes.tool}
        <select name="tool" defaultValue={tool}>
          <option value="">{pauses.anyTool}</option>
          {[...new Set([...(tool ? [tool] : []), ...listed.sort()])].map((name) => (
            <option key={name}>{name}</option>
          ))}
        </select>
      </label>
      <PersonField name="principal" label={pauses.fields.principal} people={people} />
      <div className="pair">
        {(["source", "client"] as const).map((scope) => (
          <label key={scope}>
            {pauses.fields[scope]}
            <input name={scope} maxLength={512} autoComplete="off" />
          </label>
        ))}
      </div>
      <ReasonField />
    </Confirm>
  );
}

export function PauseButton({ tool }: { tool?: string }): ReactNode {
  const { pauses } = useText().controls;
  const { user, people } = useSession();
  if (!user.can.operate) return null;
  return (
    <DialogButton dialog={<PauseDialog tool={tool} people={people} />}>
      <CirclePause /> {tool ? pauses.pauseTool : pauses.pauseTitle}
    </DialogButton>
  );
}

function ResumeButton({ pause: { id, tenant }, scope }: { pause: Pause; scope: string }): ReactNode {
  const t = useText();
  const { pauses } = t.controls;
  const { can } = useSession().user;
  if (!(tenant === undefined ? can.administer : can.operate)) return null;
  const resuming = (
    <Confirm
      title={pauses.resumeTitle}
      hint={pauses.resumeHint}
      action={t.states.confirm}
      done={pauses.resumed}
      submit={() => api("POST api/pauses/:id/resume", { id })}
    >
      <Plain>{scope}</Plain>
    </Confirm>
  );
  return <DialogButton dialog={resuming}>{pauses.resume}</DialogButton>;
}

/** Stands above every page. */
export function PauseBanner(): ReactNode {
  const t = useText();
  const { data } = usePauses();
  const scopeOf = useScope(data?.people);
  return data?.items.map((pause) => (
    <p key={pause.id} className="warn">
      <CirclePause />
      <Plain>{t.controls.pauses.banner(scopeOf(pause), pause.reason)}</Plain>
      <ResumeButton pause={pause} scope={scopeOf(pause)} />
    </p>
  ));
}

export function Pauses(): ReactNode {
  const { pauses } = useText().controls;
  const format = useFormat();
  const query = usePauses();
  const scopeOf = useScope(query.data?.people);
  const nameOf = useNames(query.data?.people);
  return (
    <Panel title={pauses.title} aside={<PauseButton />}>
      <Loaded query={query}>
        {({ items }) => (
          <Entries none={pauses.none}>
            {items.map((pause) => (
              <Entry
                key={pause.id}
                title={scopeOf(pause)}
                lines={[pause.reason, `${nameOf(pause.by)} · ${format.stamp(pause.since)}`]}
              >
                <ResumeButton pause={pause} scope={scopeOf(pause)} />
              </Entry>
            ))}
          </Entries>
        )}
      </Loaded>
    </Panel>
  );
}
