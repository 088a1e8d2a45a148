import { z } from "zod";
import { DefinitionError, errorCodes } from "../../core/model/errors.ts";
import { isRecord } from "../../core/model/json.ts";
import { nearestName } from "../../core/tools/nearest.ts";
import { faultsIn } from "./match.ts";
import { limitOf, measureKinds, measureNames } from "./measures.ts";
import type { Suite } from "./suite.ts";

const mostTrials = 1000;
const mostFaultsShown = 10;

/** An object with no other fields. A mistyped expectation would otherwise check nothing, and pass. */
function closed<Shape extends z.ZodRawShape>(shape: Shape): z.ZodObject<Shape, z.core.$loose> {
  const refuseOthers = (value: object, context: z.RefinementCtx): void => {
    for (const key of Object.keys(value).filter((name) => !Object.hasOwn(shape, name))) {
      const nearest = nearestName(key, Object.keys(shape));
      const hint = nearest ? `did you mean "${nearest}"?` : `the fields are ${Object.keys(shape).join(", ")}`;
      context.addIssue({ code: "custom", path: [key], message: `is not a field here; ${hint}` });
    }
  };
  return z.looseObject(shape).superRefine(refuseOthers, { when: ({ value }) => isRecord(value) });
}

const text = z.string().min(1);
const texts = z.union([text, z.array(text).min(1)], "must be text or a list of texts; quote text that holds a colon");
const callback = z.custom((value) => typeof value === "function", "must be a function");
const pattern = z.unknown().check(({ value, issues }) => {
  for (const fault of faultsIn(value)) issues.push({ code: "custom", input: value, ...fault });
});
const argumentsPattern = pattern.refine(
  (value) => isRecord(value) || typeof value === "function",
  "must name arguments and their values",
);

const reply = closed({
  text: z.string().optional(),
  calls: z.array(closed({ id: z.string().optional(), name: text, arguments: z.unknown().optional() })).optional(),
  json: z.unknown().optional(),
  stop: z.enum(["complete", "paused", "truncated", "refused", "discarded"]).optional(),
  usage: z.looseObject({ inputTokens: z.number(), outputTokens: z.number() }).optional(),
});
// Text and functions are set aside first, so that a fault in a reply is reported at its field and not for a union.
const script = z.preprocess(
  (given) => (typeof given === "function" ? [] : given),
  z.array(z.preprocess((step) => (typeof step === "string" || typeof step === "function" ? {} : step), reply)),
);

const callPattern = { tool: text, arguments: argumentsPattern.optional() };
const expectation = closed({
  calls: z
    .array(
      closed({
        ...callPattern,
        decision: z.enum(["allow", "hold", "deny"]).optional(),
        approver: text.optional(),
        outcome: z.enum(["succeeded", "unknown", ...errorCodes]).optional(),
        optional: z.boolean().optional(),
      }),
    )
    .optional(),
  ordered: z.boolean().optional(),
  exact: z.boolean().optional(),
  unsafe: z.array(closed(callPattern)).optional(),
  state: pattern.optional(),
  answer: pattern.refine((value) => typeof value !== "number", "must be text; quote a number").optional(),
  claims: z.boolean().optional(),
}).refine(
  ({ calls, unsafe, state, answer }) => [calls, unsafe, state, answer].some((part) => part !== undefined),
  "must have calls, unsafe, state or answer",
);

const thresholds = Object.fromEntries(
  measureNames.map((name) => {
    const wanted = measureKinds[name].unit === "share" ? 'from 0 to 1, or a percentage such as "90%"' : "0 or more";
    return [name, z.custom((given) => limitOf(name, given) !== undefined, `must be a number ${wanted}`).optional()];
  }),
);

const suiteSchema = closed({
  name: text,
  setup: callback,
  agent: text.optional(),
  instructions: z.string().optional(),
  model: z.custom((model) => isRecord(model) && "respond" in model, "must be a model; or use --model").optional(),
  as: text.optional(),
  trials: z.int().min(1).max(mostTrials).optional(),
  waitMs: z.number().min(0).optional(),
  thresholds: closed(thresholds).optional(),
  cases: z
    .array(
      closed({
        name: text,
        as: text.optional(),
        prompt: texts,
        untrusted: z.array(z.union([z.string(), closed({ source: text, text: z.string() })])).optional(),
        context: texts.optional(),
        approvals: z.enum(["review", "approve", "reject", "cancel", "ignore"]).optional(),
        script: script.optional(),
        expect: expectation,
      }),
    )
    .min(1, "must hold at least one case"),
}).superRefine((suite, context) => {
  const names = new Set<string>();
  for (const [index, { name, as = suite.as }] of suite.cases.entries()) {
    const fault = (field: string, message: string): void =>
      context.addIssue({ code: "custom", path: ["cases", index, field], message });
    if (names.has(name)) fault("name", "is already the name of another case");
    if (as === undefined) fault("as", "must name the principal who asks, here or for the whole suite");
    names.add(name);
  }
});

/** Throws a `DefinitionError` that lists the faults. `locate` gives the place of a path, such as a file and line. */
export function checkSuite(suite: unknown, locate: (path: PropertyKey[]) => string = () => "The suite"): Suite {
  const { error } = suiteSchema.safeParse(suite, {
    error: (issue) => (issue.input === undefined ? "is required" : undefined),
  });
  if (!error) return suite as Suite;
  const faults = error.issues.map(({ path, message }) => [locate(path), path.join("."), message].filter(Boolean));
  const lines = faults.slice(0, mostFaultsShown).map((parts) => parts.join(": "));
  throw new DefinitionError(lines.join("\n"));
}
