import { expect, test } from "vitest";
import { defineTool, file } from "../../../index.ts";
import { serve } from "../server.fixture.ts";

const turn = { conversation: "c", turn: "m1" };
const stepWith = (name, given) => ({
  ...turn,
  response: "r1",
  calls: [{ id: "a", name, arguments: JSON.stringify(given) }],
});

test("a step's hold is released only by the ledger, and only with the arguments that were signed", async () => {
  const { as, bank } = await serve();
  const answerTo = async (who, amount) =>
    (await as(who).ok("POST api/steps", stepWith("send_payment", { to: "x", amount }))).answers[0];
  const { hold, outcome } = await answerTo("alice's agent", 500);
  expect((await answerTo("alice's agent", 500)).hold.id).toBe(hold.id);
  expect((await answerTo("dave", 500)).outcome.callId).not.toBe(outcome.callId);
  await as("bob").approve({ approval: hold });
  expect((await answerTo("alice's agent", 500)).outcome.status).toBe("succeeded");
  expect((await answerTo("alice's agent", 900)).outcome.status).toBe("held");
  expect(bank.transfers).toEqual([{ to: "x", amount: 500 }]);
});

test("a step offers and runs only the caller's tools", async () => {
  const { as } = await serve();
  const offered = async (who) => JSON.stringify((await as(who).ok("POST api/steps/prepare", turn)).tools);
  expect(await offered("bob")).toContain("close_books");
  expect(await offered("alice")).not.toContain("close_books");
  const { answers } = await as("alice").ok("POST api/steps", stepWith("close_books", {}));
  expect(answers[0].outcome.status).toBe("failed");
});

test("a step is given its caller's own files, and of too many the newest", async () => {
  const execute = () => file(Buffer.alloc(5), { mediaType: "image/png" });
  const scan = defineTool({ name: "scan", description: "Scan.", effect: "read", input: { type: "object" }, execute });
  const { as } = await serve({ runtime: { tools: [scan], agents: [], limits: { fileBytes: 5 } } });
  const filesOf = [];
  while (filesOf.length < 5) filesOf.push({ callId: (await as("alice").call("scan", {})).callId, tool: "scan" });
  const given = async (who) => Object.keys((await as(who).ok("POST api/steps/prepare", { ...turn, filesOf })).files);
  expect((await given("alice")).sort()).toEqual(filesOf.slice(1).map(({ callId }) => callId));
  expect(await given("dave")).toEqual([]);
});
