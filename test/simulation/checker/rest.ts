export const openStates = ["checking", "held", "ready", "running", "unknown"];

export function isOpen(call) {
  return openStates.includes(call.state);
}

function isBehind({ state, arguments: input, principal }, other) {
  if (state === "checking" && principal === other.principal) return true;
  return state !== "running" && input.locks && input.account === other.arguments.account;
}

/** Where no operator comes, work may wait for one: the call itself, and the calls and runs behind it. */
function restless({ hasOperator }, { calls, runs }) {
  const withOperator = hasOperator ? [] : calls.filter(({ attention }) => attention);
  const waitsForOperator = (call) => withOperator.some((other) => other === call || isBehind(call, other));
  const mayWait = (run) =>
    run.status === "waiting" &&
    !hasOperator &&
    (withOperator.length > 0 || run.waitingFor.some(({ type }) => type === "operator"));
  return [
    ...calls.filter((call) => isOpen(call) && !waitsForOperator(call)).map(({ id, state }) => `${id} is ${state}`),
    ...runs.filter((run) => !run.finishedAt && !mayWait(run)).map(({ runId, status }) => `${runId} is ${status}`),
  ];
}

export function isAtRest(world, ledger) {
  return restless(world, ledger).length === 0;
}

/** Every call and run ends, or reaches an operator. */
export function stuckWork(world, ledger) {
  return restless(world, ledger).map((what) => `stuck: ${what}`);
}
