import type { Alteration } from "../model/alteration.ts";
import { isRecord, type Json } from "../model/json.ts";
import { pathBelow } from "./paths.ts";
import { clip } from "./text.ts";

const longestPath = 200;

/** At most `most` marks that still cover every place: past it, `*` stands for any index, and then the paths get shorter. */
export function summarise(altered: readonly Alteration[], most = 100): Alteration[] {
  const rewritten = (rewrite: (path: string) => string): Alteration[] => [
    ...new Map(
      altered.map(({ path, kind }) => {
        const mark = { path: clip(rewrite(path), longestPath), kind };
        return [`${kind} ${mark.path}`, mark];
      }),
    ).values(),
  ];
  let marks = rewritten((path) => path);
  for (const depth of [Number.POSITIVE_INFINITY, 2, 1, 0]) {
    if (marks.length <= most) break;
    marks = rewritten((path) =>
      path
        .split(".")
        .slice(0, depth)
        .join(".")
        .replace(/(?<=^|\.)\d+(?=\.|$)/g, "*"),
    );
  }
  return marks;
}

/** Marks where the output schema dropped or changed something. A dropped field's name is not given away. */
export function markSchemaChanges(raw: unknown, kept: Json | undefined, altered: Alteration[], path = ""): void {
  if (typeof raw !== "object" || raw === null) {
    if (raw !== kept && /^(?:string|number|boolean)$/.test(typeof raw)) altered.push({ path, kind: "schema" });
  } else if (Array.isArray(raw) && Array.isArray(kept)) {
    if (raw.length !== kept.length) altered.push({ path, kind: "schema" });
    else
      for (const [index, item] of raw.entries()) markSchemaChanges(item, kept[index], altered, pathBelow(path, index));
  } else if (isRecord(kept) && !("toJSON" in raw)) {
    for (const [key, field] of Object.entries(raw)) {
      if (Object.hasOwn(kept, key)) markSchemaChanges(field, kept[key] as Json, altered, pathBelow(path, key));
      else if (field !== undefined) altered.push({ path, kind: "schema" });
    }
  }
}

const meanings: Record<Alteration["kind"], string> = {
  secret: "secrets are replaced by [redacted]",
  mask: "personal data is masked",
  html: "HTML is reduced to its text",
  schema: "only declared fields are kept",
  json: "values that JSON cannot hold are replaced or left out",
};

const mostToldBytes = 400;

/** As many marks as fit beside a result that fills a model's budget. */
export function briefly(altered: readonly Alteration[]): Alteration[] {
  const fitting = [10, 5].map((most) => summarise(altered, most));
  return fitting.find((marks) => Buffer.byteLength(JSON.stringify(marks)) <= mostToldBytes) ?? summarise(altered, 0);
}

/** What a model is told of an altered result. */
export function describeAlterations(altered: readonly Alteration[]): string {
  const kinds = [...new Set(altered.map(({ kind }) => kind))];
  // Told of an "altered" output, a small model reports that the amounts in it were changed.
  if (kinds.every((kind) => kind === "schema")) return "Only the tool's declared fields are shown.";
  const warning = kinds.some(isLossy) ? " Do not write it back as the original, or pass on a replaced value." : "";
  return `The output was altered: ${kinds.map((kind) => meanings[kind]).join("; ")}.${warning}`;
}

/** Whether the runtime keeps an original of a result with such a mark. */
export function isLossy(kind: Alteration["kind"]): boolean {
  return kind === "secret" || kind === "mask" || kind === "html";
}
