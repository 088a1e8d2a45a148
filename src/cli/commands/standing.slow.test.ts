import { Command } from "commander";
import { expect, onTestFinished, test, vi } from "vitest";
import { systemClock } from "../../core/model/clock.ts";
import { gist, tempFile } from "../../runtime/harness.fixture.ts";
import { day, office } from "../../runtime/rules.fixture.ts";
import * as approvals from "./approvals.ts";
import * as budgets from "./budgets.ts";
import * as cover from "./cover.ts";
import * as grants from "./grants.ts";
import * as pause from "./pause.ts";

/** A running process, and the commands beside it. They run in this process, but open the store as an operator's would. */
async function beside(options) {
  const path = tempFile();
  const log = vi.spyOn(console, "log").mockImplementation(() => {});
  onTestFinished(() => log.mockRestore());
  async function run(line) {
    const program = new Command().exitOverride();
    for (const { register } of [approvals, budgets, cover, grants, pause]) register(program);
    log.mockClear();
    await program.parseAsync([...line.split(" "), "--store", path], { from: "user" });
    return log.mock.calls.join("\n");
  }
  return { run, ...(await office({ path, clock: systemClock, ...options })) };
}

test("an operator remembers an approval, sees its use, revokes it and pauses the tool", async () => {
  const daily = { name: "daily", amounts: { pay: ({ input }) => input.cents }, limit: 500, window: { ms: day } };
  const { run, pay, wait, effects } = await beside({ pay: { approval: "self", remember: true }, budgets: [daily] });
  const held = await pay(100, { to: "acme" });
  const [grant] = /grant_\w+/.exec(await run(`approvals approve ${held.callId} --remember 1h --same to --times 5`));
  await wait(held);
  expect(gist(await pay(50, { to: "acme" }))).toBe("succeeded");
  expect(await run("grants list")).toMatch(/alice +pay +1 of 5 +to is "acme"/);
  expect(await run("budgets")).toMatch(/daily +150 +500 +350 .* alice/);
  await run(`grants revoke ${grant}`);
  const asked = await pay(60, { to: "acme" });

  const [id] = /pause_\w+/.exec(await run("pause --tool pay --reason Audit"));
  await run(`approvals approve ${asked.callId}`);
  expect(await run("pauses")).toMatch(/tool pay +Audit/);
  expect(effects).toHaveLength(2);
  await run(`resume ${id}`);
  expect(gist(await wait(asked))).toBe("succeeded");
});

test("an operator arranges cover, and approves like calls from one list", async () => {
  const { run, pay, wait, inbox } = await beside({
    pay: { approval: { people: ["bob"] }, fields: { cents: { currency: "USD", decimals: 2 } } },
  });
  const held = [await pay(10), await pay(20)];
  const [id] = /cover_\w+/.exec(await run("cover add --for bob --by dave --tenant acme --until 14d"));
  expect([await inbox("dave"), await run("cover list")]).toEqual([
    held.map(({ callId }) => callId),
    expect.stringMatching(/bob +dave/),
  ]);
  await run(`cover end ${id}`);
  expect(await inbox("dave")).toEqual([]);
  const listed = await run("approvals batches");
  expect(listed).toContain("2 × pay; cents 0.3 USD in all");
  await run(/countersign (approvals approve-all .*)/.exec(listed)[1]);
  expect((await Promise.all(held.map((each) => wait(each)))).map(gist)).toEqual(["succeeded", "succeeded"]);
});

test("a pause of a principal or client that no call names comes with a warning", async () => {
  const { run, pay } = await beside();
  const warn = vi.spyOn(console, "error").mockImplementation(() => {});
  onTestFinished(() => warn.mockRestore());
  await pay(1, { signIn: { client: "agent" } });
  await run("pause --principal alice --client agent");
  expect(warn).not.toHaveBeenCalled();
  await run("pause --principal Alice --client agnet");
  expect(warn).toHaveBeenCalledTimes(2);
});
