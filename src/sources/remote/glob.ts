import { RE2JS } from "re2js";

/** Whether the whole name fits a pattern in which `*` stands for any text and `?` for one character. */
export function matchesGlob(glob: string, name: string): boolean {
  const pattern = glob.replace(/[*?]|[^*?]+/g, (part) =>
    part === "*" ? ".*" : part === "?" ? "." : RE2JS.quote(part),
  );
  return RE2JS.matches(pattern, name);
}
