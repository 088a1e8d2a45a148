import { writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { Command } from "commander";
import { expect, test, vi } from "vitest";
import { parse } from "yaml";
import { defineWorkflow } from "../../index.ts";
import { kernelOf } from "../../runtime/internals.ts";
import { office } from "../../runtime/rules.fixture.ts";
import { createApiKey } from "../../server/auth/api-keys.ts";
import { browser } from "../../server/auth/browser.fixture.ts";
import { registerKeys } from "../../server/auth/stored-keys.ts";
import { eventually, serve, temporaryFolder } from "../../server/http/server.fixture.ts";
import { register } from "./keys.ts";

async function keys(...words) {
  const program = new Command().exitOverride();
  register(program);
  const print = vi.spyOn(console, "log").mockImplementation(() => {});
  try {
    await program.parseAsync(["keys", ...words], { from: "user" });
    return print.mock.calls.join("\n");
  } finally {
    print.mockRestore();
  }
}

test("the printed entry makes the printed key work, as an agent's unless told otherwise", async () => {
  const printed = await keys("create", "bot: #1", "--principal", "007");
  const [key] = printed.match(/csk_\S+/);
  const config = printed.slice(printed.indexOf("auth:"));
  expect(config).not.toContain(key);
  const person = JSON.parse(await keys("create", "laptop", "--principal", "bob", "--can-approve", "--json"));
  const old = JSON.parse(await keys("create", "old", "--principal", "bob", "--expires", "2020-01-31", "--json"));

  const { bearer } = await serve({ auth: { apiKeys: [...parse(config).auth.apiKeys, person.entry, old.entry] } });
  expect((await bearer(key).ok("GET api/session")).user).toMatchObject({ id: "007", can: { approve: false } });
  expect((await bearer(person.key).ok("GET api/session")).user).toMatchObject({ id: "bob", can: { approve: true } });
  for (const token of [old.key, person.entry.hash])
    expect((await bearer(token).send("GET api/calls")).status).toBe(401);
});

test("a date that can't be read is refused", async () => {
  await expect(keys("create", "n", "--principal", "p", "--expires", "01/02/2030")).rejects.toThrow("2030-01-31");
});

test("a link signs in to a server that is running on the store", async () => {
  const file = join(temporaryFolder(), "store.db");
  const { url } = await serve({ file });
  const visitor = browser();
  await visitor.step(await keys("link", "olga", "--store", file, "--url", `${url}/`));
  expect((await visitor.page(url)).session.user.id).toBe("olga");
  await expect(keys("link", "olga", "--store", file, "--url", "localhost:8787")).rejects.toThrow("http://");
});

test("a link has the config's address, and neither it nor a revocation needs the sources' variables", async () => {
  const folder = temporaryFolder();
  const { url, as } = await serve({ file: join(folder, "countersign.db") });
  const config = join(folder, "countersign.yaml");
  writeFileSync(config, `server: { port: ${new URL(url).port} }\nsources:\n  own:\n    command: $\{NOT_SET_HERE}\n`);
  const visitor = browser();
  await visitor.step(await keys("link", "olga", "--config", config));
  expect((await visitor.page(url)).session.user.id).toBe("olga");
  await as("alice's agent").ok("GET api/calls");
  expect(await keys("revoke", "alice's agent", "--config", config)).toContain("Revoked the key");
});

test("a revoked key is refused on every node, for good, and its held calls and runs are withdrawn", async () => {
  const file = join(temporaryFolder(), "store.db");
  const nodes = [await serve({ file }), await serve({ file })];
  const [agent, alice] = [nodes[0].as("alice's agent"), nodes[1].as("alice")];
  const held = await agent.call("send_payment", { to: "x", amount: 500 });
  const { runId } = await agent.ok("POST api/runs", { name: "delivery" });
  const her = await alice.call("send_payment", { to: "y", amount: 500 });
  await expect(keys("revoke", "alices agent", "--store", file)).rejects.toThrow(`Did you mean "alice's agent"?`);
  await keys("revoke", "alice's agent", "--store", file);

  for (const node of [...nodes, await serve({ file })]) {
    await eventually(async () => expect((await node.as("alice's agent").send("GET api/calls")).status).toBe(401));
  }
  expect((await alice.outcome(held)).error).toMatchObject({
    code: "CANCELLED",
    message: expect.stringContaining("revoked"),
  });
  await eventually(async () => expect((await alice.ok(`GET api/runs/${runId}`)).status).toBe("stopped"));
  expect((await alice.ok(`GET api/calls/${her.callId}`)).state).toBe("held");

  // As from a request that was let in before the revocation, and was slow.
  const turn = nodes[0].runtime.as("alice", { client: "alice's agent" }).turn({ conversation: "c" });
  const late = await turn.call({ name: "send_payment", arguments: { to: "z", amount: 500 } });
  expect((await alice.outcome(late)).error.code).toBe("CANCELLED");
});

test("a revoked key's workflow still takes back what it had done", async () => {
  const file = join(temporaryFolder(), "store.db");
  const order = defineWorkflow({
    name: "order",
    async run({ step }) {
      await step.call("pay", "send_payment", { to: "x", amount: 5 });
      await step.event("arrived");
    },
  });
  const policy = ({ tool }) => (tool === "refund_payment" ? { decision: "hold" } : "allow");
  const { as, bank, runtime } = await serve({ file, runtime: { workflows: [order], policy } });
  await as("alice's agent").ok("POST api/runs", { name: "order" });
  await eventually(() => expect(bank.transfers).toHaveLength(1));
  await keys("revoke", "alice's agent", "--store", file);
  await eventually(async () => expect(await runtime.as("alice").approvals()).toHaveLength(1));
  await kernelOf(runtime).withdraw({ client: "alice's agent" }, { message: "Again." });
  await as("alice").approve({ approval: (await runtime.as("alice").approvals())[0] });
  await eventually(() => expect(bank.transfers.map(({ amount }) => amount)).toEqual([5, -5]));
});

/** Starts a server for each config in turn, on one store. Each entry is `[key, name]`. */
function renaming() {
  const file = join(temporaryFolder(), "store.db");
  const [first, second] = ["1", "2"].map((name) => createApiKey({ name, principal: "alice" }));
  let [node, count] = [undefined, 0];
  return {
    ...{ file, first, second },
    async configure(...entries) {
      await node?.close();
      node = await serve({ file, auth: { apiKeys: entries.map(([{ entry }, name]) => ({ ...entry, name })) } });
    },
    async openWork({ key }) {
      const { callId } = await node.bearer(key).call("send_payment", { to: `payee ${count++}`, amount: 500 });
      const { runId } = await node.bearer(key).ok("POST api/runs", { name: "delivery" });
      return async () => {
        const { store } = kernelOf(node.runtime);
        const [[call], run] = [await store.calls([callId]), await store.record("run", runId)];
        return [call.state, run.body.cancel ? "cancelled" : "open"].join();
      };
    },
  };
}
const expectWithdrawn = (work) => eventually(async () => expect(await work()).toBe("cancelled,cancelled"));

test("a renamed key's work is withdrawn under each name that it had, and the advice is to remove its entry", async () => {
  const { file, first, configure, openWork } = renaming();
  const work = [];
  for (const name of ["old", "middle", "new"]) {
    await configure([first, name]);
    work.push(await openWork(first));
  }
  expect(await keys("revoke", "new", "--store", file)).toMatch(/Remove its entry from the config.*backup/s);
  for (const each of work) await expectWithdrawn(each);
});

test.each([
  ["one that took its old name", undefined],
  ["one that it swapped names with", "new"],
])("and not that of %s", async (_, secondsName) => {
  const { file, first, second, configure, openWork } = renaming();
  await configure([first, "old"], ...(secondsName ? [[second, secondsName]] : []));
  const [own, others] = [[await openWork(first)], secondsName ? [await openWork(second)] : []];
  await configure([first, "new"], [second, "old"]);
  own.push(await openWork(first));
  others.push(await openWork(second));
  await keys("revoke", "new", "--store", file);
  for (const each of own) await expectWithdrawn(each);
  await configure([second, "old"]);
  for (const each of others) expect(await each()).toBe("held,open");
});

test("a key that was renamed while no server ran is withdrawn under its old name too", async () => {
  const { file, first, configure, openWork } = renaming();
  await configure([first, "old"]);
  const work = await openWork(first);
  const config = join(dirname(file), "countersign.yaml");
  writeFileSync(config, JSON.stringify({ store: file, auth: { apiKeys: [{ ...first.entry, name: "new" }] } }));
  await keys("revoke", "new", "--config", config);
  await expectWithdrawn(work);
});

test("a renamed key's grants end with it, but not those of the key that has its old name", async () => {
  const { first, second } = renaming();
  const { runtime, ops, pay, as, clock } = await office({ pay: { approval: "self", remember: true } });
  const configure = async (...entries) => {
    await clock.jump(1000);
    await registerKeys(
      runtime,
      entries.map(([{ entry }, name]) => ({ ...entry, name })),
      "countersign.yaml",
    );
    await clock.jump(1000);
  };
  const grantFrom = async ({ approval }) =>
    (await as("alice").approve(approval.id, { ...approval, remember: {} })).grant;
  await configure([first, "old"]);
  const own = await pay(1, { signIn: { client: "old" } });
  await configure([first, "new"], [second, "old"]);
  const others = await pay(2, { signIn: { client: "old" } });
  const [, kept] = [await grantFrom(own), await grantFrom(others)];
  // A rotation hands the first key's work on, and then the entry is removed.
  await configure([createApiKey({ name: "3", principal: "alice" }), "new"], [second, "old"]);
  expect(await ops.grants()).toHaveLength(2);
  await configure([second, "old"]);
  expect(await ops.grants()).toEqual([kept]);
});
