/** What a person most likely did to a line that is not valid YAML, to follow the parser's message. It may be empty. */
export function yamlHint(line: string): string {
  if (/^[\s-]*[\w-]*(：|:?[\u00a0\u3000])/.test(line)) return " The line has a full-width colon or an unusual space.";
  if (line.startsWith("```")) return " Remove the Markdown fence.";
  return /: .*: /.test(line) ? ' Quote text that holds ": ".' : "";
}
