import { afterEach, beforeEach, expect, test } from "vitest";
import { checkpointHash, nextCheckpoint } from "../../core/audit/checkpoint.ts";
import { erasePrincipal } from "../../core/audit/erasure.ts";
import { verifyAudit } from "../../core/audit/verify.ts";
import { nextEvent } from "../../core/model/audit-event.ts";
import { sealPending } from "../../reporting/sealing.ts";
import { advance, sampleCall, secrets, settledCall } from "../samples.fixture.ts";
import { runSql, scratchPaths } from "./files.fixture.ts";
import { sqlite } from "./index.ts";

const newPath = scratchPaths();
const events = "countersign_audit_events";
const checkpoints = "countersign_checkpoints";
let path: string;
let store: ReturnType<typeof sqlite>;
let calls: Awaited<ReturnType<typeof settledCall>>[];

// Three calls with two events each, and a checkpoint after each call.
beforeEach(async () => {
  path = newPath();
  store = sqlite(path);
  await store.open();
  calls = [];
  for (const principal of ["alice", "bob", "carol"]) {
    calls.push(await settledCall(store, { principal }));
    await sealPending(store, secrets, 1);
  }
});
afterEach(() => store.close());

async function problems(options = {}, known = secrets) {
  return (await verifyAudit(store, known, options)).problems.join("\n");
}

test.each([
  [
    "an edited payload",
    `update ${events} set payload = replace(payload, '500', '5') where THE_CALL`,
    "payload of event 0 was edited",
  ],
  ["an edited type", `update ${events} set type = 'failed' where THE_CALL and position = 1`, "event 1 was edited"],
  ["an edited time", `update ${events} set at = at + 1 where THE_CALL and position = 0`, "event 0 was edited"],
  [
    "a payload removed with no erasure",
    `update ${events} set payload = null, salt = null where THE_CALL`,
    "no signed erasure",
  ],
  ["a removed first event", `delete from ${events} where THE_CALL and position = 0`, "event 0 was removed"],
  ["a removed last event", `delete from ${events} where THE_CALL and position = 1`, "event 1 was removed"],
  ["a removed chain", `delete from ${events} where THE_CALL`, "its events were removed"],
  [
    "swapped events",
    `update ${events} set position = 9 - position where THE_CALL; update ${events} set position = position - 8 where THE_CALL`,
    "event 0 was edited or moved",
  ],
])("%s is found, and its call is named", async (_, sql, problem) => {
  await runSql(path, sql.replaceAll("THE_CALL", `chain = '${calls[1].id}'`));
  for (const chainsPerPass of [undefined, 1]) {
    expect(await problems({ chainsPerPass })).toMatch(new RegExp(`^${calls[1].id}: .*${problem}.*$`));
  }
});

test.each([
  ["a removed checkpoint", `delete from ${checkpoints} where number = 2`, "missing between 1 and 3"],
  ["an edited checkpoint", `update ${checkpoints} set statement = 'x' where number = 1`, "Checkpoint 1 was edited"],
  ["the removal of every checkpoint", `delete from ${checkpoints}`, "added outside the log"],
])("%s is found", async (_, sql, problem) => {
  await runSql(path, sql);
  expect(await problems()).toContain(problem);
});

function insertion({ chain, index, type, at, owner, digest, previous, hash, salt, payload }) {
  const values = [chain, index, type, at, owner, digest, previous, hash, salt, payload];
  return `insert or replace into ${events} values ('${values.join("', '")}')`;
}

test("an event that was added with good hashes is found", async () => {
  await runSql(path, insertion(nextEvent(calls[0], "approved", 1, {})));
  expect(await problems()).toContain("event 2 was added outside the log");
});

test("a chain that was rewritten with good hashes is found, though later events were sealed on top of it", async () => {
  const held = await advance(store, sampleCall({ state: "held" }));
  await sealPending(store, secrets, 1);
  const forged = nextEvent({ ...held, audit: { count: 0, head: "" } }, "held", 1, { cents: 5 });
  await runSql(path, insertion(forged));
  await advance(store, { ...held, audit: { count: 1, head: forged.hash } }, { state: "ready" });
  await sealPending(store, secrets, 1);
  expect(await problems()).toContain("were rewritten");
});

test("an event that was removed before its sealing is found", async () => {
  const { id } = await settledCall(store);
  await runSql(path, `delete from ${events} where chain = '${id}' and position = 1`);
  expect(await problems()).toContain("event 1 was removed");
});

test("an erasure excuses only the payloads that it names", async () => {
  await erasePrincipal(store, secrets, 1, { id: "alice", tenant: "acme" }, "dana");
  await runSql(path, `update ${events} set payload = null`);
  expect((await problems()).split("\n").map((line) => line.split(":")[0])).toEqual([calls[1].id, calls[2].id]);
});

test("a purge that was forged without the secret is found, also after honest checkpoints", async () => {
  const statement = { type: "purged", chains: [calls[0].id] } as const;
  const checkpoint = nextCheckpoint(await store.archive.lastCheckpoint(), statement, -2, ["a guess"], 1);
  checkpoint.vouches = true;
  checkpoint.hash = checkpointHash(checkpoint);
  await store.archive.commit([
    { type: "checkpoint", checkpoint },
    { type: "purge-call", call: calls[0], claims: [] },
  ]);
  await settledCall(store);
  await sealPending(store, secrets, 1);
  expect(await problems()).toContain("Checkpoint 4 was forged");
});

test("a cut-off tail is found by an exported checkpoint, also once the log has grown again", async () => {
  const exported = [await store.archive.lastCheckpoint()];
  expect(await problems({ exported })).toBe("");
  await runSql(
    path,
    `delete from ${events} where chain = '${calls[2].id}'; delete from ${checkpoints} where number = 3`,
  );
  expect(await problems()).toBe("");
  expect(await problems({ exported })).toContain("cut off: checkpoint 3 was exported");
  await settledCall(store);
  await sealPending(store, secrets, 1);
  exported.push(await store.archive.lastCheckpoint());
  expect(await problems({ exported })).toContain("Checkpoint 3 is not the one that was exported");
});

test("an old secret can be retired once the new one has sealed beside it", async () => {
  expect(await problems({}, ["new"])).toContain(
    "Checkpoints 1 to 3 were forged, or signed with a secret that was not given",
  );
  await settledCall(store);
  await sealPending(store, ["new", ...secrets], 1);
  expect(await problems({}, ["new"])).toBe("");
});
