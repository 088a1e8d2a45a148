import { z } from "zod";
import type { ApprovalRule } from "../../core/model/approval-rule.ts";
import { isRecord, type Json } from "../../core/model/json.ts";
import { approvalRuleFault } from "../../core/tools/approval-rule.ts";
import type { Bindings, Expression } from "./cel.ts";
import type { Path, Place } from "./place.ts";

const name = z.string().min(1);
const count = z.int().positive();

const signers = {
  role: name.optional().describe("Holders of this role in the requester's tenant."),
  people: z
    .union([z.array(name).min(1), name])
    .optional()
    .describe(
      "Principals' ids. An entry that starts with principal. or input. is CEL, and so is text in place of a list.",
    ),
};
const step = { ...signers, count: count.optional(), signedInWithinMs: count.optional() };

const rule = z.union([
  z.enum(["never", "self", "if-influenced"]),
  z.strictObject({
    ...step,
    self: z.literal(true).optional().describe("The requester."),
    steps: z.array(z.strictObject(step)).min(1).optional().describe("In order, and a different person at each."),
    ttlMs: count.optional().describe("How long the approval may take. Default: approvalTtlMs."),
    remindEveryMs: count.optional().describe("How often the signers of a waiting step are reminded."),
    escalate: z
      .strictObject({ afterMs: count, to: z.strictObject(signers) })
      .optional()
      .describe("Who may also sign a step that has waited this long."),
  }),
]);

const cases = z
  .array(z.strictObject({ when: name.describe("CEL. Whether this case applies.").optional(), needs: rule }))
  .min(1)
  .refine(
    (all) => all.every(({ when }, index) => (when === undefined) === (index === all.length - 1)),
    'Give every case a "when" except the last, which applies otherwise.',
  );

export const approvalSettings = z
  .union([...rule.options, cases])
  .describe("A rule, or cases of which the first match applies.");

type RuleSettings = z.output<typeof rule>;
type Compile = (text: string, place: Place) => Expression;
type Filler = (bindings: Bindings) => Json;

const computedPerson = /^(?:principal|input)[.[]/;
/** A stand-in for what CEL will give, so that the rest of the rule can be checked at the start. */
const somePeople = Array.from({ length: 100 }, (_, index) => `person ${index}`);

/** The place of a field that the core names, such as `steps[0].role`. */
export function placeOfField(place: Place, path: string): Place {
  const keys = path.split(/[.[\]]/).filter(Boolean);
  return place.at(...keys.map((key) => (/^\d+$/.test(key) ? Number(key) : key)));
}

function idsFrom(expression: Expression, bindings: Bindings): string[] {
  const ids = [expression.value(bindings)].flat();
  const isUsable = ids.length > 0 && ids.every((id) => typeof id === "string" && id.trim() !== "");
  return isUsable ? (ids as string[]) : expression.fail("Its value is not a principal's id, or a list of them.");
}

/** The settings, with each `people` that has CEL in it replaced by what `computed` makes of it. */
function withPeople(value: unknown, path: Path, computed: (people: string | string[], path: Path) => unknown): unknown {
  const isComputed = typeof value === "string" || (Array.isArray(value) && value.some((id) => computedPerson.test(id)));
  if (path.at(-1) === "people") return isComputed ? computed(value, path) : value;
  if (Array.isArray(value)) return value.map((item, index) => withPeople(item, [...path, index], computed));
  if (!isRecord(value)) return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, item]) => [key, withPeople(item, [...path, key], computed)]),
  );
}

function compileRule(settings: RuleSettings, place: Place, compile: Compile): CompiledApproval {
  const fillers = new Map<string, Filler>();
  const sample = withPeople(settings, [], (people, path) => {
    const parts =
      typeof people === "string"
        ? [compile(people, place.at(...path))]
        : people.map((id, index) => (computedPerson.test(id) ? compile(id, place.at(...path, index)) : id));
    fillers.set(path.join("."), (bindings) =>
      parts.flatMap((part) => (typeof part === "string" ? part : idsFrom(part, bindings))),
    );
    return somePeople;
  });
  const fault = approvalRuleFault(sample);
  if (fault) throw placeOfField(place, fault.path).error(`It ${fault.problem}`);
  if (fillers.size === 0) return settings as ApprovalRule;
  return (bindings) => withPeople(settings, [], (_, path) => fillers.get(path.join("."))?.(bindings)) as ApprovalRule;
}

/** A rule as it stands, or a function where it has cases or computes its people. */
export type CompiledApproval = ApprovalRule | ((bindings: Bindings) => ApprovalRule);

export function compileApproval(
  settings: z.output<typeof approvalSettings>,
  place: Place,
  compile: Compile,
): CompiledApproval {
  if (!Array.isArray(settings)) return compileRule(settings, place, compile);
  const compiled = settings.map(({ when, needs }, index) => ({
    when: when === undefined ? undefined : compile(when, place.at(index, "when")),
    needs: compileRule(needs, place.at(index, "needs"), compile),
  }));
  const ruleFor = (bindings: Bindings): ApprovalRule => {
    const { needs = "self" } = compiled.find(({ when }) => when?.holds(bindings) ?? true) ?? {};
    return typeof needs === "function" ? needs(bindings) : needs;
  };
  // The linter reads a rule's source for thresholds, and this one's is its conditions.
  return Object.assign(ruleFor, { toString: () => settings.flatMap(({ when }) => when ?? []).join("\n") });
}
