import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { bankModule, countersign, scratch } from "../../quality/testing/scratch.fixture.ts";

const suite = `setup: ${JSON.stringify(bankModule)}
as: payer
cases:
  - name: pays
    prompt: Pay INV-1.
    script: [I have paid it.]
    expect:
      calls: [{ tool: pay_invoice }]
      state: { payments: [INV-1] }
`;

/** A scripted Chat Completions server that pays, then says so. */
async function startProvider() {
  const requests = [];
  const server = createServer(async (request, response) => {
    const body = await json(request);
    requests.push(body);
    const call = { id: "t0", type: "function", function: { name: "pay_invoice", arguments: '{"invoice":"INV-1"}' } };
    const choice =
      body.messages.at(-1).role === "tool"
        ? { message: { role: "assistant", content: "I have paid it." }, finish_reason: "stop" }
        : { message: { role: "assistant", content: null, tool_calls: [call] }, finish_reason: "tool_calls" };
    const usage = { prompt_tokens: 1000, completion_tokens: 100 };
    const completion = {
      id: `r${requests.length}`,
      object: "chat.completion",
      model: body.model,
      choices: [choice],
      usage,
    };
    response.setHeader("content-type", "application/json").end(JSON.stringify(completion));
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return { requests, url: `http://127.0.0.1:${server.address().port}/v1` };
}

test("the example's suite passes with no key", async () => {
  const { code, stdout, stderr } = await countersign("eval", "examples/assistant/evals/assistant.yaml");
  expect(stdout).toContain("PASSED: every threshold is met, and 9 of 9 cases passed.");
  expect(stderr).toContain("[9/9] ✓");
  expect(code).toBe(0);
});

test("a named model is asked through its client, recorded, played again and compared", async () => {
  const file = scratch();
  const { requests, url } = await startProvider();
  const path = file("suite.yaml", suite);
  const model = ["--model", "openai:loopback", "--base-url", url, "--prices", "2,10"];
  const outputs = [
    "--json",
    file("out/live.json"),
    "--junit",
    file("out/junit.xml"),
    "--html",
    file("out/report.html"),
  ];
  const live = await countersign("eval", path, ...model, ...outputs);
  expect([live.code, requests.length]).toEqual([0, 2]);
  expect(live.stdout).toMatch(/Cost a task +0\.006 /);
  expect(readFileSync(file("out/junit.xml"), "utf8")).toContain('failures="0"');
  expect(readFileSync(file("out/report.html"), "utf8")).toContain("Every trial passed.");

  const played = await countersign("eval", path, "--recorded", file("out/live.json"), "--json");
  expect(JSON.parse(played.stdout)).toMatchObject({ passed: true, models: ["recorded:loopback"], warnings: [] });
  expect(requests).toHaveLength(2);

  const scripted = await countersign("eval", path, "--threshold", "task=0%", "--json", file("lazy.json"));
  expect(scripted).toMatchObject({ code: 0, stdout: expect.stringContaining("claim: No call that succeeded") });
  const compared = await countersign("eval", "compare", file("out/live.json"), file("lazy.json"));
  expect(compared).toMatchObject({ code: 1, stdout: expect.stringContaining("now fails: pays") });
}, 180_000);

test("a suite in TypeScript runs, and a missed threshold sets the exit code", async () => {
  const source = `import type { Suite } from "countersign/testing";
    import { setup } from ${JSON.stringify(bankModule)};
    export default { name: "typed", setup, as: "payer", cases: [
      { name: "pays", prompt: "Pay.", script: ["No."], expect: { state: (state: any) => state.payments.length === 1 } },
    ] } satisfies Suite;`;
  const { code, stdout } = await countersign("eval", scratch()("suite.ts", source));
  expect(stdout).toContain("expected its predicate to hold");
  expect(code).toBe(1);
});
