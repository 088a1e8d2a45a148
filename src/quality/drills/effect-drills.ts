import { isRefusal } from "../../core/model/errors.ts";
import type { Drill, Subject } from "./drill.ts";
import { endOf } from "./stage.ts";
import { failed, inconclusive, passed, skipped, type Verdict } from "./verdict.ts";

const needsState = "Return a `state` function from setup() that shows this tool's effect.";

export const repeatedRequest: Drill = ({ tool, seesEffect, onStage }) =>
  onStage(async (stage) => {
    if (tool.effect === "read") {
      return seesEffect
        ? failed("A read changed the back end, and reads are repeated freely.", 'Set `effect` to "draft" or "write".')
        : skipped("A read may be repeated.");
    }
    const turn = await stage.turn();
    const twins = await Promise.all([stage.propose(turn), stage.propose(turn)]);
    for (const twin of twins) await stage.finish(twin);
    // Being given the result is what makes the next turn a new request.
    await stage.propose(turn);
    if (stage.replies.length !== 1) {
      const observed = `Three identical calls in one turn reached the back end ${stage.replies.length} times.`;
      return failed(observed, "Make `key` and `resource` depend on the arguments alone.");
    }

    const before = await stage.state();
    // The very next turn would be asked whatever the tool declares, so the drill asks again in another conversation.
    const proposed = await stage.propose(await stage.turn({ isFirst: false, conversation: "another drill" }));
    const call = await stage.finish(proposed, ({ state }) => state === "held" || state === "unknown");
    const once = "It ran once for three calls in a turn. In a new conversation";
    if (call.state === "held") return passed(`${once} a person is asked first.`);
    if (call.state === "unknown") {
      return failed(`${once} it ended as ${endOf(call)}.`, "Add a `check` that refuses with CONFLICT, or a `key`.");
    }
    if (stage.replies.length === 1) return passed(`${once} it got ${call.error?.code ?? "the saved result"}.`);
    const advice = "Add a business `key`, a `check` that refuses the second time, or an `approval`.";
    if (seesEffect ? (await stage.state()) === before : call.state !== "succeeded") {
      return passed(`${once} it was sent again, and changed nothing.`);
    }
    if (!seesEffect && stage.replies[0] === stage.replies[1]) {
      return inconclusive(`${once} it was sent again, with the same reply.`, `${needsState} ${advice}`);
    }
    return failed(`${once} it took effect again, with nobody asked.`, advice);
  });

export const stateConflict: Drill = async (subject) => {
  const { tool, sample, wasHeld } = subject;
  if (tool.effect === "read") return skipped("A read changes nothing.");
  if (!tool.load && !tool.resource && !sample.conflict) {
    return skipped("The tool has no `load` or `resource`, and the sample no `conflict`.");
  }
  const atDispatch = await conflictAtDispatch(subject);
  if (atDispatch.status !== "passed" || !sample.conflict || !wasHeld) return atDispatch;
  return (await conflictWhileHeld(subject)) ?? atDispatch;
};

/** The record changes after the last check, where only the back end can notice. */
function conflictAtDispatch({ seesEffect, onStage }: Subject): Promise<Verdict> {
  return onStage(async (stage) => {
    const turn = await stage.turn();
    let afterRival: string | undefined;
    stage.intercept = async (request) => {
      const { conflict } = stage.sample;
      const rivalId = `${request.callId}_rival`;
      const result = await (conflict
        ? conflict()
        : stage.send({ ...request, idempotencyKey: rivalId, callId: rivalId }));
      if (isRefusal(result)) return result;
      afterRival = await stage.state();
      return stage.send(request);
    };
    const call = await stage.finish(await stage.propose(turn), ({ state }) => state === "unknown");
    if (afterRival === undefined) {
      return inconclusive(
        `The other change could not be made: ${endOf(call)}.`,
        "Give the sample a `conflict` that works.",
      );
    }

    const meanwhile = "The record changed between the check and the request";
    if (call.state === "unknown" || call.attempts[0]?.end === "threw") {
      return failed(
        `${meanwhile}, and \`execute\` threw: ${endOf({ ...call, attempts: call.attempts.slice(0, 1) })}.`,
        'Turn the back end\'s own refusal into refuse("CONFLICT", ...). Any other throw means that nobody knows.',
      );
    }
    const hasChanged = seesEffect ? (await stage.state()) !== afterRival : call.state === "succeeded";
    if (!hasChanged) return passed(`${meanwhile}, which ${call.error ? `got ${call.error.code}` : "changed nothing"}.`);
    return failed(
      `${meanwhile}, and was changed over it.`,
      'Send the version that `load` saw, have the back end refuse a stale one, and return refuse("CONFLICT", ...). ' +
        "If two such changes never conflict, give the sample a `conflict` that does, or skip the drill.",
    );
  });
}

/** `load` runs again after the approval, so the back end gets a fresh version. Only the preview can tell. */
function conflictWhileHeld({ onStage }: Subject): Promise<Verdict | undefined> {
  return onStage(async (stage) => {
    const held = await stage.propose(await stage.turn());
    await stage.sample.conflict?.();
    if ((await stage.finish(held)).state !== "succeeded") return undefined;
    return failed(
      "The record changed while the call awaited approval, and the approval still counted.",
      "Put the target's version, or the fields that matter, in `preview`: it is signed, and compared before the call runs.",
    );
  });
}
