import type { Approval } from "../api.ts";
import type { Requirement, RequirementProgress, Signers } from "../approval-rule.ts";
import type { Preview, PreviewNoteKind } from "../outcome.ts";
import type { ValueOrigin } from "../provenance.ts";
import { inWords, labelOf, recordOf, renderValue, type ShownField, type ShownValue } from "./fields.ts";
import { closestTag, type Language, localize } from "./language.ts";
import { catalogues, type ReadingOptions, readerFor } from "./phrase.ts";
import type { Reader } from "./reader.ts";
import { placeholder } from "./wording.ts";

const longestInHeading = 60;

export interface ShownArgument extends ShownField {
  /** Where its least trustworthy value came from. */
  origin?: { label: string; text: string; suspicious: boolean };
}

/** Something that should give the approver pause. */
export interface ShownWarning {
  kind: "origin" | "irreversible" | PreviewNoteKind;
  tone: "bad" | "warn" | "info";
  title: string;
  text?: string;
  /** For an origin: the value, and the third party's words around it. */
  value?: string;
  excerpt?: string;
  callId?: string;
}

/** A preview in one language. Every string is plain text, and may hold a model's or a third party's words. */
export interface ShownPreview {
  title: string;
  /** What will happen, on one line. */
  heading: string;
  /** Suspicious origins, then that it can't be undone, then the notes. */
  warnings: ShownWarning[];
  arguments: ShownArgument[];
  /** What the tool shows of its target, if anything. */
  details?: ShownValue;
  /** The names of the sections. */
  labels: { arguments: string; details: string; signatures: string };
}

export interface ShownApproval extends ShownPreview {
  requester: string;
  /** Who acted for the requester, if anyone did. */
  delegate?: string;
  /** A sentence for each signature. */
  signed: string[];
  /** A sentence for each requirement that is not met. It holds only while the call is held. */
  awaited: { text: string; state: "waiting" | "later" }[];
}

function valueAt(root: ShownValue | undefined, path: readonly string[]): ShownValue | undefined {
  return path.reduce(
    (value, part) => value?.fields?.find(({ name }) => name === part) ?? value?.items?.[Number(part)],
    root,
  );
}

function onOneLine({ text, items }: ShownValue): string {
  const characters = [...(items?.map((item) => item.text).join(", ") ?? text).replace(/\s+/g, " ")];
  return characters.slice(0, longestInHeading).join("") + (characters.length > longestInHeading ? "…" : "");
}

function filledIn(template: string, args: ShownValue, details: ShownValue): { text: string; isWhole: boolean } {
  let isWhole = true;
  const text = template.replace(placeholder, (_, name: string) => {
    const path = name.split(".");
    const value = path[0] === "preview" ? valueAt(details, path.slice(1)) : valueAt(args, path);
    if (!value || value.kind === "absent") isWhole = false;
    return value ? onOneLine(value) : "—";
  });
  return { text, isWhole };
}

/** A tool's `preview`, or a schema's transform, may give something other than an object. */
function asFields(value: ShownValue, label: string): ShownField[] {
  return value.fields ?? (value.kind === "absent" ? [] : [{ ...value, name: "", label }]);
}

function explain({ explanation, phrase }: ValueOrigin, read: Reader): string {
  return read.tell({ message: explanation, phrase });
}

function originOf(origins: readonly ValueOrigin[], name: string, read: Reader): ShownArgument["origin"] {
  const within = origins.filter(({ path }) => path === name || path.startsWith(`${name}.`));
  // A known address inside a longer text says nothing for the rest of that text.
  const worst = within.find(({ suspicious }) => suspicious) ?? (within.length === 1 ? within[0] : undefined);
  const { origins: labels } = catalogues[read.language].approval;
  return worst && { label: labels[worst.origin], text: explain(worst, read), suspicious: worst.suspicious };
}

function warningsOf({ origins, notes, irreversible }: Preview, read: Reader): ShownWarning[] {
  const words = catalogues[read.language].approval;
  const warnings = origins
    .filter(({ suspicious }) => suspicious)
    .map((origin): ShownWarning => {
      const { value, excerpt } = origin;
      return { kind: "origin", tone: "bad", title: words.suspicious, text: explain(origin, read), value, excerpt };
    });
  const said = notes.filter(({ kind }) => kind !== "influenced" || warnings.length === 0);
  if (irreversible) warnings.push({ kind: "irreversible", tone: "warn", title: words.irreversible });
  for (const note of said) {
    const { kind, callId } = note;
    const tone = kind === "edit" ? "info" : "warn";
    warnings.push({ kind, tone, title: words.notes[kind], text: read.tell(note), callId });
  }
  return warnings;
}

/** All that a preview shows, in the reader's language. */
export function renderPreview(preview: Preview, language: Language, options: ReadingOptions = {}): ShownPreview {
  const { wording = {} } = preview;
  const field = (path: string): string => {
    const names = path.split(".").filter((part) => !/^\d+$/.test(part));
    return `“${labelOf(wording, names, language)}”`;
  };
  const read = readerFor(language, options, { field });
  const tag = closestTag(Object.keys(wording.details ?? {}), language);
  const target = (tag && wording.details?.[tag]) ?? preview.details;
  const details = renderValue(target, language, wording);
  const args = renderValue(preview.arguments, language, wording);
  const title = localize(wording.title ?? inWords(preview.tool), language);
  const words = catalogues[language].approval;
  const [heading, summary] = [wording.heading, wording.summary].map((template) =>
    template ? filledIn(localize(template, language), args, details) : undefined,
  );
  const about: ShownField[] = summary
    ? [{ kind: "text", name: "(summary)", label: words.summary, text: summary.text }]
    : [];
  const described = [...about, ...asFields(details, words.details)];
  return {
    title,
    // Half a sentence could mislead.
    heading: heading?.isWhole ? heading.text : title,
    warnings: warningsOf(preview, read),
    arguments: asFields(args, words.arguments).map((each) => ({
      ...each,
      origin: originOf(preview.origins, each.name, read),
    })),
    details: described.length === 0 ? undefined : summary ? recordOf(described, language) : details,
    labels: { arguments: words.arguments, details: words.details, signatures: words.signatures },
  };
}

function listOf(ids: readonly string[], type: Intl.ListFormatType, read: Reader): string {
  return new Intl.ListFormat(read.language, { type }).format(ids.map(read.person));
}

function signersOf(
  { role, people, count, escalate }: Requirement,
  progress: RequirementProgress,
  read: Reader,
): string {
  const words = catalogues[read.language].approval;
  const anyOf = (to: Signers): string => (to.people ? listOf(to.people, "disjunction", read) : read.role(to.role));
  const lacking = count - progress.signedBy.length;
  const left = people?.filter((id) => !progress.signedBy.includes(id)) ?? [];
  const everyone = listOf(left, "conjunction", read);
  const someone = lacking === 1 ? anyOf({ people: left }) : words.someOf(everyone, lacking);
  const named = left.length === lacking ? everyone : someone;
  const who = role === undefined ? named : words.holders(read.role(role), lacking);
  return progress.escalated && escalate ? words.escalated(who, anyOf(escalate.to)) : who;
}

function awaitedOf({ requirements, progress, steps, requester }: Approval, read: Reader): ShownApproval["awaited"] {
  const words = catalogues[read.language].approval;
  return requirements.flatMap((requirement, place) => {
    const stands = progress[place] ?? { state: "waiting", signedBy: [] };
    if (stands.state === "met") return [];
    const { role, people, step } = requirement;
    const sentence = stands.state === "later" ? words.later : words.awaits;
    const text =
      role === undefined && people === undefined
        ? words.requester(read.person(requester))
        : sentence(signersOf(requirement, stands, read));
    return { state: stands.state, text: step && steps && steps > 1 ? words.step(step, steps, text) : text };
  });
}

/** All that an approver reads, in their language: the preview, who asked, who has signed and who is awaited. */
export function renderApproval(approval: Approval, language: Language, options: ReadingOptions = {}): ShownApproval {
  const read = readerFor(language, options);
  const words = catalogues[language].approval;
  return {
    ...renderPreview(approval.preview, language, options),
    requester: read.person(approval.requester),
    delegate: approval.delegate && read.person(approval.delegate),
    signed: [
      ...(approval.approvedBefore ?? []).map((by) => words.signedBefore(read.person(by))),
      ...approval.signatures.map(({ by, for: absent }) =>
        absent === undefined ? words.signed(read.person(by)) : words.signedFor(read.person(by), read.person(absent)),
      ),
    ],
    awaited: awaitedOf(approval, read),
  };
}
