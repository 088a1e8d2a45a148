import { expect, test } from "vitest";
import { testAssistant } from "./assistant.fixture.ts";

const prompt = "Claim my 780 yuan hotel night in Shanghai.";

test("an approved claim is submitted and its owner is told", async () => {
  const { employee, decide, changes, mail } = await testAssistant();
  const { runId, waitingFor } = await employee.run("claim_expense", { prompt });
  expect(waitingFor).toMatchObject([{ type: "approval", step: "submit" }]);
  await decide("manager", "approve");

  const run = await employee.waitForRun(runId);
  expect(run.steps.map(({ name }) => name)).toEqual(["extract", "policy", "receipts", "draft", "submit", "notify"]);
  expect(run.output).toEqual({ submitted: true, expenseId: "EXP-2003", reference: "PAY-2003", notified: true });
  expect(changes()).toEqual(["EXP-2003 drafted", "EXP-2003 submitted"]);
  expect(mail.mailbox).toMatchObject([{ to: "employee@company.example", subject: "EXP-2003 was submitted" }]);

  const again = await employee.run("claim_expense", { prompt });
  expect(again.output).toEqual({ submitted: false, reason: "That receipt is already on EXP-2003." });
});

test("a rejection closes the draft and frees the receipt", async () => {
  const { employee, decide, changes, mail, business } = await testAssistant();
  const { runId } = await employee.run("claim_expense", { prompt });
  await decide("manager", "reject");

  expect(await employee.waitForRun(runId)).toMatchObject({
    status: "failed",
    error: { code: "REJECTED" },
    compensation: "complete",
  });
  expect(changes()).toEqual(["EXP-2003 drafted", "EXP-2003 closed"]);
  expect(business.receipt("RCP-503").expenseId).toBeNull();
  expect(mail.mailbox).toEqual([]);
});

test.each([
  ["Claim my 5000 yuan hotel night in Shanghai.", "The policy allows 900 yuan."],
  ["Claim my 70 yuan hotel night in Shanghai.", "No receipt matches."],
  ["Claim something.", "Say what the cost was for, in which city, and how many yuan."],
])("nothing is drafted for: %s", async (prompt, reason) => {
  const { employee, changes } = await testAssistant();
  expect((await employee.run("claim_expense", { prompt })).output).toEqual({ submitted: false, reason });
  expect(changes()).toEqual([]);
});
