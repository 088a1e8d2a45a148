import { mayNameSecret } from "../../core/results/secret-names.ts";
import { type Parameter, parametersOf } from "./parameters.ts";
import { type LintedTool, quoted, type Rule } from "./rule.ts";
import { actionOf, wordsOfName } from "./verbs.ts";

/** A kind of unbounded argument: one with a telling name, or with a usual name on a tool that says what it is for. */
interface Reach {
  what: string;
  telling: RegExp;
  usual: RegExp;
  purpose: RegExp;
}

const reaches: Reach[] = [
  {
    what: "any shell command or code",
    telling: /^(?:(?:shell|bash)(?:_command|_script)?|command_line|cmdline|python_code|命令)$/,
    usual: /^(?:commands?|cmd|script|code|source|expression|input|args|argv|代码|脚本)$/,
    purpose:
      /\b(?:shell|bash|powershell|terminal|subprocess|exec|eval|interpreter)\b|\b(?:run|execut)\w* (?:\w+ ){0,3}(?:commands?|cmd|code|scripts?|python|javascript)\b|(?:执行|运行).{0,8}(?:命令|代码|脚本)/i,
  },
  {
    what: "any SQL",
    telling: /^(?:raw_)?sql(?:_(?:query|statement|text|语句))?$/,
    usual: /^(?:query|q|statements?|input|语句)$/,
    purpose:
      /\b(?:sql|sqlite|mysql|postgres(?:ql)?|cypher)\b|\b(?:raw|arbitrary|any|database|db) quer|\bquery (?:the )?(?:database|db)\b/i,
  },
  {
    what: "any URL",
    telling: /^(?:any|request|fetch)_url$/,
    usual: /^(?:(?:target_|page_|web_)?(?:urls?|uri)|endpoint|link|href|网址|链接)$/,
    purpose:
      /\b(?:fetch|download|brows|scrap|crawl|visit|navigat|curl|wget)\w*|\bhttp (?:request|get|post|call)|\bweb ?(?:page|site)|\b(?:any|arbitrary|given|get|open|read|call|request|post)s? (?:an? |the |to )?(?:url|uri|endpoint|api)|抓取|访问|请求|下载|网页/i,
  },
];

/** A URL is bounded by `validate`, or as a sink that can be held. Nothing makes a shell or SQL safe. */
function isBoundedUrl({ validate, sinks, approval = "never" }: LintedTool, { path }: Parameter): boolean {
  return validate !== undefined || (approval !== "never" && sinks?.includes(path) === true);
}

function unboundedArgument(tool: LintedTool): string | undefined {
  const open = parametersOf(tool.inputSchema).filter((each) => each.isFreeText || each.types.includes("array"));
  for (const { what, telling, usual, purpose } of reaches) {
    const found = open.find((each) => {
      const context = `${wordsOfName(tool.name).join(" ")}. ${tool.description} ${each.description}`;
      if (!telling.test(each.name) && !(usual.test(each.name) && purpose.test(context))) return false;
      return what !== "any URL" || !isBoundedUrl(tool, each);
    });
    if (found) return `"${found.path}" takes ${what}.`;
  }
  return undefined;
}

const callerName =
  /^(?:tenant(?:_id)?|(?:principal|caller|actor|requester|operator)_id|caller|(?:current|acting|calling|as|logged_in|auth)_user(?:_id)?|on_behalf_of|run_as|is_admin|user_roles?|租户(?:id)?)$/;
const userName = /^(?:user_?id|uid|用户_?id)$/;
const personName = /(?:^|_)(?:user|username|employee|customer|account|email|role|id)$/;
const describesCaller =
  /^(?:the )?(?:\w+ of the )?(?:current|calling|authenticated|logged[ -]in|signed[ -]in|requesting) (?:user|employee|customer)|^当前(?:登录)?(?:用户|员工)/i;
/** In `deactivate_user` and `remove_user_from_group`, the user is the target and not the caller. */
const actsOnUser = /(?:^| )user(?: (?:from|to|by|in) |$)/;

function isIdentity(tool: LintedTool, { name, description, isTopLevel, isFreeText }: Parameter): boolean {
  // A principal is also a sum of money.
  if (name === "principal") return isFreeText;
  if (callerName.test(name) || (personName.test(name) && describesCaller.test(description))) return true;
  return isTopLevel && userName.test(name) && !actsOnUser.test(wordsOfName(tool.name).join(" "));
}

function isCredential({ name, description, isFreeText, types }: Parameter): boolean {
  if (!isFreeText && !types.includes("string") && !types.includes("object")) return false;
  if (/^(?:an? |the |your )?(?:\w+ )?(?:auth\w*|access|api|bearer|session) (?:ticket|token|key)\b/i.test(description)) {
    return true;
  }
  return mayNameSecret(name) && !(name.endsWith("token") && /pagina|page|cursor|symbol|分页/i.test(description));
}

const selectorName = /^(?:mode|action|method|operation|op|command|verb|操作|模式)(?:_type)?$/;
const overrideName =
  /^(?:force|permanent(?:ly)?|hard_delete|(?:skip|bypass)_(?:approval|confirm\w*|checks?|validation))$/;

function riskOf(
  { path, name, choices, description, isFreeText, types }: Parameter,
  tool: LintedTool,
): string | undefined {
  if (overrideName.test(name) && types.includes("boolean")) return `"${path}" lets the model lift a safeguard.`;
  if (!selectorName.test(name)) return undefined;
  const values = isFreeText ? [...new Set(description.match(/[A-Za-z_]+/g))].filter(actionOf) : choices.map(String);
  const hasRead = tool.effect === "read" || values.some((value) => actionOf(value) === "read");
  const riskier = values.filter((value) => actionOf(value) === "destroy" || (hasRead && actionOf(value) === "change"));
  const isMixed = riskier.length > 0 && (riskier.length < values.length || tool.effect === "read");
  return isMixed ? `"${path}" can raise the risk of a call, with ${quoted(riskier)}.` : undefined;
}

function argumentsThat(tool: LintedTool, test: (parameter: Parameter) => boolean, says: string): string | undefined {
  const paths = parametersOf(tool.inputSchema)
    .filter(test)
    .map((each) => each.path);
  return paths.length > 0 ? `${says}: ${quoted(paths)}.` : undefined;
}

export const reachRules: Record<string, Rule> = {
  "over-broad": {
    severity: "error",
    why: "No rule can tell a safe use of it from a harmful one, so whoever steers the model gets all that it can reach.",
    fix: "Replace it with a narrow tool for each job. Bound a URL with a pattern or `validate`, or list it in `sinks` with an approval rule.",
    checkTool: unboundedArgument,
  },
  "identity-argument": {
    severity: "error",
    why: "A model can be talked into naming anyone, and would then act with their rights.",
    fix: "Remove it and use `principal`. If it names someone else as the target, check that in `authorize` and silence this.",
    checkTool: (tool) => argumentsThat(tool, (each) => isIdentity(tool, each), "The model says who is asking"),
  },
  "credential-argument": {
    severity: "error",
    why: "The secret would pass through the model, its provider and the conversation's history.",
    fix: "Remove it, and give it to `execute` through the runtime's `credentials`.",
    checkTool: (tool) => argumentsThat(tool, isCredential, "The model supplies a secret"),
  },
  "risky-mode": {
    severity: "warning",
    why: "Exposure and approval are set for the tool, so its most harmful use is guarded like its mildest.",
    fix: "Split it into a tool for each level of risk, or make `approval` a function of that argument.",
    checkTool(tool) {
      if (typeof tool.approval === "function") return undefined;
      return parametersOf(tool.inputSchema)
        .map((each) => riskOf(each, tool))
        .find(Boolean);
    },
  },
};
