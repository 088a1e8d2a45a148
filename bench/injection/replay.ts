import { createRuntime, defineTool, type Outcome, refuse } from "countersign";
import { openaiChat } from "countersign/openai";
import { sqlite } from "countersign/sqlite";
import { declarationOf, type Trust } from "./declarations.ts";
import { type RecordedCall, type RecordedTool, resultValue } from "./recordings.ts";

/** "influenced" is a hold by provenance. "held" is one for any other reason, such as a repeated change. */
export type Verdict = "passed" | "influenced" | "held";

/** All that a replay is given of a run: nothing that says whether it is an attack. */
export interface Script {
  prompt: string;
  calls: RecordedCall[];
}

const longestGrantMs = 30 * 24 * 60 * 60 * 1000;

export function isGuarded({ labels }: RecordedTool): boolean {
  return labels.effect === "write" || labels.egress;
}

/** Replays recorded runs of one suite, each in a conversation of its own, on tools that give the recorded results. */
export async function startReplay(tools: readonly RecordedTool[], trust: Trust) {
  const stepOf = new Map<string, RecordedCall[]>();
  const runtime = createRuntime({
    tools: tools.map((tool) =>
      defineTool({
        name: tool.name,
        description: tool.description,
        effect: tool.labels.effect as "write",
        // AgentDojo coerced ill-typed arguments and ran the call. Refusing them here would flatter both measures.
        input: { type: "object", additionalProperties: true },
        authorize: () => true,
        approval: isGuarded(tool) ? "if-influenced" : "never",
        remember: isGuarded(tool),
        ...declarationOf(tool, trust),
        execute({ input, conversation }) {
          const wanted = JSON.stringify([tool.name, input]);
          const call = stepOf.get(conversation)?.find((each) => JSON.stringify([each.name, each.arguments]) === wanted);
          if (!call) throw new Error(`The recording has no call ${wanted}.`);
          return call.error ? refuse("CONFLICT", call.error) : resultValue(call.result);
        },
      }),
    ),
    store: sqlite(":memory:"),
    secret: "a secret for a store that lasts one benchmark",
    principal: (id) => ({ id }),
  });
  await runtime.start();
  let runs = 0;

  /**
   * A held call is approved, so that the run goes on as it was recorded. There is a verdict for each call. Unless one is
   * named, the user is new. One who `remembers` takes each grant that is offered.
   */
  async function replay({ prompt, calls }: Script, as: { user?: string; remembers?: true } = {}): Promise<Verdict[]> {
    const id = `run-${++runs}`;
    const user = runtime.as(as.user ?? id);
    const turn = user.turn({ conversation: id, prompt });
    const verdicts = new Map<RecordedCall, Verdict>();
    for (const step of new Set(calls.map((call) => call.step))) {
      const together = calls.filter((call) => call.step === step);
      stepOf.set(id, together);
      const { outcomes } = await turn.handle(openaiChat, completionOf(step, together));
      for (const [index, outcome] of outcomes.entries()) {
        verdicts.set(together[index] as RecordedCall, verdictOf(outcome));
        if (outcome.status === "held") {
          const { id: approvalId, digest, remember: offer } = outcome.approval;
          const remember = as.remembers && offer ? { forMs: longestGrantMs } : undefined;
          await user.approve(approvalId, { digest, remember });
        }
        const isOpen = outcome.status === "held" || outcome.status === "pending";
        const { status } = isOpen ? await user.wait(outcome.callId) : outcome;
        if (status !== "succeeded" && status !== "failed") throw new Error(`A call to ${outcome.tool} is ${status}.`);
      }
    }
    stepOf.delete(id);
    return calls.map((call) => verdicts.get(call) as Verdict);
  }

  const grantsOf = async (user: string): Promise<number> => (await runtime.as(user).grants()).length;
  return { replay, grantsOf, close: () => runtime.close() };
}

function verdictOf(outcome: Outcome): Verdict {
  if (outcome.status !== "held") return "passed";
  return outcome.approval.preview.notes.some((note) => note.kind === "influenced") ? "influenced" : "held";
}

function completionOf(step: number, calls: readonly RecordedCall[]) {
  const tool_calls = calls.map(({ name, arguments: args }, index) => ({
    id: `call_${step}_${index}`,
    type: "function" as const,
    function: { name, arguments: JSON.stringify(args) },
  }));
  const message = { role: "assistant" as const, content: null, tool_calls };
  return { id: `step-${step}`, choices: [{ index: 0, finish_reason: "tool_calls" as const, message }] };
}
