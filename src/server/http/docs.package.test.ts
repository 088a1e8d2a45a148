/** Runs the manual's examples as they are printed. It needs bash, curl, jq and python3 on the PATH. */
import { execFile } from "node:child_process";
import { json, text } from "node:stream/consumers";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { notify } from "../index.ts";
import { blocksIn, manual, pageOf } from "./docs.fixture.ts";
import { onLoopback } from "./loopback.fixture.ts";
import { eventually, keys, serve } from "./server.fixture.ts";

const [oneCall, streamedRun, ...otherShell] = blocksIn("sh");
const [ownLoop, webhookCheck, ...otherPython] = blocksIn("python", manual + pageOf("chat"));

async function run(command, code, variables) {
  const env = {
    ...process.env,
    no_proxy: "127.0.0.1",
    AGENT_KEY: keys["alice's agent"],
    MANAGER_KEY: keys.bob,
    ...variables,
  };
  const flags = command === "bash" ? ["-euo", "pipefail"] : [];
  return (await promisify(execFile)(command, [...flags, "-c", code], { env })).stdout;
}

test("every example is run here", () => {
  expect([otherShell, otherPython]).toEqual([[], []]);
});

test("curl proposes, approves and collects one payment", async () => {
  const { url, bank } = await serve();
  expect(await run("bash", oneCall, { COUNTERSIGN_URL: url })).toMatch(/"status":"succeeded".*"reference":"T1"/);
  expect(bank.transfers).toEqual([{ to: "landlord", amount: 500 }]);
});

test("curl streams a run", async () => {
  const { url } = await serve();
  expect(await run("bash", streamedRun, { COUNTERSIGN_URL: url })).toMatch(/^event: started\n.*^event: finished\n/ms);
});

test("Python runs its own loop, against a scripted model", async () => {
  const { url, bank } = await serve();
  const requests = [];
  const modelUrl = await onLoopback(async (request, response) => {
    const step = requests.push(await json(request));
    const call = {
      id: "t1",
      type: "function",
      function: { name: "send_payment", arguments: '{"to":"window cleaner","amount":8}' },
    };
    const choice =
      step === 1
        ? { message: { role: "assistant", content: null, tool_calls: [call] }, finish_reason: "tool_calls" }
        : { message: { role: "assistant", content: "Paid." }, finish_reason: "stop" };
    response.end(JSON.stringify({ id: `r${step}`, choices: [choice] }));
  });
  const variables = { COUNTERSIGN_URL: url, MODEL_URL: modelUrl, MODEL_KEY: "dummy", MODEL: "scripted" };
  expect(await run("python3", ownLoop, variables)).toBe("Paid.\n");
  expect(bank.transfers).toEqual([{ to: "window cleaner", amount: 8 }]);
  expect(requests[1].messages.map(({ role }) => role)).toEqual(["user", "assistant", "tool"]);
  expect(requests[1].tools).toEqual(requests[0].tools);
});

test("Python verifies a real webhook, and refuses a changed one", async () => {
  const secret = `whsec_${btoa("a secret for these tests")}`;
  const delivery = { SECRET: secret };
  const hook = await onLoopback(async (request, response) => {
    Object.assign(delivery, { BODY: await text(request), HEADERS: JSON.stringify(request.headers) });
    response.end();
  });
  const channels = [{ type: "webhook", url: hook, secret, details: true }];
  const { as } = await serve({ beforeStart: ({ runtime }) => notify({ runtime, channels, url: hook }) });
  await as("alice").call("send_payment", { to: "房东", amount: 500 });
  await eventually(() => expect(delivery.BODY).toBeDefined());

  const use = 'print(verify_webhook(e["SECRET"], os.fsencode(e["BODY"]), json.loads(e["HEADERS"]))["type"])';
  const program = `${webhookCheck}\nimport os\ne = os.environ\n${use}`;
  expect(await run("python3", program, delivery)).toBe("approval.requested\n");
  await expect(run("python3", program, { ...delivery, BODY: delivery.BODY.replace("500", "5") })).rejects.toThrow(
    /^ValueError/m,
  );
});
