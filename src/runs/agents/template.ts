/**
 * Messages as JSON text, with a number in the place of each value that is stored elsewhere: its index in the caller's
 * list. Filling it gives the very same text, which a provider's cache and signed reasoning both need.
 */
export type Template = (string | number)[];

/** A shorter value costs less than its place would. */
const shortestValue = 16;

/** How a value is written inside JSON text. A string may be part of a longer one. */
function spelling(value: unknown): string {
  const json = JSON.stringify(value) ?? "";
  return json.startsWith('"') ? json.slice(1, -1) : json;
}

/** `values` are looked for in order. One that the messages do not hold as it is stays in the text. */
export function templateOf(messages: readonly unknown[], values: readonly unknown[]): Template {
  const json = JSON.stringify(messages);
  const template: Template = [];
  let from = 0;
  for (const [index, value] of values.entries()) {
    const text = spelling(value);
    const at = text.length < shortestValue ? -1 : json.indexOf(text, from);
    if (at < 0) continue;
    template.push(json.slice(from, at), index);
    from = at + text.length;
  }
  template.push(json.slice(from));
  return template;
}

export function fillTemplate(template: Template, values: readonly unknown[]): unknown[] {
  return JSON.parse(template.map((piece) => (typeof piece === "string" ? piece : spelling(values[piece]))).join(""));
}
