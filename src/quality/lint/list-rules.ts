import { forEachTerm } from "../../discovery/terms.ts";
import { parametersOf } from "./parameters.ts";
import type { LintedTool, Rule } from "./rule.ts";
import { wordsOfName } from "./verbs.ts";

const mostExposed = 15;
const synonyms = new Map(
  [
    "get fetch retrieve read lookup find search query show list",
    "delete remove",
    "create add new",
    "update edit modify change",
  ].flatMap((group) => group.split(" ").map((word) => [word, group] as const)),
);
const fillers = new Set(["info", "information", "detail", "details", "data", "by", "id", "the", "a", "tool"]);

/** What a name means, with synonyms and word order set aside. */
function meaningOf(name: string): string {
  const words = wordsOfName(name).filter((word) => !fillers.has(word) && !/^v?\d$/.test(word));
  return words
    .map((word) => synonyms.get(word) ?? word)
    .sort()
    .join("/");
}

function termsOf(text: string): Set<string> {
  const terms = new Set<string>();
  forEachTerm(text, (term, weight) => weight === 1 && terms.add(term));
  return terms;
}

function overlap(one: ReadonlySet<string>, other: ReadonlySet<string>): number {
  const shared = [...one].filter((term) => other.has(term)).length;
  return shared / Math.max(1, one.size + other.size - shared);
}

/** Tools that differ in one telling word, as `get_draft` and `delete_draft` do, share most of their text and are fine. */
function nearDuplicates(tools: readonly LintedTool[]): { tool: string; message: string }[] {
  const earlier = new Map<string, { name: string; terms: Set<string>; parameters: string }[]>();
  return tools.flatMap(({ name, description, inputSchema }) => {
    const terms = termsOf(description);
    const parameters = parametersOf(inputSchema)
      .map((each) => each.path)
      .sort()
      .join();
    const keys = [`name ${meaningOf(name)}`, `text ${[...terms].sort().join()}`];
    const [byName = [], byText = []] = keys.map((key) => earlier.get(key));
    const twin =
      byName.find(
        (other) => other.name === name || other.parameters === parameters || overlap(other.terms, terms) >= 0.7,
      ) ?? (terms.size > 1 ? byText[0] : undefined);
    for (const key of keys) earlier.set(key, [...(earlier.get(key) ?? []).slice(0, 50), { name, terms, parameters }]);
    if (!twin) return [];
    return {
      tool: name,
      message: twin.name === name ? "Two tools have this name." : `It is hard to tell from "${twin.name}".`,
    };
  });
}

/** The longest list that a principal with one role is offered in one context. */
function widestList(tools: readonly LintedTool[]): { offered: LintedTool[]; to: string } {
  let widest = { offered: [] as LintedTool[], to: "" };
  for (const role of [undefined, ...new Set(tools.flatMap((tool) => tool.roles ?? []))]) {
    for (const context of [undefined, ...new Set(tools.flatMap((tool) => tool.contexts ?? []))]) {
      const offered = tools.filter(
        ({ roles, contexts }) =>
          (roles?.includes(role as string) ?? true) && (contexts?.includes(context as string) ?? true),
      );
      const to = `${role ? ` to the role "${role}"` : ""}${context ? ` in the context "${context}"` : ""}`;
      if (offered.length > widest.offered.length) widest = { offered, to };
    }
  }
  return widest;
}

export const listRules: Record<string, Rule> = {
  "near-duplicate": {
    severity: "warning",
    why: "A model chooses between look-alike tools by chance, and they may be guarded differently.",
    fix: "Merge them, or say in each description when to use the other.",
    checkList: nearDuplicates,
  },
  "too-many-tools": {
    severity: "warning",
    why: "Each definition costs tokens on every request, and a model picks the wrong tool more often from a long list.",
    fix: "Narrow the list with `roles` and `contexts`, or pin the few that are always needed and leave the rest to discovery.",
    checkList(tools, { discoveryThreshold = Number.POSITIVE_INFINITY }) {
      const { offered, to } = widestList(tools);
      const count = offered.length > discoveryThreshold ? offered.filter((tool) => tool.pinned).length : offered.length;
      return count > mostExposed
        ? [{ message: `${count} tools are exposed at once${to}, where ${mostExposed} is plenty.` }]
        : [];
    },
  },
};
