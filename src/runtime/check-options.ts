import type { TurnOptions } from "../core/model/api.ts";
import { DefinitionError } from "../core/model/errors.ts";
import { isRecord } from "../core/model/json.ts";
import { defaultLimits } from "../core/model/limits.ts";
import { checkMasks } from "../core/results/redact.ts";
import { budgetFault } from "../core/rules/budgets/definition.ts";
import {
  callback,
  count,
  type FieldRule,
  hasOnly,
  isPositive,
  isText,
  isTextList,
  wrongField,
} from "../core/tools/field-rules.ts";
import { localizedTable } from "../core/tools/wording.ts";
import type { RuntimeOptions } from "./options.ts";

const longestId = 1000;

const list: FieldRule = ["a list", Array.isArray];
const duration: FieldRule = ["a number of milliseconds above 0", isPositive];
const isId = (value: unknown): boolean => isText(value) && (value as string).length <= longestId;
const id: FieldRule = [`text of 1 to ${longestId} characters`, isId];

const runtimeRules: Record<keyof RuntimeOptions, FieldRule> = {
  tools: list,
  agents: list,
  workflows: list,
  engine: ["what temporal() returns", isRecord],
  store: ["what sqlite() or postgres() returns", (value) => isRecord(value) && typeof value.commit === "function"],
  principal: callback,
  policy: callback,
  credentials: callback,
  stage: [
    '"read", "draft", "write" or a function',
    (value) => typeof value === "function" || ["read", "draft", "write"].includes(value as string),
  ],
  expose: callback,
  budgets: list,
  known: callback,
  roleNames: localizedTable,
  secret: [
    "text, or a list of texts",
    (value) => isText(value) || (isTextList(value) && (value as string[]).length > 0),
  ],
  leaseMs: duration,
  approvalTtlMs: duration,
  operatorRole: ["text", isText],
  masks: list,
  limits: ["an object", isRecord],
  skills: ["what `await loadSkills()` returns", (value) => isRecord(value) && Array.isArray(value.tools)],
  discovery: [
    "{ threshold?, embed? }",
    (value) =>
      hasOnly(value, { threshold: (threshold) => typeof threshold === "number" && threshold >= 0, embed: callback[1] }),
  ],
  retentionMs: duration,
  revision: id,
  clock: [
    "{ now, after }",
    (value) => isRecord(value) && typeof value.now === "function" && typeof value.after === "function",
  ],
  random: callback,
};

const limitRules = Object.fromEntries(Object.keys(defaultLimits).map((name) => [name, count]));

export function checkRuntimeOptions(options: RuntimeOptions): void {
  const wrong =
    wrongField(options, runtimeRules, ["store", "principal"]) ?? wrongField(options.limits ?? {}, limitRules, []);
  if (wrong) throw new DefinitionError(`createRuntime: "${wrong.field}" ${wrong.problem}`);
  checkMasks(options.masks ?? []);
  const { budgets = [], tools, skills, workflows = [] } = options;
  // With no `tools`, they are yet to come from a server's sources, which checks the names itself.
  const names = tools && [...tools, ...(skills?.tools ?? []), ...workflows].map((each) => each?.name);
  const fault = budgetFault(budgets, names);
  if (fault) throw new DefinitionError(`createRuntime: "budgets[${fault.index}].${fault.path}" ${fault.problem}`);
}

const isDocument = (value: unknown): boolean =>
  typeof value === "string" || (isRecord(value) && typeof value.source === "string" && typeof value.text === "string");

const turnRules: Record<keyof TurnOptions, FieldRule> = {
  conversation: id,
  id,
  prompt: ["text", (value) => typeof value === "string"],
  untrusted: ["a list of texts or of { source, text }", (value) => Array.isArray(value) && value.every(isDocument)],
  attachments: ["a list of { data, mediaType, name? }", Array.isArray],
  context: ["a name or a list of names", (value) => isText(value) || isTextList(value)],
  tools: ["a list of names", isTextList],
  replayWindowMs: ["a number of milliseconds, 0 or more", (value) => value === 0 || isPositive(value)],
};

export function checkTurnOptions(options: TurnOptions): void {
  const wrong = wrongField(options, turnRules, ["conversation"]);
  if (wrong) throw new TypeError(`turn: "${wrong.field}" ${wrong.problem}`);
}

export function checkId(name: string, value: unknown): void {
  if (!isId(value)) throw new TypeError(`${name} must be ${id[0]}.`);
}
