import { revealInvisibleText } from "../../../core/results/invisible.ts";

/** Text that is already HTML or XML. */
export class Markup {
  readonly text: string;

  constructor(text: string) {
    this.text = text;
  }
}

type Part = string | number | false | undefined | Markup | readonly Part[];

function render(part: Part): string {
  if (part === false || part === undefined) return "";
  if (part instanceof Markup) return part.text;
  if (typeof part === "object") return part.map(render).join("");
  // XML cannot hold control characters or these two at all, even as references.
  const visible = revealInvisibleText(String(part)).replace(/[\ufffe\uffff]/g, "\ufffd");
  return visible.replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}

/** A template in which every value is escaped, unless it is itself markup. */
export function markup(literals: TemplateStringsArray, ...parts: Part[]): Markup {
  return new Markup(String.raw({ raw: literals }, ...parts.map(render)));
}
