import { type DisplayNames, localize } from "countersign/text";
import type { ReactNode } from "react";
import { ApiError, api } from "../api/client.ts";
import type { Approval, CatalogueTool, Person } from "../api/wire.ts";
import { useAction } from "../parts/action.tsx";
import { Notice } from "../parts/marks.tsx";
import { parametersOf } from "../parts/schema.ts";
import { useSchemaForm } from "../parts/schema-form.tsx";
import { Refused } from "../parts/states.tsx";
import { useFormat, useText } from "../text/index.ts";
import { useLanguage, useNames } from "../text/reader.ts";

type Requirements = Approval["requirements"];

/** A rule in words: who must sign, in which order, and to whom it escalates. */
export function useSigners(roleNames: DisplayNames["roles"], known?: Person[]): (requirements: Requirements) => string {
  const { signers } = useText().tools;
  const format = useFormat();
  const language = useLanguage();
  const nameOf = useNames(known);
  function who({ role, people }: { role?: string; people?: readonly string[] }, count = 1): string {
    if (role !== undefined) return signers.holders(localize(roleNames?.[role] ?? role, language), count);
    return people ? signers.someOf(people.map(nameOf), count) : signers.requester;
  }
  return (requirements) => {
    const parts = requirements.map((each, place) => {
      const { step, count, escalate } = each;
      const joint = place === 0 ? "" : step && step !== requirements[place - 1]?.step ? signers.next : signers.and;
      return (
        joint +
        who(each, count) +
        (escalate ? signers.escalates(format.duration(escalate.afterMs), who(escalate.to)) : "")
      );
    });
    return parts.length > 0 ? signers.needs(parts.join("")) : signers.nobody;
  };
}

/** Asks the server what a rule that is a function says of some arguments. */
export function Trial({ tool, roleNames }: { tool: CatalogueTool; roleNames: DisplayNames["roles"] }): ReactNode {
  const { trial } = useText().tools;
  const form = useSchemaForm(parametersOf(tool.inputSchema), {}, tool.wording);
  const trying = useAction(
    async () => {
      const answer = await api("POST api/catalogue/try", { body: { name: tool.name, arguments: form.read() } });
      if ("error" in answer) throw new ApiError(answer.error);
      return answer;
    },
    { inPlace: true },
  );
  const inWords = useSigners(roleNames, trying.result?.people);
  return (
    <form
      className="trial"
      aria-label={`${trial.title}: ${tool.name}`}
      onSubmit={(event) => {
        event.preventDefault();
        trying.start();
      }}
    >
      <h2>{trial.title}</h2>
      <p className="muted small">{trial.hint}</p>
      {form.inputs}
      <div className="row">
        <button type="submit" className="button" aria-disabled={trying.isPending}>
          {trial.ask}
        </button>
      </div>
      <Refused error={trying.error} />
      {trying.result && <Notice tone="info" title={inWords(trying.result.requirements)} alert />}
    </form>
  );
}
