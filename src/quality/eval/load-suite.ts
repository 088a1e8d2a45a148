import { dirname, parse, resolve } from "node:path";
import { isMap, isNode } from "yaml";
import { DefinitionError } from "../../core/model/errors.ts";
import { isRecord } from "../../core/model/json.ts";
import { loadModule } from "../../sources/module/index.ts";
import { readYaml } from "../../sources/yaml-file.ts";
import { loadSetup } from "../testing/load-setup.ts";
import { checkSuite } from "./check-suite.ts";
import type { Suite } from "./suite.ts";

const mostSuiteBytes = 16 * 1024 * 1024;

/** Reads a suite from YAML or JSON, or from a module's default export. */
export async function loadSuite(file: string): Promise<Suite> {
  if (/\.[cm]?[jt]s$/i.test(file)) {
    const exports = await loadModule(file);
    const suite = exports.default ?? exports.suite;
    if (!isRecord(suite)) throw new DefinitionError(`${file} must have defineSuite({ ... }) as its default export.`);
    return checkSuite(suite, () => file);
  }

  const { document, lineCounter } = await readYaml(file, mostSuiteBytes);
  const locate = (path: PropertyKey[]): string => {
    const parent = document.getIn(path.slice(0, -1), true);
    const key = isMap(parent) && parent.items.find((item) => String(item.key) === path.at(-1))?.key;
    const node = key || document.getIn(path, true);
    if (isNode(node) && node.range) return `${file}:${lineCounter.linePos(node.range[0]).line}`;
    return path.length > 0 ? locate(path.slice(0, -1)) : file;
  };

  const written: unknown = document.toJS({ maxAliasCount: 10_000 });
  if (!isRecord(written) || typeof written.setup !== "string") {
    throw new DefinitionError(`${locate(["setup"])}: a suite needs \`cases\`, and \`setup\`: the path of a module.`);
  }
  // Checked first, so that a faulty suite runs none of the application's code.
  const suite = checkSuite({ name: parse(file).name, ...written, setup: () => {} }, locate);
  return { ...suite, setup: await loadSetup(resolve(dirname(file), written.setup)) };
}
