import { likenessOf } from "./people/wish.ts";

/** All that happened in one world, in order of time. The ledger's lines go by the clock of the node that wrote them. */
export async function traceOf({ world, calls, violations }) {
  const { bank, statements, signatures, wishes, facts, pauses, database } = world;
  const names = new Map(calls.toReversed().map(({ id }, index) => [id, `#${index + 1}`]));
  const lines = [
    ...wishes.map((wish) => [wish.at, `WISH ${likenessOf(wish)}`]),
    ...facts
      .changes()
      .filter(({ at }) => at > world.startedAt)
      .map(({ at, name, value }) => [at, `fact ${name} = ${value}`]),
    ...signatures.map(({ at, by, hold }) => [at, `${by} signs ${hold.callId}`]),
    ...bank.attempts.map(({ sentAt, key, attempt, version }) => [
      sentAt,
      `sent ${key}, attempt ${attempt}, v${version}`,
    ]),
    ...pauses.flatMap((pause) => [
      [pause.askedAt, `pause ${pause.tool ?? pause.principal ?? "all"}`],
      [pause.resumeAskedAt, "resume"],
    ]),
    ...bank.effects.map((effect) => [effect.at, `EFFECT ${likenessOf(effect)} by ${effect.key}`]),
    ...statements
      .filter(({ wish }) => wish)
      .map(({ at, wish, callId, status, error }) => [
        at,
        `TOLD ${likenessOf(wish)}: ${callId} ${status} ${error?.message ?? ""}`,
      ]),
  ];
  for (const call of calls) {
    for (const { at, type, payload } of await database.store.events(call.id)) {
      const { state, answer, error, callId } = JSON.parse(payload);
      const proposal =
        type === "proposed" && `${call.principal} ${call.turn} ${call.tool} ${JSON.stringify(call.arguments)}`;
      const details = [type, proposal || state, answer, error?.message, callId].filter(Boolean);
      lines.push([at, `    ${call.id} ${details.join(" ")}`]);
    }
  }
  const { kinds, clocks, budget, misjudged, faults, startedAt } = world;
  const heading = JSON.stringify({ kinds, clocks, budget, misjudged: [...misjudged], faults: faults.struck });
  const story = lines.sort(([left], [right]) => left - right).map(([at, line]) => `${at - startedAt} ${line}`);
  return [heading, ...story, ...violations].join("\n").replace(/call_\w+/g, (id) => names.get(id) ?? id);
}
