import { refusals } from "./en-refusals.ts";
import type { Localized, Translations } from "./language.ts";
import type { Reader, SourceName, Told } from "./reader.ts";

type Sighted = { value: string; path: string; source: SourceName };
export type Spent = { name: string; title?: Localized; amount: string; used: string; limit: string; left: string };

function sourceOf({ kind, name = "", field }: SourceName, read: Reader): string {
  if (kind === "prompt") return "the user's own message";
  if (kind === "host") return "the host's known destinations";
  if (kind === "document") return `the document “${name}”`;
  // A title, unlike a name, would run into the sentence.
  const tool = read.tool(name) === name ? name : `“${read.tool(name)}”`;
  if (kind === "error") return `an error that ${tool} returned`;
  return `${field ? `the ${field} field of ` : ""}what ${tool} returned`;
}

/** An approver may read this long after, when other calls have used more. */
function spending({ amount, used, limit, left }: Spent): string {
  return `${used} of ${limit} was used and ${left} was left. It needs ${amount}.`;
}

function repeated(what: string, tools: string[] = []): string {
  const after = tools.length > 0 ? ` After it came ${tools.map((tool) => `"${tool}"`).join(", ")}.` : "";
  return `An identical call ${what}${after} Approve only if it is meant to happen again.`;
}

/** Each sentence that the runtime says to people, by its code. A stored call keeps the code, so never reuse one. */
const phrases = {
  ...refusals,
  /** A tool's or a policy's own words. */
  own_words: (words: Translations, read: Reader) => read.text(words),

  // Why a call is held
  policy_holds: "The host's policy holds this call.",
  influenced: "Not every value in this call comes from the user or a trusted source.",
  edited_by: ({ editor }: { editor: string }, read: Reader) => `Edited by ${read.person(editor)}.`,
  undoes_call: "This takes back an earlier call.",
  earlier_unknown: ({ tool }: { tool: string }, read: Reader) =>
    `An earlier "${read.tool(tool)}" call may or may not have taken effect. This one could repeat it.`,
  earlier_landed: ({ tool }: { tool: string }, read: Reader) =>
    `An earlier "${read.tool(tool)}" call lost its reply, and has turned out to have taken effect. This one could repeat it.`,
  recent_success: ({ at }: { at: string }, read: Reader) => `An identical call succeeded at ${read.time(at)}.`,
  repeats_success: ({ at, tools }: { at: string; tools: string[] }, read: Reader) =>
    repeated(`already ran once, at ${read.time(at)}.`, tools.map(read.tool)),
  repeats_open: repeated("is in the same response, and has not ended."),
  repeats_errored: ({ at, answer }: { at: string; answer: string }, read: Reader) =>
    repeated(`may have partly acted at ${read.time(at)}. The target answered: ${JSON.stringify(answer)}.`),
  within_budget: (spent: Spent, read: Reader) =>
    `Budget "${read.text(spent.title ?? spent.name)}": when this call was held, ${spending(spent)}`,
  over_budget: (spent: Spent, read: Reader) =>
    `When this call was held, it went over the budget "${read.text(spent.title ?? spent.name)}": ${spending(spent)}`,

  // Where a value came from
  value_from: ({ value, path, source }: Sighted, read: Reader) =>
    `“${value}” in ${read.field(path)} comes from ${sourceOf(source, read)}.`,
  value_not_named: ({ value, path, source }: Sighted, read: Reader) =>
    `“${value}” in ${read.field(path)} comes from ${sourceOf(source, read)}. This cannot be undone, and the user did not name it.`,
  value_only_in: ({ value, path, source }: Sighted, read: Reader) =>
    `“${value}” in ${read.field(path)} appears only in ${sourceOf(source, read)}.`,
  value_in_part: ({ value, path, source }: Sighted, read: Reader) =>
    `“${value}” in ${read.field(path)} appears in ${sourceOf(source, read)}. The user or a trusted source wrote something like it, but not this exact value.`,
  value_copied: ({ value, path, source }: Sighted, read: Reader) =>
    `“${value}” in ${read.field(path)} repeats text that appears only in ${sourceOf(source, read)}.`,
  value_unknown: ({ value, path }: Omit<Sighted, "source">, read: Reader) =>
    `“${value}” in ${read.field(path)} was not given by the user or by a trusted source.`,
  value_edited: ({ editor }: { editor: string }, read: Reader) =>
    `${read.person(editor)} entered this value in an edit.`,
  value_remembered: ({ origin }: { origin: Told }, read: Reader) =>
    `${read.tell(origin)} The requester approved it before, and asked not to be asked again.`,
  too_long_to_trace: "This conversation is too long for the origin of its values to be traced.",
  no_named_target: "This cannot be undone, and it has no target that the user named.",
};

/** The words around a tool's own in an approval. */
const approval = {
  arguments: "What will run",
  details: "Target and scope",
  summary: "What this does",
  signatures: "Signatures",
  irreversible: "This cannot be undone.",
  suspicious: "The requester did not supply this",
  notes: {
    policy: "Held by policy",
    influenced: "Third-party text may have shaped this call",
    repeat: "This may be a repeat",
    recent_success: "An identical call has already run",
    budget: "Budget",
    unknown_call: "An earlier call's outcome is unknown",
    edit: "A person edited this call",
    undo: "This undoes an earlier call",
  },
  origins: {
    user: "From the requester",
    trusted: "From a trusted field",
    untrusted: "From third-party text",
    unknown: "Origin unknown",
  },
  values: { none: "None", empty: "Empty", yes: "Yes", no: "No" },
  separator: ": ",
  signed: (name: string) => `${name} signed`,
  signedFor: (name: string, absent: string) => `${name} signed for ${absent}`,
  signedBefore: (name: string) => `${name} approved it before it was held again`,
  requester: (name: string) => `Needs ${name} to confirm`,
  awaits: (who: string) => `Needs ${who}`,
  later: (who: string) => `Then ${who}`,
  holders: (role: string, count: number) => `${count === 1 ? "one person" : `${count} people`} with the ${role} role`,
  someOf: (people: string, count: number) => `${count} of ${people}`,
  escalated: (who: string, others: string) => `${who}, or ${others}`,
  step: (step: number, steps: number, text: string) => `Step ${step} of ${steps}: ${text}`,
};

/** For common fields that their tool has not labelled, by the name in lower-case words. English needs none. */
const fieldNames: Readonly<Record<string, string>> = {};

export const english = { phrases, approval, fieldNames };

/** What each language must have. */
export type Catalogue = typeof english;
