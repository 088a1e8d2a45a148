import { expect, test } from "vitest";
import { Finance, gist } from "../../runtime/harness.fixture.ts";
import { testTool } from "./index.ts";

test("one line takes a tool through its checks, its approval and its effect", async () => {
  const finance = new Finance();
  const submit = finance.submitTool({ roles: ["employee"] });
  const outcomes = [
    await testTool(submit, { id: [] }, { as: "alice" }),
    await testTool(submit, { id: "large" }),
    await testTool(submit, { id: "large" }, { as: { id: "alice" } }),
    await testTool(submit, { id: "large" }, { as: "alice" }),
    await testTool(submit, { id: "large" }, { as: "alice", approve: true }),
  ];
  expect(outcomes.map(gist)).toEqual(["INVALID_ARGUMENT", "FORBIDDEN", "UNKNOWN_TOOL", "held", "succeeded"]);
  expect(finance.effects).toEqual(["large"]);
});
