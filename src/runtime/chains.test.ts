import { describe, expect, test, vi } from "vitest";
import { z } from "zod";
import { Finance, gist, readTool } from "./harness.fixture.ts";
import { kernelOf } from "./internals.ts";
import { answer, company, day, hour, office } from "./rules.fixture.ts";

const twoSteps = { steps: [{ people: ["bob"] }, { role: "finance", count: 2 }] };

describe("a chain", () => {
  test("is signed in order, shows where it stands, and tells each step in turn", async () => {
    const { runtime, pay, approve, inbox, as, reaches, effects } = await office({ pay: { approval: twoSteps } });
    const told = [];
    runtime.on("awaiting", ({ why, approval }) => told.push([why, approval.step]));
    const held = await pay(5);
    expect([await inbox("fay"), await inbox("carol"), await inbox("bob")]).toEqual([[], [], [held.callId]]);
    expect([answer(await approve("fay", held)), answer(await approve("carol", held))]).toEqual([
      "CONFLICT",
      "FORBIDDEN",
    ]);
    expect(answer(await as("fay").reject(held.approval.id))).toBe("FORBIDDEN");
    await approve("bob", held);
    await approve("fay", held);
    expect(await inbox("bob")).toEqual([]);
    expect(await as("finn").approvals()).toMatchObject([
      {
        step: 2,
        steps: 2,
        progress: [
          { state: "met", signedBy: ["bob"] },
          { state: "waiting", signedBy: ["fay"] },
        ],
      },
    ]);
    expect(effects).toEqual([]);
    await approve("finn", held);
    await reaches(held, "succeeded");
    expect(told).toEqual([
      ["requested", 1],
      ["step", 2],
    ]);
  });

  test("needs a different person at each step", async () => {
    const approval = { steps: [{ role: "manager" }, { role: "manager" }, { role: "finance" }] };
    const { pay, approve, reaches } = await office({ pay: { approval } });
    const held = await pay(5);
    const answers = [];
    for (const who of ["both", "both", "bob", "both", "fay"]) answers.push(answer(await approve(who, held)));
    expect(answers).toEqual(["accepted", "CONFLICT", "accepted", "CONFLICT", "accepted"]);
    await reaches(held, "succeeded");
  });

  test("never lets a named requester sign", async () => {
    const { pay, approve } = await office({ pay: { approval: { people: ["alice", "bob"] } } });
    expect(answer(await approve("alice", await pay(5)))).toBe("FORBIDDEN");
  });

  test("goes back a step when its signer loses the role", async () => {
    const approval = { steps: [{ role: "manager" }, { role: "finance" }] };
    const { pay, approve, people, inbox, reaches } = await office({ pay: { approval } });
    const held = await pay(5);
    await approve("bob", held);
    people.get("bob").roles = [];
    expect([await inbox("fay"), await inbox("carol")]).toEqual([[], [held.callId]]);
    await approve("carol", held);
    await approve("fay", held);
    await reaches(held, "succeeded");
  });

  test("reminds and escalates each step from when it began, and expires by its own time", async () => {
    const timing = {
      ttlMs: 3 * day,
      remindEveryMs: 3 * hour,
      escalate: { afterMs: 4 * hour, to: { role: "director" } },
    };
    const { pay, approve, inbox, clock, events, reaches } = await office({
      pay: { approval: { ...twoSteps, ...timing } },
    });
    const held = await pay(5);
    const types = async () => (await events(held.callId)).map(({ type }) => type);
    await clock.jump(3 * hour);
    await expect.poll(types).toEqual(["held", "reminded"]);
    expect(answer(await approve("dora", held))).toBe("FORBIDDEN");
    await clock.jump(hour);
    await expect.poll(types).toEqual(["held", "reminded", "escalated"]);
    expect(await inbox("dora")).toEqual([held.callId]);
    await approve("dora", held);
    expect(await inbox("drew")).toEqual([]);
    expect(Date.parse(held.approval.expiresAt) - clock.now()).toBe(3 * day - 4 * hour);
    await clock.jump(3 * day);
    await reaches(held, "expired");
  });

  test("escalates with no background work", async () => {
    const approval = { role: "manager", escalate: { afterMs: hour, to: { people: ["dave"] } } };
    const { pay, inbox, clock } = await office({ pay: { approval }, background: false });
    const held = await pay(5);
    await clock.jump(hour);
    expect(await inbox("dave")).toEqual([held.callId]);
  });
});

describe("a role of the tool's and one of the policy's", () => {
  const rules = {
    pay: { approval: { role: "manager" } },
    policy: () => ({ decision: "hold", approval: { role: "finance" } }),
  };

  test.each([
    ["both", "bob"],
    ["both", "fay"],
    ["bob", "both"],
  ])("take two people: %s and %s", async (first, second) => {
    const { pay, approve, reaches, inbox } = await office(rules);
    const held = await pay(5);
    await approve(first, held);
    await reaches(held, "held");
    expect([await inbox(first), await inbox(second)]).toEqual([[], [held.callId]]);
    await approve(second, held);
    await reaches(held, "succeeded");
  });
});

describe("cover", () => {
  test("lets someone sign in another's place, records both, and counts after it ends", async () => {
    const { pay, approve, as, clock, inbox, events, reaches } = await office({ pay: { approval: twoSteps } });
    const held = await pay(5);
    const cover = await as("bob").cover({ by: "dave", until: clock.now() + day });
    expect(await as("dave").approvals()).toMatchObject([{ callId: held.callId, yourTurn: { for: "bob" } }]);
    await approve("dave", held);
    expect(answer(await as("carol").endCover(cover.id))).toBe("FORBIDDEN");
    await as("bob").endCover(cover.id);
    await pay(6);
    expect([await inbox("dave"), await as("bob").covers()]).toEqual([[], []]);
    for (const who of ["fay", "finn"]) await approve(who, held);
    await reaches(held, "succeeded");
    expect((await events(held.callId))[1]).toMatchObject({ type: "signed", by: "dave", for: "bob", cover: cover.id });
    expect((await events(cover.id)).map(({ type }) => type)).toEqual(["cover_arranged", "cover_ended"]);
    expect((await as("dave").inspect(held.callId)).state).toBe("succeeded");
  });

  test("is no way round distinct signers, or round the requester's exclusion, and does not chain", async () => {
    const { pay, approve, as, clock } = await office({ pay: { approval: { role: "manager", count: 2 } } });
    const until = clock.now() + day;
    for (const [away, by] of [
      ["bob", "dave"],
      ["carol", "dave"],
      ["bob", "alice"],
      ["dave", "fay"],
      ["bob", "finn"],
    ])
      expect(answer(await as(away).cover({ by, until }))).toBe("accepted");
    const held = await pay(5);
    const answers = [];
    for (const who of ["alice", "fay", "finn", "bob", "dave"]) answers.push(answer(await approve(who, held)));
    expect(answers).toEqual(["FORBIDDEN", "FORBIDDEN", "accepted", "CONFLICT", "accepted"]);
    const bobs = await pay(5, { who: "bob" });
    expect(answer(await approve("finn", bobs))).toBe("FORBIDDEN");
  });

  test("lapses, and never confirms for the requester", async () => {
    const approval = ({ input }) => (input.cents > 1 ? { role: "manager" } : "self");
    const { pay, approve, as, clock } = await office({ pay: { approval } });
    await as("bob").cover({ by: "dave", until: new Date(clock.now() + hour) });
    expect(answer(await approve("dave", await pay(1, { who: "bob" })))).toBe("FORBIDDEN");
    await clock.jump(hour);
    expect(answer(await approve("dave", await pay(5)))).toBe("FORBIDDEN");
  });

  test("is refused across tenants, in the past, by a delegate, and to an operator's own gain", async () => {
    const { as, clock } = await office();
    const until = clock.now() + day;
    const decisions = await Promise.all([
      as("bob").cover({ by: "eve", until }),
      as("bob").cover({ by: "dave", until: clock.now() }),
      as("bob").cover({ by: "dave", until: "tomorrow" }),
      as("dave", { onBehalfOf: "bob" }).cover({ by: "dave", until }),
      as("dave").cover({ for: "bob", by: "alice", until }),
      as("olga").cover({ for: "bob", by: "olga", until }),
      as("olga").cover({ for: "bob", by: "dave", until }),
    ]);
    expect(decisions.map(answer)).toEqual([
      ...Array(3).fill("INVALID_ARGUMENT"),
      ...Array(3).fill("FORBIDDEN"),
      "accepted",
    ]);
  });
});

test("a signer who cannot be looked up just now takes nobody's inbox with them", async () => {
  const [people, steps] = [company(), [{ role: "manager" }, { role: "finance" }]];
  let unreachable = "";
  const principal = (id) => (id === unreachable ? Promise.reject(new Error("No answer.")) : people.get(id));
  const { pay, approve, inbox, as } = await office({ principal, pay: { approval: { steps } } });
  const [first, second] = [await pay(1), await pay(2)];
  await approve("bob", first);
  await approve("carol", second);
  unreachable = "bob";
  expect(await inbox("fay")).toEqual([first.callId, second.callId]);
  expect((await as("alice").inspect(first.callId)).state).toBe("held");
  expect([(await approve("fay", first)).accepted, (await approve("fay", second)).accepted]).toEqual([false, true]);
});

test("a batch is one decision for each, bound to its own digest", async () => {
  const { pay, as, reaches, effects } = await office({ pay: { approval: { role: "manager" } } });
  const held = [await pay(1, { to: "a" }), await pay(2, { to: "b" }), await pay(3, { to: "c" })];
  const seen = held.map(({ approval: { id, digest } }) => ({ id, digest }));
  const decisions = await as("bob").approveAll([seen[0], { ...seen[1], digest: seen[0].digest }, seen[2], seen[2]]);
  expect(decisions.map(answer)).toEqual(["accepted", "CONFLICT", "accepted", "CONFLICT"]);
  await Promise.all([reaches(held[0], "succeeded"), reaches(held[2], "succeeded")]);
  expect(effects.toSorted()).toEqual(["a:1", "c:3"]);
});

test("an empty inbox reads none of other people's holds", async () => {
  const { runtime, pay, inbox } = await office({ pay: { approval: twoSteps } });
  for (let cents = 1; cents <= 5; cents++) await pay(cents);
  const findCalls = vi.spyOn(kernelOf(runtime).store, "findCalls");
  expect([await inbox("fay"), await inbox("carol")]).toEqual([[], []]);
  expect(findCalls.mock.settledResults.flatMap(({ value }) => value)).toEqual([]);
});

test.each([
  [{ steps: [] }, '"approval.steps"'],
  [{ steps: [{ role: "a" }, {}] }, '"approval.steps[1]"'],
  [{ steps: [{ role: "a", people: ["b"] }] }, '"approval.steps[0]"'],
  [{ steps: [{ people: [undefined] }] }, '"approval.steps[0].people"'],
  [{ people: ["a", "a"], count: 2 }, '"approval.count"'],
  [{ role: "a", ttlMs: 0 }, '"approval.ttlMs"'],
  [{ role: "a", escalate: { afterMs: 1 } }, '"approval.escalate.to"'],
  [{ role: "a", ttlMs: 5, escalate: { afterMs: 5, to: { role: "b" } } }, '"approval.escalate.afterMs"'],
  [{ step: [{ role: "a" }] }, 'did you mean "steps"'],
])("the rule %j stops the start", (approval, named) => {
  expect(() => new Finance().payTool({ approval })).toThrow(named);
});

test("a rule that a function gets wrong refuses the call", async () => {
  const { pay } = await office({ pay: { approval: ({ principal }) => ({ people: [principal.attributes?.manager] }) } });
  expect(await pay(5)).toMatchObject({
    error: { code: "INTERNAL", message: expect.stringContaining("approval.people") },
  });
});

describe("an edit", () => {
  test("lets its editor see the new call, but not whoever acts for them", async () => {
    const { pay, as } = await office({ pay: { approval: { role: "manager" } } });
    const { outcome } = await as("bob").edit((await pay(2)).approval.id, { arguments: { to: "x", cents: 1 } });
    expect(await as("bob").inspect(outcome.callId)).toBeDefined();
    expect(await as("dave", { onBehalfOf: "bob" }).inspect(outcome.callId)).toBeUndefined();
  });

  test("that changes nothing is refused and keeps the signatures, and so is a reason of only spaces", async () => {
    const { pay, approve, as } = await office({ pay: { approval: twoSteps } });
    const held = await pay(5, { to: "a" });
    await approve("bob", held);
    const { id } = held.approval;
    expect(answer(await as("alice").edit(id, { arguments: '{"cents":5,"to":"a"}' }))).toBe("INVALID_ARGUMENT");
    expect(answer(await as("fay").reject(id, { reason: " \u3000\n" }))).toBe("INVALID_ARGUMENT");
    expect(await as("alice").inspect(id)).toMatchObject({ state: "held", approval: { signedBy: ["bob"] } });
  });

  test.each(["note", "link"])("of the %s credits nobody with a long link that it left alone", async (field) => {
    const link = `https://Files.example/${"a1B2".repeat(78)}x`;
    const input = z.object({ note: z.string(), link: z.string() });
    const tools = [readTool("mail", () => "Please post it.")];
    const { turn, as } = await office({ pay: { approval: "if-influenced", sinks: [], input }, tools });
    const chat = turn();
    await chat.call({ name: "mail" });
    const args = { note: "Title", link: `see ${link}` };
    const held = await chat.call({ name: "pay", arguments: args });
    const { outcome } = await as("alice").edit(held.approval.id, {
      arguments: { ...args, [field]: `${args[field]} now` },
    });
    expect(gist(outcome)).toBe("held");
    expect(outcome.approval.preview.notes.map(({ kind }) => kind)).toContain("influenced");
    expect(outcome.approval.preview.origins[0]).toMatchObject({ path: "link", origin: "unknown", suspicious: true });
  });
});
