import { ProtocolError } from "@modelcontextprotocol/server";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { isAnsweredError, isRefusal } from "../../core/model/errors.ts";
import { data, mcpServer, readOnly, text, tool } from "./http-server.fixture.ts";
import { mcpTools } from "./index.ts";
import { seatServer } from "./seats.fixture.ts";

const patiently = { timeout: 20_000 };

/** `run` says what the pipeline would conclude: a refusal means that nothing happened, any other throw is unknown. */
async function connect(options) {
  const warnings = [];
  const { tools, close } = await mcpTools({ ...options, onWarning: (warning) => warnings.push(warning) });
  onTestFinished(close);
  async function run(name, input = {}, principal = { id: "alice" }) {
    const context = { input, principal, idempotencyKey: "key-1", callId: "c1", signal: new AbortController().signal };
    try {
      return { output: await tools.find((each) => each.name === name).execute(context) };
    } catch (error) {
      if (isAnsweredError(error)) return { answered: error.message };
      return isRefusal(error) ? { refused: error.code, message: error.message } : { unknown: true };
    }
  }
  return { tools, run, warnings };
}

describe("listing", () => {
  const five = ["a", "b", "c", "d", "e"].map((name) => tool(name, {}, () => text(name)));

  test("reads a paged list to its end", async () => {
    const { tools, warnings } = await connect({ url: (await mcpServer(five, { pageSize: 2 })).url });
    expect(tools.map(({ name }) => name)).toEqual(["a", "b", "c", "d", "e"]);
    expect(warnings).toEqual([]);
  });

  test("stops with a warning at a cursor that never moves", async () => {
    const { tools, warnings } = await connect({ url: (await mcpServer(five, { pageSize: 2, stuckCursor: true })).url });
    expect(tools.map(({ name }) => name)).toEqual(["a", "b"]);
    expect(warnings).toEqual([expect.stringContaining("repeated a cursor")]);
  });

  test("believes a read-only mark only when told to", async () => {
    const { url } = await mcpServer([tool("peek", {}, () => text(""), readOnly)]);
    expect((await connect({ url })).tools).toMatchObject([{ effect: "write", approval: "self" }]);
    expect((await connect({ url, trustAnnotations: true, prefix: "x_" })).tools).toMatchObject([
      { name: "x_peek", effect: "read" },
    ]);
  });

  test("rejects a rule for a tool that the server lacks", async () => {
    await expect(mcpTools({ url: (await mcpServer(five)).url, tools: { z: {} } })).rejects.toThrow('no tool "z"');
  });
});

describe("a child process", () => {
  test("that dies after acting is not sent the change again, and is restarted for the next", async () => {
    const seats = seatServer();
    const { run } = await connect(seats.address);
    expect(await run("book_seat", { seat: "fatal" })).toEqual({ unknown: true });
    expect(await run("book_seat", { seat: "2B" })).toEqual({ output: { booked: "2B" } });
    expect(seats.booked()).toEqual(["fatal", "2B"]);
  });

  test("that comes back with another definition is not called", async () => {
    const seats = seatServer();
    const { run } = await connect(seats.address);
    seats.describeAs("Books every seat.");
    await run("book_seat", { seat: "fatal" });
    expect(await run("book_seat", { seat: "2B" })).toMatchObject({ refused: "UNAVAILABLE" });
    expect(seats.booked()).toEqual(["fatal"]);
  });

  test("inherits only what is named, and gets each caller's own variables", async () => {
    vi.stubEnv("UNRELATED", "1");
    onTestFinished(() => vi.unstubAllEnvs());
    const authenticate = ({ principal }) => ({ [`FOR_${principal.id}`]: "1" });
    const { run } = await connect({ ...seatServer().address, env: { NAMED: "1" }, authenticate });
    const custom = async (id) =>
      (await run("variables", {}, { id })).output.names.filter((name) => /^(FOR_|NAMED|UNREL)/.test(name));
    expect(await custom("ann")).toEqual(["NAMED", "FOR_ann"]);
    expect(await custom("bo")).toEqual(["NAMED", "FOR_bo"]);
  });
});

describe("over HTTP", () => {
  test("the caller and the idempotency key go downstream", async () => {
    const upstream = await mcpServer([tool("pay", {}, () => text("ok"))]);
    const { run } = await connect({ url: upstream.url, headers: { Authorization: "Bearer shared" } });
    await run("pay", {}, { id: "张三", tenant: "acme", roles: ["a,b"] });
    expect(upstream.calls).toMatchObject([
      {
        meta: { "countersign/principal": { id: "张三", tenant: "acme" }, "countersign/idempotencyKey": "key-1" },
        headers: {
          authorization: "Bearer shared",
          "idempotency-key": "key-1",
          "countersign-principal": encodeURIComponent("张三"),
          "countersign-roles": "a%2Cb",
        },
      },
    ]);
  });

  test("a connection cut in mid-change is unknown, and nothing is resent", async () => {
    const upstream = await mcpServer([
      tool("pay", {}, () => new Promise(() => upstream.cutConnections())),
      tool("ping", {}, () => text("up")),
    ]);
    const { run } = await connect({ url: upstream.url });
    expect(await run("pay")).toEqual({ unknown: true });
    await vi.waitFor(async () => expect(await run("ping")).toEqual({ output: "up" }), patiently);
    expect(upstream.count("pay")).toBe(1);
  });

  test.each([
    [503, { unknown: true }],
    [404, { refused: "UNAVAILABLE" }],
  ])("after one HTTP %i it reconnects and lists again", async (status, conclusion) => {
    const upstream = await mcpServer([tool("pay", {}, () => text("ok"))]);
    const { run } = await connect({ url: upstream.url });
    upstream.intercept = () => {
      upstream.intercept = undefined;
      return new Response("", { status });
    };
    expect(await run("pay")).toMatchObject(conclusion);
    expect(await run("pay")).toEqual({ output: "ok" });
    expect([upstream.count("pay"), upstream.listings]).toEqual([1, 2]);
  });

  test("a server that is down refuses, and serves again once it is back", async () => {
    const upstream = await mcpServer([tool("pay", {}, () => text("ok"))]);
    const { run, warnings } = await connect({ url: upstream.url });
    await upstream.stop();
    await vi.waitFor(() => expect(warnings).not.toEqual([]), patiently);
    expect(await run("pay")).toMatchObject({ refused: "UNAVAILABLE" });
    await upstream.restart();
    await vi.waitFor(async () => expect(await run("pay")).toEqual({ output: "ok" }), patiently);
    expect(upstream.count("pay")).toBe(1);
  });
});

describe("results and errors", () => {
  const failing = (message) => () => ({ ...text(message), isError: true });
  const throwing = (code, message) => () => {
    throw new ProtocolError(code, message);
  };

  test.each([
    ["an error result", failing("Disk full"), "write", { answered: "Disk full" }],
    ["an error result", failing("Disk full"), "read", { refused: "CONFLICT", message: "Disk full" }],
    ["a configured refusal", failing("Seat taken"), "write", { refused: "CONFLICT", message: "Seat taken" }],
    ["the SDK's own validation", failing("Input validation error: x"), "write", { refused: "INVALID_ARGUMENT" }],
    [
      "Python's own validation",
      failing("Error executing tool act: 1 validation error for actArguments"),
      "write",
      { refused: "INVALID_ARGUMENT" },
    ],
    [
      "a model that failed inside the tool",
      failing("Error executing tool act: 1 validation error for Receipt"),
      "write",
      { answered: expect.stringContaining("Receipt") },
    ],
    ["an internal error", throwing(-32603, "Oops"), "write", { answered: "Oops" }],
    ["a relay's time limit", throwing(-32001, "Request timed out"), "write", { unknown: true }],
    [
      "invalid params",
      throwing(-32602, "Invalid request parameters"),
      "write",
      { answered: "Invalid request parameters" },
    ],
    ["invalid params", throwing(-32602, "Bad seat"), "read", { refused: "INVALID_ARGUMENT" }],
    [
      "a result that broke its schema",
      throwing(-32602, "Output validation error"),
      "write",
      { answered: "Output validation error" },
    ],
    ["structured content", () => data({ a: 1 }), "read", { output: { a: 1 } }],
    ["a long id", () => text('{"id":7300000000000000123}'), "read", { output: { id: "7300000000000000123" } }],
  ])("%s", async (_case, answer, effect, conclusion) => {
    const { url } = await mcpServer([tool("act", {}, answer)]);
    const { run } = await connect({ url, tools: { act: { effect, refusals: [{ match: /taken/ }] } } });
    expect(await run("act")).toMatchObject(conclusion);
  });
});
