import { parametersOf } from "./parameters.ts";
import { type LintedTool, quoted, type Rule } from "./rule.ts";
import { actionOf, hasVerb, wordsOfName } from "./verbs.ts";

const fewestWords = 5;
/** A Chinese word has about 1.6 characters. */
const wordsPerCharacter = 0.625;
const unspaced = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]/gu;

const saysLimits =
  /\b(?:only|at (?:most|least)|up to|max\w*|min(?:imum)?|limit\w*|(?:can|do|does|will) ?not|\w+n['’]t|never|no more|not for|pagina\w+|per page|within|except|instead|permanent\w*|irreversibl\w+)\b|仅|只|最多|至少|上限|限|不[能可会得支超适]|无法|分页|以内/i;
const saysPreconditions =
  /\b(?:must|requir\w+|needs?|before|after|first|when(?:ever)?|if|unless|once|already|existing|pending|use (?:this|it))\b|必须|需|须|先|之[前后]|前提|如果|若|当|已|用于|适用/i;
const saysResult =
  /\b(?:returns?|returned|returning|gives?|results?|responds?|response|outputs?|yields?|provides?|includ\w+|contain\w+|with (?:its|their|the))\b|返回|给出|输出|得到|结果|包[括含]/i;

function wordCount(text: string): number {
  const characters = text.match(unspaced)?.length ?? 0;
  return characters * wordsPerCharacter + (text.replace(unspaced, " ").match(/[\p{L}\p{N}][^\s]*/gu)?.length ?? 0);
}

function isThin({ name, description }: LintedTool): boolean {
  const said = new Set([...wordsOfName(name), "a", "an", "the", "of", "to", "for", "this", "tool"]);
  const addsNothing = wordsOfName(description).every((word) => said.has(word) || said.has(word.replace(/s$/, "")));
  return addsNothing || wordCount(description) < fewestWords;
}

/** Naming what a read fetches says what it returns, and a parameter for paging says that it is bounded. */
function isSilent(tool: LintedTool): boolean {
  const { name, description, effect, inputSchema } = tool;
  if ([saysLimits, saysPreconditions, saysResult].some((topic) => topic.test(description))) return false;
  const isRead = effect ? effect === "read" : actionOf(name) === "read";
  const isBounded = parametersOf(inputSchema).some((each) => /^(?:limit|per_page|page_size|max_\w+)$/.test(each.name));
  return !(isRead && (isBounded || tool.outputSchema));
}

export const wordingRules: Record<string, Rule> = {
  "name-not-verb": {
    severity: "warning",
    why: "A model picks a tool by its name first, and a noun does not say whether the tool reads or changes anything.",
    fix: "Name it with a verb and an object, such as get_order_status.",
    checkTool: ({ name }) => (hasVerb(name) ? undefined : "The name has no verb."),
  },
  "description-thin": {
    severity: "warning",
    why: "The description is all that a model knows of when to call the tool.",
    fix: "Say what it does, when to use it, what it will not do and what it returns.",
    checkTool(tool) {
      if (tool.description.trim() === "") return "It has no description.";
      return isThin(tool)
        ? `The description says little more than the name: ${quoted([tool.description])}.`
        : undefined;
    },
  },
  "description-incomplete": {
    severity: "warning",
    why: "A model that is not told a tool's limits finds them by making calls that fail.",
    fix: "Add a sentence on what must be true first, what is out of bounds, and what comes back.",
    checkTool: (tool) =>
      !isThin(tool) && isSilent(tool)
        ? "The description is silent on limits, preconditions and what is returned."
        : undefined,
  },
  "parameter-undescribed": {
    severity: "warning",
    why: "A model guesses the unit, format and source of a value that is not explained.",
    fix: "Describe each one, with its unit or an example. In Zod, use .describe().",
    checkTool({ inputSchema }) {
      const bare = parametersOf(inputSchema).filter((each) => each.isTopLevel && each.description === "");
      return bare.length > 0 ? `No description for ${quoted(bare.map((each) => each.path))}.` : undefined;
    },
  },
};
