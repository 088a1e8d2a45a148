import { expect, test } from "vitest";
import { parse } from "yaml";
import { data, mcpServer, tool } from "../../sources/mcp/http-server.fixture.ts";
import { blocksIn, pageOf } from "../http/docs.fixture.ts";
import { serveConfig } from "../serve.fixture.ts";

test("the company gateway's rules do what the manual says", async () => {
  const issues = [];
  const upstream = await mcpServer([
    tool("search_issues", { query: "string" }, ({ query }) =>
      data({ issues: issues.filter(({ reference }) => reference === query) }),
    ),
    tool("close_issue", { number: "integer" }, () => data({})),
    tool("create_issue", { project: "string", reference: "string" }, (issue) => {
      issues.push({ ...issue, number: 1 });
      throw new Error("The tracker broke after saving.");
    }),
  ]);
  const { tools } = parse(blocksIn("yaml", pageOf("company-gateway"))[0]).sources.tracker;
  Object.assign(tools.create_issue, parse(blocksIn("yaml", pageOf("gateway"))[0]).create_issue);
  const { runtime } = await serveConfig({ sources: { tracker: { url: upstream.url, tools } } });
  const [alice, bob] = ["alice", "bob"].map((id) => runtime.as(id));
  const file = (project) =>
    alice.turn({ conversation: project }).call({ name: "create_issue", arguments: { project } });

  expect(await file("legal")).toMatchObject({ status: "failed", error: { code: "FORBIDDEN" } });
  const { callId, approval } = await file("security");
  expect((await alice.approve(approval.id, { digest: approval.digest })).accepted).toBe(false);
  expect((await bob.approve(approval.id, { digest: approval.digest })).accepted).toBe(true);
  expect(await alice.wait(callId)).toMatchObject({ status: "succeeded", output: { number: 1 } });
  expect(issues).toHaveLength(1);
});
