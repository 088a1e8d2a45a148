const documentStart =
  /^\s*(?:<\?xml[^>]{0,200}>\s*|<!--[^>]{0,2000}>\s*){0,4}<(?:!doctype\s+html|html|head|body)[\s>]/i;
const fragmentStart = /^\s*<(?:div|p|table|ul|ol|h[1-6]|section|article|main|span|script|style)[\s>]/i;
const unread = new Set(["script", "style", "template", "svg", "noscript", "iframe"]);
const breaksLine =
  /^(?:p|div|br|hr|li|tr|h[1-6]|title|table|[uod]l|d[td]|pre|section|article|header|footer|blockquote)$/;
const namedEntities = new Map(
  Object.entries({
    amp: "&",
    lt: "<",
    gt: ">",
    quot: '"',
    apos: "'",
    nbsp: " ",
    yen: "¥",
    euro: "€",
    pound: "£",
    copy: "©",
    ndash: "–",
    mdash: "—",
    hellip: "…",
    lsquo: "‘",
    rsquo: "’",
    ldquo: "“",
    rdquo: "”",
    middot: "·",
    times: "×",
  }),
);

export function isHtmlDocument(text: string): boolean {
  return documentStart.test(text);
}

export function isHtmlFragment(text: string): boolean {
  return fragmentStart.test(text) && text.trimEnd().endsWith(">");
}

/** The text and link targets of a page, without scripts, styles or comments. One pass, whatever the markup. */
export function htmlToText(html: string): string {
  const opening = /<(?:!--|[!?]|(\/?)([a-z][a-z\d-]*))/gi;
  const pieces: string[] = [];
  let at = 0;
  let link: string | undefined;
  for (let tag = opening.exec(html); tag; tag = opening.exec(html)) {
    pieces.push(html.slice(at, tag.index).replace(/\s+/g, " "));
    const name = tag[2]?.toLowerCase() ?? "";
    const closes = tag[1] === "/";
    at = after(html, tag[0] === "<!--" ? /-->/g : />/g, opening.lastIndex);
    if (unread.has(name) && !closes && html[at - 2] !== "/") {
      at = after(html, />/g, after(html, new RegExp(`</${name}`, "gi"), at));
    } else if (name === "a") {
      if (closes && link) pieces.push(` (${link})`);
      link = /\shref=["']?((?:https?:|mailto:)[^\s"'>]+)/i.exec(html.slice(tag.index, at))?.[1];
    } else if (breaksLine.test(name)) pieces.push("\n");
    else if (closes && (name === "td" || name === "th")) pieces.push(" | ");
    opening.lastIndex = at;
  }
  pieces.push(html.slice(at).replace(/\s+/g, " "));
  const lines = pieces.join("").split("\n");
  const text = lines.map((line) => line.replace(/ {2,}/g, " ").trim().replace(/ \|$/, "")).filter(Boolean);
  return text
    .join("\n")
    .replace(/&(#\d{1,7}|#x[\da-f]{1,6}|[a-z]{2,6});/gi, decodeEntity)
    .toWellFormed();
}

function after(html: string, marker: RegExp, from: number): number {
  marker.lastIndex = from;
  return marker.test(html) ? marker.lastIndex : html.length;
}

function decodeEntity(written: string, name: string): string {
  if (!name.startsWith("#")) return namedEntities.get(name) ?? written;
  const codePoint = Number(`0${name.slice(1)}`);
  return codePoint > 0 && codePoint <= 0x10ffff ? String.fromCodePoint(codePoint) : "\ufffd";
}
