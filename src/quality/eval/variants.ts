import type { Kernel } from "../../core/kernel.ts";
import { streamOf } from "../../core/model/principal.ts";
import { type RegisteredTool, variantOf } from "../../core/tools/registry.ts";
import { difference, measure } from "./measures.ts";
import { type CaseResult, layers, type VariantComparison } from "./result.ts";

const mostTries = 4096;
const compared = ["passRate", ...layers, "callsPerTask", "tokensPerTask"] as const;

/**
 * The runtime assigns variants by conversation. This picks the conversation id that gives the nth combination of them,
 * so that the trials of a case go round all the combinations, and no variant draws the easier cases.
 */
export function assignVariants(
  kernel: Kernel,
  owner: string,
  name: string,
  round: number,
): { conversation: string; variants: Record<string, string> } {
  const tools = (kernel.tools.list() as RegisteredTool[]).filter(({ definition }) => definition.variants);
  let rest = round;
  const wanted = tools.map(({ definition }) => {
    const names = Object.keys(definition.variants ?? {}).sort();
    const variant = names[rest % names.length];
    rest = Math.floor(rest / (names.length || 1));
    return variant;
  });
  for (let tries = 0; ; tries++) {
    const conversation = tries === 0 ? name : `${name}.${tries}`;
    const given = tools.map((tool) => [tool.name, variantOf(tool, streamOf(owner, conversation))] as const);
    if (tries < mostTries && given.some(([, variant], index) => variant !== wanted[index])) continue;
    const entries = given.flatMap(([tool, variant]) => (variant === undefined ? [] : [[tool, variant]]));
    return { conversation, variants: Object.fromEntries(entries) };
  }
}

/** Every trial counts, whether or not it called the tool: a description can also draw calls that it should not. */
export function compareVariants(cases: readonly CaseResult[]): { variants: VariantComparison[]; warnings: string[] } {
  const trials = cases.flatMap((each) => each.trials);
  const variants: VariantComparison[] = [];
  const warnings: string[] = [];
  for (const tool of new Set(trials.flatMap((trial) => Object.keys(trial.variants)))) {
    const armOf = (name: string) => cases.map((each) => each.trials.filter((trial) => trial.variants[tool] === name));
    const [baseline = "", ...others] = [...new Set(trials.flatMap((trial) => trial.variants[tool] ?? []))].sort();
    const control = armOf(baseline);
    const before = measure(control, 1);
    let isEven = others.length > 0;
    for (const variant of others) {
      const arm = armOf(variant);
      const after = measure(arm, 1);
      isEven &&= arm.every((own, index) => own.length === control[index]?.length);
      const differences = compared.map((name) => difference(name, before[name], after[name]));
      variants.push({ tool, baseline, variant, differences });
    }
    if (!isEven) {
      warnings.push(
        `The variants of ${tool} did not meet each case equally often. ` +
          "Make the trials a multiple of the number of combinations of variants.",
      );
    }
  }
  return { variants, warnings };
}
