import {
  getNodePath,
  getNodeValue,
  type JSONPath,
  type Node,
  type ParseError,
  parseTree,
  printParseErrorCode,
} from "jsonc-parser";
import { z } from "zod";

const texts = z.record(z.string(), z.union([z.string(), z.number(), z.boolean(), z.null()], "Expected text"));

const entrySchema = z.looseObject({
  type: z.string().optional(),
  command: z.string().min(1).optional(),
  args: z.array(z.string()).optional(),
  env: texts.optional(),
  url: z.string().min(1).optional(),
  headers: texts.optional(),
});

export type Entry = z.output<typeof entrySchema>;

/** One MCP server in a client's settings. */
export interface Server {
  name: string;
  path: JSONPath;
  entry: Entry;
}

/** Where clients keep their servers. "*" is any key. */
const sections = [
  ["mcpServers"], // Claude Desktop, Claude Code and Cursor
  ["projects", "*", "mcpServers"], // Claude Code's ~/.claude.json
  ["servers"], // VS Code's mcp.json
  ["mcp", "servers"], // VS Code's settings.json, in either spelling
  ["mcp.servers"],
  ["settings", "mcp", "servers"], // VS Code's workspace file
];

/** The servers in a settings file, which may have comments and trailing commas. A mistake is named by its line. */
export function serversIn(text: string, file: string): Server[] {
  const mistake = (offset: number, problem: string): Error =>
    new Error(`${file}:${text.slice(0, offset).split(/\r\n?|\n/).length}: ${problem}`);

  function members(node: Node, wanted = "*"): [string, Node][] {
    const all = (node.type === "object" ? (node.children ?? []) : []).map((each) => each.children as [Node, Node]);
    const found = new Map<string, Node>();
    for (const [key, value] of all.filter(([{ value }]) => wanted === "*" || value === wanted)) {
      // The client would read the last of the two, and an edit would change the first.
      if (found.has(key.value)) throw mistake(key.offset, `"${key.value}" is given twice. Remove or rename one.`);
      found.set(key.value, value);
    }
    return [...found];
  }

  function serverAt(name: string, node: Node): Server {
    const fields = new Map(members(node));
    const { data, error } = entrySchema.safeParse(getNodeValue(node));
    if (data) return { name, path: getNodePath(node), entry: data };
    const [{ path, message }] = error.issues as [z.core.$ZodIssue];
    const advice = path[0] === "args" ? ' Give each argument in quotes, in a list: ["--port", "80"].' : "";
    throw mistake((fields.get(path[0] as string) ?? node).offset, `${[name, ...path].join(".")}: ${message}.${advice}`);
  }

  const errors: ParseError[] = [];
  const root = parseTree(text, errors, { allowTrailingComma: true, allowEmptyContent: true });
  const [first] = errors;
  if (first) {
    const problem = printParseErrorCode(first.error)
      .replace(/\B[A-Z]/g, " $&")
      .toLowerCase();
    const advice = problem.includes("escape")
      ? "Write a backslash as \\\\."
      : "Look for a missing comma, bracket or straight quote.";
    throw mistake(first.offset, `This is not valid JSON: ${problem}. ${advice}`);
  }
  const found = sections.flatMap((path) =>
    path.reduce(
      (nodes, key) => nodes.flatMap((node) => members(node, key).map(([, value]) => value)),
      root ? [root] : [],
    ),
  );
  if (found.length === 0) throw new Error(`${file} has no "mcpServers" or "servers". Is it the client's MCP settings?`);
  const list = found.find(({ type }) => type !== "object");
  if (list) throw mistake(list.offset, 'The servers must be an object, by name: { "notes": { "command": … } }.');
  return found.flatMap((section) => members(section).map(([name, node]) => serverAt(name, node)));
}
