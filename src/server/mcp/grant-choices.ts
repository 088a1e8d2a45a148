import { posix, win32 } from "node:path";
import { isUnder } from "../../core/dry-run.ts";
import type { GrantOffer, Remember } from "../../core/model/grant.ts";
import { isRecord, type JsonObject } from "../../core/model/json.ts";
import type { Preview } from "../../core/model/outcome.ts";

const forMs = 60 * 60 * 1000;
const forAnHour = "Don't ask again for an hour";
/** A longer choice would be cut off in a menu, and hide part of what it grants. */
const longestChoice = 240;

const pathWord = /\b(paths?|files?|filenames?|filepaths?|dir|directory|folder|source|destination|cwd)$/;
const folderWord = /\b(dir|directory|folder|repo|cwd)\b/;
const recipientWord = /^(to|cc|bcc)\b|\b(recipients?|emails?|phone|channel|payee|chat|receiver|receive)\b/;

function wordsOf(field: string): string {
  return field
    .replace(/([a-z])([A-Z])/g, "$1 $2")
    .replace(/[_-]/g, " ")
    .toLowerCase();
}

type Choice = [label: string, remember: Remember];

/** A recipient field that this call leaves out is bound too, or a later call could add a hidden copy. */
function sameRecipient(fields: readonly string[], args: JsonObject, sinks: readonly string[]): Choice[] {
  const same = fields.filter(
    (field) => recipientWord.test(wordsOf(field)) || sinks.some((sink) => sink.split(".")[0] === field),
  );
  const given = same
    .filter((field) => args[field] !== undefined)
    .map((field) => `${field} is ${JSON.stringify(args[field])}`);
  return given.length > 0 ? [[`${forAnHour} when ${given.join(" and ")}`, { forMs, same }]] : [];
}

/** The folders that the call's paths are in, and the folder that the server was started in if it holds them all. */
function underFolder(args: JsonObject, workingFolder: unknown): Choice[] {
  const paths = Object.entries(args).flatMap(([field, value]): [string, string][] =>
    typeof value === "string" && pathWord.test(wordsOf(field)) && win32.isAbsolute(value) ? [[field, value]] : [],
  );
  const nearest = (field: string, path: string): string =>
    folderWord.test(wordsOf(field)) ? path : (posix.isAbsolute(path) ? posix : win32).dirname(path);
  const folderOf = [nearest, ...(typeof workingFolder === "string" ? [(): string => workingFolder] : [])];
  return folderOf.flatMap((folder): Choice[] => {
    const under = paths.map(([field, path]) => [field, folder(field, path), path] as const);
    // A root folder would bound nothing.
    const bounds = under.every(([, each, path]) => isUnder(path, each) && win32.dirname(each) !== each);
    if (under.length === 0 || !bounds) return [];
    const terms = under.map(([field, each]) => `${field} is under ${JSON.stringify(each)}`);
    return [[`${forAnHour} when ${terms.join(" and ")}`, { forMs, under: Object.fromEntries(under) }]];
  });
}

/** The grants that a form offers with an approval, by their labels, the narrowest first. */
export function grantChoices(
  offer: GrantOffer | undefined,
  preview: Preview,
  sinks: readonly string[] = [],
): Map<string, Remember> {
  if (!offer) return new Map();
  const args = isRecord(preview.arguments) ? (preview.arguments as JsonObject) : {};
  const choices: Choice[] = offer.anyArguments
    ? [
        ...sameRecipient(offer.fields, args, sinks),
        ...underFolder(args, isRecord(preview.details) ? preview.details.folder : undefined),
        [`${forAnHour}, whatever the arguments`, { forMs }],
      ]
    : [[`${forAnHour} about ${offer.values.map(({ value }) => JSON.stringify(value)).join(", ")}`, { forMs }]];
  return new Map(choices.filter(([label]) => label.length <= longestChoice));
}
