import type { Alteration } from "../model/alteration.ts";
import type { Json } from "../model/json.ts";
import { isJsonText, scalarsIn } from "./json-text.ts";
import { pathBelow } from "./paths.ts";
import { replaceSpans } from "./spans.ts";

/** An element that is closed, or one that needs no closing. `a < b` and `List<String>` are neither. */
const markup = /<!doctype\s+html|<\/[a-z][a-z\d]{0,15}>|<(?:html|body|br|hr|img|p)(?:\s[^<>]{0,2000})?\/?>/i;
/** Deeper markup would overflow the library's stack. It writes an ellipsis in its place. */
const deepestElement = 500;

/** A copy in which each string of HTML has become its text and links. */
export async function flattenHtml(value: Json, altered: Alteration[]): Promise<Json> {
  const { compile } = await import("html-to-text");
  const toText = compile({
    wordwrap: false,
    limits: { maxDepth: deepestElement, maxInputLength: Number.POSITIVE_INFINITY },
    selectors: [
      { selector: "a", options: { hideLinkHrefIfSameAsText: true, linkBrackets: ["(", ")"], noAnchorUrl: true } },
      { selector: 'img[src^="data:"]', format: "skip" },
      { selector: "table", format: "dataTable", options: { uppercaseHeaderCells: false, maxColumnWidth: 10_000 } },
      ...["h1", "h2", "h3", "h4", "h5", "h6"].map((selector) => ({ selector, options: { uppercase: false } })),
      ...["template", "svg", "noscript", "iframe"].map((selector) => ({ selector, format: "skip" })),
    ],
  });
  const flatten = (each: Json, path: string): Json => {
    if (Array.isArray(each)) return each.map((item, index) => flatten(item, pathBelow(path, index)));
    if (typeof each === "object" && each !== null) {
      return Object.fromEntries(
        Object.entries(each).map(([key, field]) => [key, flatten(field, pathBelow(path, key))]),
      );
    }
    if (typeof each !== "string" || !markup.test(each)) return each;
    altered.push({ path, kind: "html" });
    if (!isJsonText(each)) return toText(each).toWellFormed();
    // Flattened as a whole, JSON text would no longer be JSON.
    const pages = [...scalarsIn(each)].filter((scalar) => !scalar.isKey && markup.test(String(scalar.value)));
    return replaceSpans(each, pages, (page) => JSON.stringify(toText(JSON.parse(page))));
  };
  return flatten(value, "");
}
