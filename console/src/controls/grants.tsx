import type { ToolWording } from "countersign/text";
import type { ReactNode } from "react";
import { api } from "../api/client.ts";
import { useApi } from "../api/queries.ts";
import type { Grant } from "../api/wire.ts";
import { Panel } from "../parts/layout.tsx";
import { Loaded } from "../parts/states.tsx";
import { summaryOf, useFieldLabel } from "../parts/values.tsx";
import { useFormat, useText } from "../text/index.ts";
import { useNames } from "../text/reader.ts";
import { useTitle } from "../tools/wording.ts";
import { EndButton, Entries, Entry } from "./entries.tsx";

function GrantEntry({ grant, holder }: { grant: Grant & { wording?: ToolWording }; holder: string }): ReactNode {
  const { id, wording, same, under, values, used, times, client, expiresAt } = grant;
  const { grants } = useText().controls;
  const format = useFormat();
  const title = useTitle()(grant.tool, wording);
  const labelOf = useFieldLabel(wording);
  const bounds = [
    ...Object.entries(same).map(([name, value]) => grants.same(labelOf(name), summaryOf(value))),
    ...Object.entries(under).map(([name, folder]) => grants.under(labelOf(name), folder)),
    ...(values ? [grants.vouches(values.map(({ value }) => value).join(", "))] : []),
  ];
  const facts = [holder, client, grants.used(used, times), grants.until(format.stamp(expiresAt))];
  return (
    <Entry
      title={title}
      lines={[...(bounds.length > 0 ? bounds : [grants.anything]), facts.filter(Boolean).join(" · ")]}
    >
      <EndButton label={grants.revoke} done={grants.revoked} end={() => api("POST api/grants/:id/revoke", { id })} />
    </Entry>
  );
}

export function Grants(): ReactNode {
  const { grants } = useText().controls;
  const query = useApi("GET api/grants", {}, { everyMs: 30_000, live: true });
  const nameOf = useNames(query.data?.people);
  return (
    <Panel title={grants.title}>
      <Loaded query={query}>
        {({ items }) => (
          <Entries none={grants.none}>
            {items.map((grant) => (
              <GrantEntry key={grant.id} grant={grant} holder={nameOf(grant.principal)} />
            ))}
          </Entries>
        )}
      </Loaded>
    </Panel>
  );
}
