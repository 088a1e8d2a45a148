import { readFileSync } from "node:fs";
import { dirname, join } from "node:path";

const declared = /^(?:export )?(?:declare )?(?:abstract )?(?:type|interface|class|function|const) (\w+)/;
const forwarded = /^(import|export) (?:type )?(?:\{(.*?)\}|\*(?: as (\w+))?) from "(.+)";$/s;
const modules = new Map();

/** The top-level statements of a declaration file, which `tsc` always starts at the left margin. */
function moduleAt(path) {
  if (modules.has(path)) return modules.get(path);
  const module = { path, own: new Map(), imported: new Map(), exported: new Set(), stars: [] };
  const text = readFileSync(path, "utf8")
    .replace(/^\s*\/\*\*.*?\*\/\n/gms, "")
    .replace(/\/\*\*.*?\*\/\s*/gs, "");
  for (const statement of text.split(/\n(?=[a-z])/).map((each) => each.trim())) {
    const [, name] = declared.exec(statement) ?? [];
    const [, keyword, list, namespace, from] =
      forwarded.exec(statement) ?? /^(export) (?:type )?\{(.*?)\};$/s.exec(statement) ?? [];
    const source = from?.startsWith(".") ? join(dirname(path), from.replace(/\.[jt]sx?$/, ".d.ts")) : undefined;
    if (name) {
      module.own.set(name, [...(module.own.get(name) ?? []), statement.replace(/^(export )?(declare )?/, "")]);
      if (statement.startsWith("export")) module.exported.add(name);
    } else if (list === undefined && source) module.stars.push({ source, namespace });
    for (const [, original, alias = original] of list?.matchAll(/(?:type )?(\w+)(?: as (\w+))?/g) ?? []) {
      if (source) module.imported.set(alias, [source, original]);
      if (keyword === "export") module.exported.add(alias);
    }
  }
  modules.set(path, module);
  return module;
}

function find(module, name) {
  if (module.own.has(name)) return { module, name };
  const [source, original] = module.imported.get(name) ?? [];
  return source && find(moduleAt(source), original);
}

/** Each name that the file exports, with where it is declared. */
export function exportsOf(path, prefix = "") {
  const module = moduleAt(path);
  const named = [...module.exported].map((name) => [prefix + name, find(module, name)]);
  return [
    ...named,
    ...module.stars.flatMap(({ source, namespace }) => exportsOf(source, namespace ? `${namespace}.` : prefix)),
  ];
}

/** The text of these declarations, and of all that they mention. `seen` holds those that were given before. */
export function closureOf(declarations, seen) {
  const texts = [];
  const queue = declarations.filter(Boolean);
  for (const { module, name } of queue) {
    if (seen.has(`${module.path} ${name}`)) continue;
    seen.add(`${module.path} ${name}`);
    const text = module.own.get(name).join("\n");
    texts.push([name, text.replace(/import\("\.[^"]+"\)\./g, "")]);
    for (const [, from, word] of text.matchAll(/(?:import\("(\.[^"]+)"\)\.)?\b([A-Z]\w*|(?<=typeof )\w+)\b/g)) {
      const found = find(
        from ? moduleAt(join(dirname(module.path), from.replace(/\.[jt]sx?$/, ".d.ts"))) : module,
        word,
      );
      if (found) queue.push(found);
    }
  }
  return texts.sort(([left], [right]) => (left < right ? -1 : 1)).map(([, text]) => text);
}
