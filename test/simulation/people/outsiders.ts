import { arrangeCover, pauseForAWhile } from "./controls.ts";

const disturbedMs = 2200;
const minuteMs = 60_000;

/**
 * By sort of world: how far apart the clocks that decide leases, expiry and a key's window can be. In a "local" world
 * those are the nodes' own. In a "store" world the store has a clock, as PostgreSQL does, and the nodes' are far off.
 */
export const clockErrorsMs = { true: 0, local: 3800, store: 20 };

export function skewFor({ clocks, time }) {
  if (clocks === "store") return time.pick([0, 800, -2 * minuteMs, 2 * minuteMs]);
  return clocks === "local" ? time.between(-800, 800) : 0;
}

async function stepClock(world) {
  const { time, nodes, clocks } = world;
  const node = time.pick(nodes.filter(({ isDead }) => !isDead)) ?? {};
  node.skewMs = clocks === "store" ? time.pick([-60, 25 * 60]) * minuteMs : time.between(-3000, 800);
  await time.sleep(time.between(100, 1500));
  node.skewMs = skewFor(world);
}

/** Sets a fact, and half the time sets it back later. */
async function changeFact({ facts, time }, name, value) {
  const before = facts.get(name);
  facts.set(name, value);
  if (time.chance(0.5)) return;
  await time.sleep(time.between(200, 900));
  facts.set(name, before);
}

/** Replaces each node of version 1, and starts no more of them. */
async function finishDeploy(world) {
  world.versions = [2];
  for (const node of world.nodes) if (node.version === 1) world.replace(node);
}

/** Stops every node, and starts new ones on an older copy of the store once all requests on their way have landed. */
async function restoreBackup(world) {
  const { time, database } = world;
  const [backup, from] = [database.backUp(), time.moment()];
  await time.sleep(time.between(50, 700));
  world.forgotten = { from, to: time.moment(), at: time.now };
  world.isDown = true;
  for (const node of world.nodes) world.replace(node, 100);
  await time.sleep(950);
  await database.restore(backup);
  world.isDown = false;
}

/** Schedules all that happens to a world from outside: to rights, accounts, clocks, versions and the store. */
export function disturb(world) {
  const { time, facts, faults, requesters } = world;
  const later = (kind, work, withinMs = disturbedMs) =>
    world.track(time.sleep(time.between(1, withinMs)).then(() => faults.note(kind) && work(world)));
  const account = () => time.pick(["a", "a", "a", "b"]);
  const changes = {
    "lost right": () =>
      changeFact(world, `right ${time.pick([...requesters.map(({ name }) => name), "mia", "max", "fay"])}`, false),
    fee: (_, name = `fee ${account()}`) => changeFact(world, name, facts.get(name) + 1),
    freeze: () => changeFact(world, `frozen ${account()}`, true),
    embargo: () => changeFact(world, `embargoed ${account()}`, true),
  };
  for (let count = world.changeCount; count > 0; count--) {
    later(...time.pick(Object.entries(changes)), 1200);
  }
  if (world.clocks !== "true") for (let count = time.between(0, 2); count > 0; count--) later("clock step", stepClock);
  if (world.versions.length > 1 && time.chance(0.6)) later("deploy", finishDeploy);
  if (world.isRestored) later("restored backup", restoreBackup, 700);
  if (world.hasPause) later("pause", pauseForAWhile, 500);
  if (requesters.some(({ habits }) => habits.approval === "chain") && time.chance(0.6))
    later("cover", arrangeCover, 200);
}
