import { describe, expect, test } from "vitest";
import { mcpServer, text, tool } from "../../sources/mcp/http-server.fixture.ts";
import { eras, outcomeOf, serveConfig } from "../serve.fixture.ts";

/** A user who picks the choice that fits `wanted` at the first question, and declines every later one. */
async function remembering(wanted, { era, rules = { remember: true } } = {}) {
  const upstream = await mcpServer([
    tool("send", { to: "string", bcc: "string", body: "string" }, () => text("sent")),
    tool("move", { source: "string", destination: "string" }, () => text("moved")),
  ]);
  const gateway = await serveConfig({
    sources: { own: { url: upstream.url, tools: { send: rules, move: rules } } },
    mcp: { elicitFrom: ["alice-agent"] },
  });
  function answer({ requestedSchema: { properties } }) {
    if (client.questions.length > 1) return { action: "decline" };
    const remember = properties.remember?.enum.find((label) => wanted.test(label));
    return { action: "accept", content: { approve: true, ...(remember && { remember }) } };
  }
  const client = await gateway.connect("alice", { era, answer });
  async function ran(name, ...calls) {
    const statuses = [];
    for (const args of calls) statuses.push(outcomeOf(await client.call(name, args)).status === "succeeded");
    expect(upstream.calls.map((call) => call.arguments)).toEqual(calls.filter((_args, index) => statuses[index]));
    return statuses;
  }
  return { gateway, client, ran };
}

const [ann, bo] = [{ to: "ann@a.example" }, { to: "bo@b.example" }];

describe.each(eras)("a %s client's user can stop being asked", (era) => {
  test("for an hour", async () => {
    const { ran, gateway } = await remembering(/whatever/, { era });
    expect(await ran("send", ann, bo)).toEqual([true, true]);
    const [{ createdAt, expiresAt }] = await gateway.runtime.as("alice").grants();
    expect(Date.parse(expiresAt) - Date.parse(createdAt)).toBe(3_600_000);
  });

  test("for this recipient, and no further one", async () => {
    const { ran } = await remembering(/to is "ann@a.example"/, { era });
    expect(await ran("send", ann, { ...ann, body: "More" }, bo, { ...ann, bcc: bo.to })).toEqual([
      true,
      true,
      false,
      false,
    ]);
  });

  test("under this folder", async () => {
    const { ran } = await remembering(/under "\/work\/app"/, { era });
    const moves = ["/work/app/b", "/work/app/src/c", "/work/app/../d", "/work/apple/e"];
    const calls = moves.map((destination) => ({ source: "/work/app/a", destination }));
    expect(await ran("move", ...calls)).toEqual([true, true, false, false]);
  });
});

test.each([
  ["makes no choice", /nothing like it/, { remember: true }],
  ["chooses to be asked", /^Ask/, { remember: true }],
  ["has a tool that can't be remembered", /whatever/, {}],
])("a user who %s is asked again", async (_case, wanted, rules) => {
  const { ran, gateway } = await remembering(wanted, { rules });
  expect(await ran("send", ann, bo)).toEqual([true, false]);
  expect(await gateway.runtime.as("alice").grants()).toEqual([]);
});
