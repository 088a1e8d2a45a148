import { isRefusal } from "../../core/model/errors.ts";
import type { JsonSchema } from "../../core/model/json.ts";
import type { ReconcileContext, Tool } from "../../core/model/tool.ts";
import { toJson } from "../../core/results/normalise.ts";
import { checkTool } from "../../core/tools/define.ts";
import { dataOfOutput, isMcpOutput } from "../../sources/mcp/output.ts";
import { type Place, suggest } from "./place.ts";
import { type Arguments, checkArgument, type Rules, valuesOf } from "./rules.ts";
import type { Offer } from "./source.ts";

type Offers = ReadonlyMap<string, Offer>;

function dataOf({ isVerbatim }: Pick<Offer, "isVerbatim">, output: unknown): unknown {
  return isVerbatim && isMcpOutput(output) ? dataOfOutput(output) : output;
}

/** The reconcile's own question to the target. Its answer reaches the rules, and no model. */
async function ask(
  offer: Offer | undefined,
  args: object,
  context: ReconcileContext<unknown, unknown>,
): Promise<unknown> {
  if (!offer?.inService || offer.tool.effect !== "read") throw new Error("The tool to ask is out of service.");
  const { tool } = offer;
  const checked = await checkTool(tool).input.validate(args);
  if ("issues" in checked) {
    const issues = checked.issues.map(({ path, message }) => `${path}: ${message}`).join("; ");
    throw new Error(`The arguments for "${tool.name}" are not valid. ${issues}`);
  }
  const question = { ...context, input: checked.value, attachment: undefined };
  const result = await tool.execute({ ...question, target: await tool.load?.(question) });
  if (isRefusal(result)) throw result;
  return dataOf(offer, toJson(result));
}

/** `offers` is asked at each use, since the source's tools may have changed by then. */
export function followUps({ reconcile, undo }: Rules, isVerbatim: boolean, offers: () => Offers): Partial<Tool> {
  const fields: Partial<Tool> = {};
  if (reconcile) {
    fields.reconcile = async (context) => {
      const result = await ask(offers().get(reconcile.tool), valuesOf(reconcile.arguments, { ...context }), context);
      const bindings = { ...context, result };
      if (reconcile.applied.holds(bindings)) return { status: "applied", output: reconcile.output?.value(bindings) };
      return { status: reconcile.absent?.holds(bindings) ? "absent" : "unsure" };
    };
  }
  if (undo) {
    fields.undo = (context) => ({
      name: offers().get(undo.tool)?.tool.name ?? undo.tool,
      arguments: valuesOf(undo.arguments, { ...context, output: dataOf({ isVerbatim }, context.output) }),
    });
  }
  return fields;
}

function checkTarget(rule: { tool: string; arguments: Arguments }, offers: Offers, place: Place): Offer {
  const target = offers.get(rule.tool);
  if (!target)
    throw place.at("tool").error(`This source has no tool "${rule.tool}". ${suggest(rule.tool, offers.keys())}`);
  const schema: JsonSchema = checkTool(target.tool).input.json;
  for (const name of rule.arguments.keys()) checkArgument(schema, name, place.at("arguments", name));
  const missing = (schema.required as string[] | undefined)?.find((name) => !rule.arguments.has(name));
  if (missing) throw place.at("arguments").error(`"${rule.tool}" requires the argument "${missing}". Add it.`);
  return target;
}

/** Finds at the start what would otherwise fail just when it is needed. */
export function checkFollowUps({ reconcile, undo, place }: Rules, tool: Tool, offers: Offers): void {
  if ((reconcile || undo) && tool.effect === "read") {
    throw place.at(reconcile ? "reconcile" : "undo").error('This tool is a read. Remove this, or set "effect: write".');
  }
  if (reconcile && checkTarget(reconcile, offers, place.at("reconcile")).tool.effect !== "read") {
    const problem = `Only a read can be asked. If "${reconcile.tool}" changes nothing, give it "effect: read".`;
    throw place.at("reconcile", "tool").error(problem);
  }
  if (undo && checkTarget(undo, offers, place.at("undo")).isHidden) {
    throw place
      .at("undo", "tool")
      .error(`An undo is an ordinary call, so "${undo.tool}" must be served. List it, not hidden.`);
  }
}
