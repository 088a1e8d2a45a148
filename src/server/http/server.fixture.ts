import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { EventSourceParserStream } from "eventsource-parser/stream";
import { expect, onTestFinished, vi } from "vitest";
import { z } from "zod";
import { createRuntime, defineAgent, defineTool, defineWorkflow, file } from "../../index.ts";
import { scriptedModel } from "../../quality/testing/index.ts";
import { sqlite } from "../../stores/sqlite/index.ts";
import { createApiKey, createDirectory, createHandler, jsonLog, type Listener, listen } from "../index.ts";

export const principals = {
  alice: { name: "Alice", tenant: "acme" },
  dave: { tenant: "acme" },
  bob: { name: "Bob", tenant: "acme", roles: ["manager"] },
  carol: { tenant: "acme", roles: ["manager"] },
  olga: { tenant: "acme", roles: ["operator"] },
  mallory: { tenant: "globex", roles: ["manager", "operator"] },
  root: { roles: ["operator"] },
  prometheus: { roles: ["monitor"] },
};

/** Each principal has a person's key under their id, and an agent's under "ID's agent". */
const issued = Object.keys(principals).flatMap((principal) => [
  createApiKey({ name: principal, principal, canApprove: true }),
  createApiKey({ name: `${principal}'s agent`, principal }),
]);
export const keys = Object.fromEntries(issued.map(({ key, entry }) => [entry.name, key]));

export const eventually = (check) => vi.waitFor(check, { timeout: 30_000, interval: 25 });

export function temporaryFolder() {
  const folder = mkdtempSync(join(tmpdir(), "countersign-http-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

/** What the tools act on. It knows nothing of the ledger. After `pause`, it keeps callers waiting until released. */
function fakeBank() {
  let waiting: (() => void)[] | undefined;
  return {
    transfers: [],
    reach: () => new Promise<void>((resolve) => (waiting ? waiting.push(resolve) : resolve())),
    pause() {
      waiting = [];
      return {
        reached: () => eventually(() => expect(waiting).not.toEqual([])),
        release() {
          for (const resume of waiting) resume();
          waiting = undefined;
        },
      };
    },
  };
}

function toolsFor(bank) {
  const payment = { input: z.object({ to: z.string(), amount: z.number().positive() }), authorize: () => true };
  const transfer = ({ input }) => ({ reference: `T${bank.transfers.push(input)}` });
  return [
    defineTool({
      name: "get_balance",
      description: "Read the balance of an account.",
      effect: "read",
      input: z.object({ account: z.string().optional() }),
      execute: ({ input }) =>
        bank
          .reach()
          .then(() =>
            input.account?.endsWith(".txt")
              ? file(Buffer.from(input.account), { mediaType: "text/plain" })
              : { balance: 100 },
          ),
    }),
    defineTool({
      ...payment,
      name: "send_payment",
      description: "Pay someone. Over 100 needs a manager, and over 10,000 two.",
      effect: "write",
      approval: ({ input: { amount } }) => {
        if (amount > 100) return { role: "manager", count: amount > 10_000 ? 2 : 1 };
        return amount > 10 ? "self" : "never";
      },
      execute: (context) => bank.reach().then(() => transfer(context)),
      undo: ({ input }) => ({ name: "refund_payment", arguments: input }),
    }),
    defineTool({
      ...payment,
      name: "refund_payment",
      description: "Take a payment back.",
      effect: "write",
      approval: "never",
      execute: ({ input }) => transfer({ input: { ...input, amount: -input.amount } }),
    }),
    defineTool({
      ...payment,
      name: "send_wire",
      description: "Wire money over a line that drops each reply.",
      effect: "write",
      approval: "never",
      execute: (context) => {
        transfer(context);
        throw new Error("socket hang up");
      },
    }),
    defineTool({
      name: "close_books",
      description: "Close the month.",
      effect: "write",
      roles: ["manager"],
      input: z.object({}),
      authorize: () => true,
      approval: { self: true, signedInWithinMs: 300_000 },
      execute: () => ({ closed: true }),
    }),
  ];
}

const assistant = defineAgent({
  name: "assistant",
  instructions: "Pay what the user asks.",
  tools: ["send_payment"],
  model: scriptedModel(({ prompt, turnStep }) => {
    const usage = { inputTokens: 100, outputTokens: 10, cost: 0.25 };
    const call = { name: "send_payment", arguments: { to: "landlord", amount: Number(prompt.match(/\d+/)) } };
    return turnStep === 0 ? { calls: [call], usage } : { text: "The payment is dealt with.", usage };
  }),
});

const delivery = defineWorkflow({ name: "delivery", run: ({ step }) => step.event("arrived") });

export async function* eventsOf(response) {
  expect(response.headers.get("content-type")).toBe("text/event-stream");
  const parsed = response.body.pipeThrough(new TextDecoderStream()).pipeThrough(new EventSourceParserStream());
  for await (const { event, id, data } of parsed) yield { event, id, ...JSON.parse(data) };
}

/** `route` is a method and a path, such as "GET api/calls". */
export function clientOf(url, credential = {}) {
  const raw = (route, body, headers = {}) => {
    const [method, path] = route.split(" ");
    return fetch(`${url}/${path}`, {
      method,
      redirect: "manual",
      headers: { ...(body !== undefined && { "content-type": "application/json" }), ...credential, ...headers },
      body: body === undefined || typeof body === "string" ? body : JSON.stringify(body),
    });
  };
  const send = async (...request) => {
    const response = await raw(...request);
    const text = await response.text();
    const isJson = text !== "" && response.headers.get("content-type")?.includes("json");
    return { status: response.status, headers: response.headers, text, body: isJson ? JSON.parse(text) : undefined };
  };
  const ok = async (...request) => {
    const { status, body, text } = await send(...request);
    expect(status, text).toBe(200);
    return body ?? text;
  };
  return {
    raw,
    send,
    ok,
    call: (name, given, more) => ok("POST api/calls", { name, arguments: given, ...more }),
    approve: ({ approval }) => ok(`POST api/approvals/${approval.id}/approve`, { digest: approval.digest }),
    outcome: ({ callId }) => ok(`GET api/calls/${callId}/outcome?waitMs=30000`),
    /** Collects a stream's events in the background. `ended` resolves when the server ends it. */
    async watch(path = "api/events") {
      const response = await raw(`GET ${path}`);
      const events = [];
      const ended = (async () => {
        for await (const event of eventsOf(response)) events.push(event);
      })().catch(() => {});
      await eventually(() => expect(events).not.toEqual([]));
      return { events, ended };
    },
  };
}

/** A real runtime behind a real port, closed when the test ends. Two that share `file` are two nodes. */
export async function serve({
  file = ":memory:",
  store = sqlite(file),
  auth,
  runtime: more,
  beforeStart,
  listening,
  now,
  ...options
} = {}) {
  const bank = fakeBank();

  const directory = createDirectory({
    store,
    now,
    auth: { principals, apiKeys: issued.map(({ entry }) => entry), ...auth },
  });
  const runtime = createRuntime({
    store,
    tools: toolsFor(bank),
    agents: [assistant],
    workflows: [delivery],
    principal: directory.principal,
    ...more,
  });
  const logs = [];
  const log = jsonLog({ write: (line) => logs.push(JSON.parse(line)) });
  let listener: Listener | undefined;
  const close = async () => {
    await listener?.close();
    await runtime.close({ timeoutMs: 1000 });
  };
  onTestFinished(close);
  beforeStart?.({ runtime, log });
  await runtime.start();
  const handler = createHandler({ runtime, directory, log, console: false, ...options });
  listener = await listen(handler, { port: 0, ...listening });
  const url = `http://127.0.0.1:${listener.port}${options.basePath ?? ""}`;
  const bearer = (token) => clientOf(url, { authorization: `Bearer ${token}` });
  const as = (name) => bearer(keys[name]);
  return { bank, store, runtime, handler, listener, url, logs, close, bearer, as, nobody: clientOf(url) };
}
