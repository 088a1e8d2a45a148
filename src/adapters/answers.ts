import { type Answer, blockerOf, type FrameworkResponse, type Relay, type ShownApproval } from "./relay.ts";

/** Takes a response through the pipeline, or looks at it again, and lets what has been approved finish. */
export async function answersTo(
  relay: Relay,
  response: FrameworkResponse,
  options: Parameters<Relay["handle"]>[1],
): Promise<Map<string, Answer>> {
  const answers = await relay.handle(response, options);
  const refreshing = response.proposals.map(async (call) => {
    const first = answers.get(call.id);
    if (first) answers.set(call.id, await relay.refresh(call, first, { signal: options?.signal, shows: true }));
  });
  await Promise.all(refreshing);
  return answers;
}

/** The hold that a call waits for: its own, or that of a call before it in the same response. */
export function holdOf(answer: Answer | undefined, answers: Map<string, Answer>): ShownApproval | undefined {
  if (!answer) return undefined;
  if (answer.outcome.status === "held") return answer.outcome.approval;
  const blocker = blockerOf(answer.outcome);
  const before = [...answers.values()].find(({ outcome }) => outcome.callId === blocker);
  return holdOf(before, answers);
}
