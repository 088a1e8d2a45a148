import { localize } from "countersign/text";
import { ChevronRight, Search, Wrench } from "lucide-react";
import { type ReactNode, useState } from "react";
import { useApi } from "../api/queries.ts";
import type { Catalogue, CatalogueTool, Finding } from "../api/wire.ts";
import { PauseButton } from "../controls/pauses.tsx";
import { PageHead, Select } from "../parts/layout.tsx";
import { Badge, EffectBadge, Notice } from "../parts/marks.tsx";
import { parametersOf } from "../parts/schema.ts";
import { Empty, Loaded } from "../parts/states.tsx";
import { Field, Plain } from "../parts/values.tsx";
import { setFilter, usePlace } from "../shell/route.ts";
import { useSession } from "../shell/session.ts";
import { useFormat, useText } from "../text/index.ts";
import { useLanguage } from "../text/reader.ts";
import { Trial, useSigners } from "./signers.tsx";

const pageSize = 50;

function Findings({ findings }: { findings: Finding[] }): ReactNode {
  return findings.map(({ rule, severity, message, why, fix }) => (
    <Notice key={rule + message} tone={severity === "error" ? "bad" : "warn"} title={message}>
      <p>
        <Plain>{`${why} ${fix}`}</Plain> <code>{rule}</code>
      </p>
    </Notice>
  ));
}

interface Shown {
  tool: CatalogueTool;
  roleNames: Catalogue["roleNames"];
}

function useRoleName(roleNames: Catalogue["roleNames"]): (role: string) => string {
  const language = useLanguage();
  return (role) => localize(roleNames?.[role] ?? role, language);
}

function Rules({ tool: { rules, effect, agents }, roleNames }: Shown): ReactNode {
  const nameOf = useRoleName(roleNames);
  const inWords = useSigners(roleNames);
  const { rules: text, recoveries } = useText().tools;
  const format = useFormat();
  const { rateLimit, timeoutMs, trusted, has } = rules;
  const recovery = has.includes("reconcile") ? "reconcile" : rules.idempotent ? "resend" : "person";
  const stated: [string, string | false | undefined][] = [
    [text.roles, rules.roles.map(nameOf).join(", ") || text.everyone],
    [text.signers, rules.signers && inWords(rules.signers)],
    [text.agents, agents && (agents.join(", ") || text.noAgents)],
    [text.contexts, rules.contexts.join(", ")],
    [text.requires, rules.requires.join(", ")],
    [text.has, has.join(", ")],
    [text.sinks, rules.sinks.join(", ")],
    [text.trusted, Array.isArray(trusted) ? trusted.join(", ") : trusted ? text.allTrusted : text.noneTrusted],
    [text.recovery, effect !== "read" && recoveries[recovery]],
    [text.rateLimit, rateLimit && text.callsPer(rateLimit.calls, format.roughly(rateLimit.perMs))],
    [text.timeout, timeoutMs !== undefined && format.duration(timeoutMs)],
    [text.variants, rules.variants.join(", ")],
  ];
  return (
    <dl className="cs-fields">
      {stated.map(
        ([label, value]) =>
          value && (
            <Field key={label} label={label}>
              {value}
            </Field>
          ),
      )}
    </dl>
  );
}

function ToolRow({ tool, roleNames, isOwn }: Shown & { isOwn: boolean }): ReactNode {
  const language = useLanguage();
  const inWords = useSigners(roleNames);
  const t = useText();
  const { approval, signers, irreversible, remember } = tool.rules;
  const parameters = parametersOf(tool.inputSchema);
  return (
    <details className="tool">
      <summary>
        <ChevronRight className="chevron" />
        <span className="row wrap">
          <strong className="mono">{tool.name}</strong>
          {tool.wording.title && <Plain>{localize(tool.wording.title, language)}</Plain>}
          <EffectBadge effect={tool.effect} />
          {approval !== "never" && (
            <Badge tone="info">
              {signers || typeof approval !== "string" ? inWords(signers ?? []) : t.tools.approvals[approval]}
            </Badge>
          )}
          {remember && <Badge>{t.tools.remembered}</Badge>}
          {tool.agents?.length === 0 && <Badge>{t.tools.noAgent}</Badge>}
          {irreversible && <Badge tone="warn">{t.tools.irreversible}</Badge>}
          {tool.findings.length > 0 && <Badge tone="bad">{t.tools.findings(tool.findings.length)}</Badge>}
        </span>
        <span className="muted description">
          <Plain>{tool.description}</Plain>
        </span>
      </summary>
      <div className="stack loose">
        <Findings findings={tool.findings} />
        <div className="columns">
          <section>
            <h2>{t.call.arguments}</h2>
            <div className="sheet">
              {parameters.length === 0 && <span className="faint">{t.values.none}</span>}
              <dl className="cs-fields">
                {parameters.map(({ name, type, required, description, choices }) => (
                  <Field key={name} label={name}>
                    <code>{choices?.map((choice) => JSON.stringify(choice)).join(" | ") ?? type ?? "JSON"}</code>{" "}
                    {!required && <span className="faint">{t.tools.optional}</span>}
                    <p className="muted">
                      <Plain>{description ?? ""}</Plain>
                    </p>
                  </Field>
                ))}
              </dl>
            </div>
          </section>
          <section>
            <h2>{t.tools.rules.title}</h2>
            <div className="sheet">
              <Rules tool={tool} roleNames={roleNames} />
            </div>
          </section>
        </div>
        {approval === "computed" &&
          !signers &&
          (isOwn ? <Trial tool={tool} roleNames={roleNames} /> : <p className="muted">{t.tools.trial.notYours}</p>)}
        <div className="row">
          <PauseButton tool={tool.name} />
        </div>
      </div>
    </details>
  );
}

function ToolList({
  catalogue,
  own,
  search,
}: {
  catalogue: Catalogue;
  own: CatalogueTool[];
  search: string;
}): ReactNode {
  const t = useText();
  const { operate } = useSession().user.can;
  const [shown, setShown] = useState(pageSize);
  const { tools, hidden, findings, roleNames } = catalogue;
  const nameOf = useRoleName(roleNames);
  const found = tools.filter(({ name, description }) => `${name} ${description}`.toLowerCase().includes(search));
  const clean = findings.length === 0 && tools.every((tool) => tool.findings.length === 0);
  return (
    <>
      <Findings findings={findings} />
      {found.length === 0 ? (
        <Empty Icon={Wrench} title={search ? t.activity.noMatch : t.tools.empty} />
      ) : (
        <div className="card">
          {found.slice(0, shown).map((tool) => (
            <ToolRow
              key={tool.name}
              tool={tool}
              roleNames={roleNames}
              isOwn={own.some(({ name }) => name === tool.name)}
            />
          ))}
        </div>
      )}
      {found.length > shown && (
        <button type="button" className="button more" onClick={() => setShown(shown + pageSize)}>
          {t.states.more}
        </button>
      )}
      {operate && clean && tools.length > 0 && <Notice tone="good" title={t.tools.clean} />}
      {hidden.length > 0 && (
        <Notice tone="plain" title={t.tools.hidden(hidden.length)}>
          <p className="mono">{hidden.slice(0, pageSize).join(", ") + (hidden.length > pageSize ? ", …" : "")}</p>
          <div className="row wrap">
            {catalogue.roles.map((role) => (
              <button key={role} type="button" className="button" onClick={() => setFilter("role", role)}>
                {t.tools.asRole(nameOf(role))}
              </button>
            ))}
          </div>
        </Notice>
      )}
    </>
  );
}

const noRole = " ";

export function ToolsPage(): ReactNode {
  const t = useText();
  const [search, setSearch] = useState("");
  const role = usePlace().query.get("role");
  const { roles = [], roleNames, tools: own = [] } = useApi("GET api/catalogue", {}, { everyMs: 60_000 }).data ?? {};
  const nameOf = useRoleName(roleNames);
  const catalogue = useApi("GET api/catalogue", { query: { role: role?.trim() } }, { everyMs: 60_000 });
  return (
    <div className="page">
      <PageHead title={t.pages.tools} hint={t.tools.hint} />
      <div className="row wrap filters">
        <label className="search">
          <Search />
          <input
            type="search"
            aria-label={t.tools.search}
            placeholder={t.tools.search}
            onChange={(event) => setSearch(event.target.value.trim().toLowerCase())}
          />
        </label>
        {roles.length > 0 && (
          <Select
            label={t.tools.role}
            value={role ?? ""}
            options={[
              ["", t.tools.asMe],
              ...roles.map((each) => [each, t.tools.asRole(nameOf(each))] as const),
              [noRole, t.tools.asNobody],
            ]}
            onChange={(chosen) => setFilter("role", chosen)}
          />
        )}
      </div>
      <Loaded query={catalogue}>{(data) => <ToolList catalogue={data} own={own} search={search} />}</Loaded>
    </div>
  );
}
