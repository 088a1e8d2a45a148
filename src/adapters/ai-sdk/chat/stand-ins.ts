import type { Kernel } from "../../../core/kernel.ts";
import { updatesHeading } from "../../../core/model/codec.ts";
import type { Wire } from "../../../providers/reading.ts";
import { statusAlone, whyWithheld } from "../../../runs/agents/stand-ins.ts";
import { outputOf, resultsOf } from "./history.ts";
import { type Exchange, isCallPlace, type LogItem, type Step } from "./log.ts";

type StandIn = LogItem & { kind: "results_withheld" | "reports_withheld" };

async function standInOutputs(kernel: Kernel, step: Step): Promise<Record<string, Wire>> {
  const outputs: [string, Wire][] = [];
  for (const { toolCallId, output } of resultsOf(step)) {
    const callId = step.parts.filter(isCallPlace).find(({ id }) => id === toolCallId)?.callId;
    const outcome = callId === undefined ? undefined : await kernel.outcome(callId);
    // Of a tool outside the runtime, only the SDK's word is known.
    const isError = output.type.startsWith("error") || output.type === "execution-denied";
    const known = isError ? "It gave an error, and may have acted." : "It ran.";
    const text = `${known} Its result cannot be shown. ${whyWithheld}`;
    outputs.push([toolCallId, outputOf(outcome ? statusAlone(outcome) : { text, isError })]);
  }
  return Object.fromEntries(outputs);
}

async function standInReport(kernel: Kernel, report: Wire): Promise<Wire> {
  const lines = [updatesHeading];
  // A report gives each call a line, which opens with its id.
  for (const [, callId = ""] of String(report.content).matchAll(/^(\S+): \{/gm)) {
    const outcome = await kernel.outcome(callId);
    lines.push(`${callId}: ${outcome ? statusAlone(outcome).text : "Its record is no longer kept."}`);
  }
  return { ...report, content: lines.join("\n") };
}

/** For the results and reports that the model has not answered yet, entries that put how each call ended in their place. */
export async function standInsFor(kernel: Kernel, exchanges: readonly Exchange[]): Promise<StandIn[]> {
  const lastAnswered = exchanges.findLastIndex(({ steps }) => steps.length > 0);
  const standIns: StandIn[] = [];
  for (const { id: turn, steps, reports, standInReports } of exchanges.slice(Math.max(0, lastAnswered))) {
    const step = steps.at(-1);
    if (step && !step.standInOutputs && resultsOf(step).length > 0) {
      standIns.push({ kind: "results_withheld", turn, body: { outputs: await standInOutputs(kernel, step) } });
    } else if (!step && !standInReports && reports.length > 0) {
      const body = { reports: await Promise.all(reports.map((report) => standInReport(kernel, report))) };
      standIns.push({ kind: "reports_withheld", turn, body });
    }
  }
  return standIns;
}
