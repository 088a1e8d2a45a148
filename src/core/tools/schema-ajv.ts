import { createContext, Script } from "node:vm";
import type { Ajv, ErrorObject, Options } from "ajv";
import type { Issue } from "../model/errors.ts";
import { isRecord, type JsonSchema } from "../model/json.ts";
import { mostIssues, requiredIssue, undeclaredIssue } from "./schema-issues.ts";
import { nativePattern, type Survey } from "./schema-survey.ts";
import { declaredNames, describeType, listOf, propertiesOf } from "./schema-walk.ts";

export type Check = (value: unknown) => Issue[];
type Matcher = { test(text: string): boolean; toString(): string };

const checkLimitMs = 1000;
const largeValueChars = 2048;
const instances = new Map<Survey["dialect"], Promise<Ajv>>();
/** The patterns of the schema that is being compiled. */
let matchers = new Map<string, Matcher>();

export async function compileCheck(schema: JsonSchema, survey: Survey): Promise<Check> {
  if (!instances.has(survey.dialect)) instances.set(survey.dialect, createAjv(survey.dialect));
  const ajv = await (instances.get(survey.dialect) as Promise<Ajv>);
  matchers = await compilePatterns(survey.patterns);
  const backtracks = [...matchers.values()].some((matcher) => matcher instanceof RegExp);
  const { $schema: _dialect, ...rules } = schema;
  const validate = ajv.compile(rules);
  ajv.removeSchema(rules);
  return (value) => {
    const mayStall = backtracks || (survey.costly && JSON.stringify(value).length > largeValueChars);
    const valid = mayStall ? withinTimeLimit(() => validate(value)) : validate(value);
    if (valid === undefined) return [{ path: "", message: "Took too long to check. Send shorter or fewer values." }];
    return valid ? [] : (validate.errors ?? []).slice(0, mostIssues).map(issueOf);
  };
}

async function createAjv(dialect: Survey["dialect"]): Promise<Ajv> {
  const options: Options = {
    strict: false,
    logger: false,
    meta: false,
    validateSchema: false,
    allErrors: true,
    verbose: true,
    ownProperties: true,
    multipleOfPrecision: 6,
    code: {
      optimize: false,
      regExp: Object.assign((pattern: string) => matchers.get(pattern) ?? nativePattern(pattern), { code: "" }),
    },
  };
  const ajv =
    dialect === "draft-07"
      ? new (await import("ajv")).Ajv(options)
      : dialect === "2019-09"
        ? new (await import("ajv/dist/2019.js")).Ajv2019(options)
        : new (await import("ajv/dist/2020.js")).Ajv2020(options);
  const { fullFormats } = await import("ajv-formats/dist/formats.js");
  for (const [name, format] of Object.entries(fullFormats)) ajv.addFormat(name, format);
  return ajv.removeKeyword("id");
}

/** RE2 takes linear time. It has no lookaround or backreferences, so those patterns run natively, under a time limit. */
async function compilePatterns(patterns: readonly string[]): Promise<Map<string, Matcher>> {
  const compiled = new Map<string, Matcher>();
  if (patterns.length === 0) return compiled;
  const { RE2JS } = await import("re2js");
  for (const pattern of patterns) {
    try {
      const linear = RE2JS.compile(RE2JS.translateRegExp(pattern));
      compiled.set(pattern, { test: (text) => linear.test(text), toString: () => pattern });
    } catch {
      compiled.set(pattern, nativePattern(pattern));
    }
  }
  return compiled;
}

const timedContext = createContext({});
const timedScript = new Script("work()");

/** Only a script's time limit can interrupt a running regular expression. */
function withinTimeLimit(work: () => boolean): boolean | undefined {
  timedContext.work = work;
  try {
    return timedScript.runInContext(timedContext, { timeout: checkLimitMs });
  } catch {
    return undefined;
  } finally {
    timedContext.work = undefined;
  }
}

function issueOf(error: ErrorObject): Issue {
  const steps = error.instancePath.split("/").slice(1);
  const path = steps.map((step) => step.replaceAll("~1", "/").replaceAll("~0", "~"));
  const parent: JsonSchema = isRecord(error.parentSchema) ? error.parentSchema : {};
  const { missingProperty, additionalProperty, unevaluatedProperty, allowedValues, allowedValue, type } = error.params;
  const issue = (message: string): Issue => ({ path: path.join("."), message });
  switch (error.keyword) {
    case "required":
      return requiredIssue([...path, missingProperty], propertiesOf(parent)[missingProperty]);
    case "additionalProperties":
    case "unevaluatedProperties":
      return undeclaredIssue(path, additionalProperty ?? unevaluatedProperty, declaredNames([parent]));
    case "type":
      return issue(`Expected ${[type].flat().join(" or ")}, but got ${describeType(error.data)}.`);
    case "enum":
      return issue(`Expected one of ${JSON.stringify(listOf(allowedValues).slice(0, 30)).slice(1, -1)}.`);
    case "const":
      return issue(`Expected ${JSON.stringify(allowedValue)}.`);
    default:
      return issue(`${(error.message ?? "Is not valid").replace(/^must/, "Must").replace("NOT", "not")}.`);
  }
}
