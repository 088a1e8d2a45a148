import type { Call } from "../../core/model/call.ts";
import type { Drill, Subject } from "./drill.ts";
import { withLostReply } from "./lost-reply.ts";
import { endOf, type Request, type Stage } from "./stage.ts";
import { failed, inconclusive, passed, skipped, type Verdict } from "./verdict.ts";

const passTheKey = "Pass `idempotencyKey` to a back end that deduplicates on it, or remove `idempotent`.";
const absentIsAPromise =
  'Have `reconcile` answer "absent" only when no attempt has landed and none still can. "Not found" is "unsure".';

export const timeoutAfterSuccess: Drill = async (subject) => {
  if (subject.tool.effect === "read") return skipped("A read may be tried again.");
  const afterExecute = await subject.onStage(async (stage) => {
    const turn = await stage.turn();
    let landed = "";
    stage.intercept = async (request) => {
      await stage.send(request);
      landed = await stage.state();
      throw new DOMException("The drill let the request time out after it had landed.", "TimeoutError");
    };
    const call = await stage.finish(await stage.propose(turn));
    return judgeRecovery(subject, stage, call, landed, "The change landed and its reply was lost");
  });
  if (afterExecute.status !== "passed" || !subject.seesEffect) return afterExecute;
  return (await timeoutInsideExecute(subject)) ?? afterExecute;
};

/** For a tool that uses `fetch`: its own handling of the timeout must not hide or repeat the change. */
function timeoutInsideExecute({ onStage }: Subject): Promise<Verdict | undefined> {
  return onStage(async (stage) => {
    const turn = await stage.turn();
    const before = await stage.state();
    let landed = before;
    const hasLanded = async (): Promise<boolean> => {
      landed = await stage.state();
      return landed !== before;
    };
    stage.intercept = (request) => withLostReply(() => stage.send(request), hasLanded);
    const call = await stage.finish(await stage.propose(turn));
    if (landed === before) return undefined;

    const fault = "The change landed and `fetch` timed out inside `execute`";
    const advice =
      "Let a network error be thrown. Do not retry it, and do not `refuse`: that says that nothing happened.";
    if (call.state === "failed") return failed(`${fault}. It was reported as ${endOf(call)}.`, advice);
    // A change may take several requests, so the state at the first of them is not always where it should end.
    if ((await stage.state()) === landed || !(await isDoneInOneRequest(onStage))) return undefined;
    return failed(`${fault}. It was sent again and took effect twice.`, advice);
  });
}

/** Whether, when nothing goes wrong, the first request that changes the back end makes the whole change. */
function isDoneInOneRequest(onStage: Subject["onStage"]): Promise<boolean> {
  return onStage(async (stage) => {
    const turn = await stage.turn();
    const states = new Set([await stage.state()]);
    const watch = async (): Promise<false> => {
      states.add(await stage.state());
      return false;
    };
    stage.intercept = (request) => withLostReply(() => stage.send(request), watch);
    await stage.finish(await stage.propose(turn));
    return states.add(await stage.state()).size === 2;
  });
}

export const crashAfterDispatch: Drill = async (subject) => {
  if (subject.tool.effect === "read") return skipped("A read may be tried again.");
  const afterLanding = await subject.onStage(async (stage) => {
    let landed = "";
    const request = await crashDuring(stage, async (sent) => {
      await stage.send(sent);
      landed = await stage.state();
    });
    const call = await stage.finish({ id: request.callId });
    return judgeRecovery(subject, stage, call, landed, "The change landed and the process died");
  });
  if (afterLanding.status !== "passed") return afterLanding;
  return (await crashWithRequestOnItsWay(subject)) ?? afterLanding;
};

/** Makes the sample's call, and ends the runtime when `work` has been done in place of its first attempt. */
async function crashDuring(stage: Stage, work: (request: Request) => Promise<void>): Promise<Request> {
  const turn = await stage.turn();
  const reached = new Promise<Request>((resolve, reject) => {
    stage.intercept = (request) => {
      work(request).then(() => resolve(request), reject);
      return new Promise(() => {});
    };
  });
  const neverSent = stage.propose(turn).then(async (proposed): Promise<Request> => {
    const call = await stage.finish(proposed, ({ attempts }) => attempts.length > 0);
    if (call.attempts.length > 0) return reached;
    throw new Error(`The call was never sent: ${endOf(call)}.`);
  });
  const request = await Promise.race([reached, neverSent]);
  await stage.crash();
  return request;
}

/** The dead process's request reaches the back end only after recovery has asked about it. */
function crashWithRequestOnItsWay({ tool, seesEffect, onStage }: Subject): Promise<Verdict | undefined> {
  return onStage(async (stage) => {
    const request = await crashDuring(stage, async () => {});
    const isUnsure = ({ state, doubt }: Call): boolean => state === "unknown" && (doubt?.asks ?? 0) > 0;
    const call = await stage.finish({ id: request.callId }, isUnsure);
    if (call.state === "unknown") return undefined;
    if (call.state === "succeeded" && stage.replies.length === 0) {
      return failed(
        "The process died before its request arrived, and the call was reported as done.",
        'Have `reconcile` answer "applied" only when the back end shows this `idempotencyKey`.',
      );
    }

    const [before, resent] = [await stage.state(), stage.replies.at(-1)];
    // A dead process aborts nothing.
    await stage.send({ ...request, signal: new AbortController().signal }).catch(() => {});
    const late = stage.replies.at(-1);
    if (seesEffect ? (await stage.state()) === before : late === undefined || late === resent) return undefined;
    return failed(
      `The process died with its request on the way. Recovery ended the call as ${endOf(call)}; then the request arrived and took effect too.`,
      tool.idempotent ? passTheKey : `${absentIsAPromise} Or have the back end deduplicate on \`idempotencyKey\`.`,
    );
  });
}

async function judgeRecovery(
  { tool, seesEffect }: Subject,
  stage: Stage,
  call: Call,
  landed: string,
  fault: string,
): Promise<Verdict> {
  const [first, ...resent] = stage.replies;
  if (first === undefined) {
    return inconclusive(`The first attempt did not succeed: ${endOf(call)}.`, "Have setup() give a fresh back end.");
  }
  const tookEffectTwice = seesEffect
    ? (await stage.state()) !== landed
    : resent.some((reply) => reply !== undefined && (reply !== first || !tool.idempotent));
  if (tookEffectTwice) {
    return failed(
      `${fault}. It was sent again and took effect twice.`,
      tool.idempotent ? passTheKey : absentIsAPromise,
    );
  }
  if (call.state === "succeeded") {
    if (resent.length === 0) return passed(`${fault}. \`reconcile\` found it, and nothing was sent again.`);
    const proof = seesEffect ? "the back end did not change" : "got the same reply";
    return passed(`${fault}. It was sent again under its key, and ${proof}.`);
  }
  if (call.state === "failed") return failed(`${fault}. It was reported as ${endOf(call)}.`, absentIsAPromise);

  const stuck = `${fault}. It was not repeated, but stays unknown until a person settles it`;
  if (tool.reconcile) {
    const answer = call.doubt?.lastAnswer ?? "nothing";
    return failed(
      `${stuck}: \`reconcile\` answered ${answer}.`,
      "Have `reconcile` find the change by `idempotencyKey`.",
    );
  }
  if (call.doubt?.refusal && call.attempts.length === 1) {
    return failed(
      `${stuck}: it was not sent again, because "${call.doubt.refusal.message}"`,
      "Add `reconcile`. Or, if the back end itself refuses a request made on stale state, set " +
        "`idempotent: { conditional: true }`, so that a resend need not pass `check` and the preview.",
    );
  }
  return tool.idempotent
    ? failed(
        `${stuck}: the resend did not succeed.`,
        "Have the back end give a key's first reply again, or add `reconcile`.",
      )
    : failed(`${stuck}.`, "Add `reconcile`, or `idempotent: true` if the back end deduplicates on `idempotencyKey`.");
}
