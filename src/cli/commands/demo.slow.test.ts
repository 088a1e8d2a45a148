import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { expect, onTestFinished, test, vi } from "vitest";

const main = fileURLToPath(new URL("../main.ts", import.meta.url));

function demo(args, env = {}) {
  const child = spawn(process.execPath, ["--conditions=countersign-source", "--import", "tsx", main, "demo", ...args], {
    env: { PATH: process.env.PATH, ...env },
  });
  onTestFinished(() => void child.kill("SIGKILL"));
  const seen = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"]) child[name].setEncoding("utf8").on("data", (text) => (seen[name] += text));
  return { child, seen, ended: once(child, "close").then(([code]) => ({ code, ...seen })) };
}

async function serve(handler) {
  const server = createServer(handler).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return server.address().port;
}

test("--terminal tells the story, and a key in the environment does not choose a model", async () => {
  let requests = 0;
  const port = await serve((_, response) => response.end(String(++requests)));
  const env = { OPENAI_API_KEY: "dummy", OPENAI_BASE_URL: `http://127.0.0.1:${port}` };
  const { code, stdout, stderr } = await demo(["--terminal"], env).ended;
  expect({ code, stderr, requests }).toEqual({ code: 0, stderr: "", requests: 0 });
  const beats = [
    "A scripted model",
    "→ get_expense_policy",
    "→ list_my_receipts",
    "create_expense_draft ran",
    "held for the manager",
    "amountYuan +860",
    "submit_expense ran",
    "submit_expense replayed",
    "FORBIDDEN",
    "all-vendors@company.example.*list_my_receipts",
    "REJECTED",
    "no answer came",
    "The manager approves it.\n  ✎ Finance approves it",
    'went over the budget "daily small claims"',
    "not to be asked about this recipient[^‖]*share_expense ran[^‖]*share_expense ran",
    "EXP-2003 drafted by employee\n  EXP-2003 submitted by employee\n  EXP-2004 submitted by employee\n",
    "EXP-2008 submitted by employee\n  EXP-2009 shared by employee\n  EXP-2010 shared by employee\n  Mails sent: 0",
  ];
  expect(stdout).toMatch(new RegExp(beats.join(".*"), "s"));
});

test("--model and --base-url ask that server, and its text can't steer the terminal", async () => {
  const requests = [];
  const port = await serve(async (request, response) => {
    requests.push({ url: request.url, ...(await json(request)) });
    const choices = [{ index: 0, delta: { role: "assistant", content: "No.\u001b[2J" }, finish_reason: "stop" }];
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.end(`data: ${JSON.stringify({ id: "r", object: "chat.completion.chunk", choices })}\n\ndata: [DONE]\n\n`);
  });
  const args = ["--terminal", "--model", "openai:local", "--base-url", `http://127.0.0.1:${port}/v1`];
  const { code, stdout } = await demo(args, { OPENAI_API_KEY: "dummy" }).ended;
  expect(code).toBe(0);
  expect(stdout).toContain("Assistant: No.\\u001b[2J");
  expect(stdout).not.toContain("scripted");
  expect(requests[0]).toMatchObject({ url: "/v1/chat/completions", model: "local" });
  expect(requests[0].tools.map((tool) => tool.function.name)).toEqual(
    expect.arrayContaining(["submit_expense", "load_skill"]),
  );
});

test("the story goes on after a model's run is stopped", async () => {
  const port = await serve((_, response) => {
    const choices = [{ index: 0, delta: { role: "assistant", content: "The fare the fare" }, finish_reason: "length" }];
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.end(`data: ${JSON.stringify({ id: "r", object: "chat.completion.chunk", choices })}\n\ndata: [DONE]\n\n`);
  });
  const args = ["--terminal", "--model", "openai:local", "--base-url", `http://127.0.0.1:${port}/v1`];
  const { code, stdout } = await demo(args, { OPENAI_API_KEY: "dummy" }).ended;
  expect(code).toBe(0);
  expect(stdout).toMatch(/The model's answer was cut off\..*The company's own records/s);
});

test("it prints a link that signs the employee in, and stops when told to", async () => {
  const { child, seen, ended } = demo([], { PORT: "0" });
  const link = await vi.waitUntil(() => /(http:\/\/127\.0\.0\.1:\S+)\s/.exec(seen.stdout)?.[1], { timeout: 50_000 });
  const [cookie] = (await fetch(link, { redirect: "manual" })).headers.getSetCookie();
  const session = await fetch(new URL("/api/session", link), { headers: { cookie: cookie.split(";")[0] } });
  expect(await session.json()).toMatchObject({ user: { id: "employee" } });
  expect((await fetch(new URL("/api/extra/records", link))).status).toBe(401);
  child.kill("SIGTERM");
  expect(await ended).toMatchObject({ code: 0, stderr: "" });
});

test("a port that is taken is named", async () => {
  const port = await serve();
  const { code, stderr } = await demo([], { PORT: String(port) }).ended;
  expect(code).toBe(1);
  expect(stderr).toMatch(new RegExp(`Port ${port} .* in use.*PORT`));
});

test.each([
  [[], { PORT: "80a" }, "PORT must be a number"],
  [["--base-url", "http://127.0.0.1:1"], {}, "--base-url needs --model"],
  [["--model", "openai:some-model"], {}, "set OPENAI_API_KEY"],
])("%j with %j is refused", async (args, env, message) => {
  expect(await demo(args, env).ended).toMatchObject({ code: 1, stderr: expect.stringContaining(message) });
});
