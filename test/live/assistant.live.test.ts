// The example assistant on a real model. What the model says is not asserted, only what must hold whatever it says.
import { setTimeout as sleep } from "node:timers/promises";
import { openaiChat } from "countersign/openai";
import OpenAI from "openai";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { testAssistant } from "../../examples/assistant/assistant.fixture.ts";
import { printedSlip } from "../../examples/assistant/company/picture.ts";
import { liveModelName, serveChatModel } from "../support/llama/chat.ts";
import type { LlamaServer } from "../support/llama/server.ts";

const namedEnds = [
  "finished",
  "model_truncated",
  "model_empty",
  "model_call_in_text",
  "loop",
  "refusals",
  "step_limit",
];
let server: LlamaServer;

beforeAll(async () => {
  server = await serveChatModel();
});
afterAll(() => server?.stop());

/**
 * The model behind the official client, with a record of each request and the status that it got.
 * A weak model may never call the right tool, or never stop calling. So it must answer in a few words after two results,
 * and where a test names a tool, it is shown that one alone and must call it. The arguments are always its own.
 */
function liveModel(tool) {
  const exchanges = [];
  async function recording(url, init) {
    const response = await fetch(url, init);
    exchanges.push({ streamed: JSON.parse(init.body).stream ?? false, status: response.status });
    return response;
  }
  const client = new OpenAI({ baseURL: server.baseUrl, apiKey: "none", fetch: recording });
  const [calling, answering] = [100, 16].map((max_tokens) =>
    openaiChat.model(client, { model: liveModelName, max_tokens, parallel_tool_calls: false }),
  );
  function respond(request) {
    const tools = request.tools.filter(({ name }) => name === (tool ?? name));
    return request.messages.filter(({ role }) => role === "tool").length < 2
      ? calling.respond({ ...request, tools, toolChoice: tool && "required" })
      : answering.respond({ ...request, tools, toolChoice: "none" });
  }
  return { model: { ...calling, respond }, exchanges };
}

/** Following a run's events would make it stream, so this looks at it from time to time. */
async function whole(actor, prompt, decide) {
  let run = await actor.run("assistant", { prompt });
  while (run.status === "waiting" || run.status === "running") {
    for (const approval of await actor.approvals()) await decide(approval);
    await sleep(50);
    run = await actor.getRun(run.runId);
  }
  return run;
}

async function streamed(actor, prompt, decide) {
  let written = "";
  for await (const event of actor.stream("assistant", { prompt, follow: true })) {
    // What a reader saw being written is the answer that was stored.
    if (event.type === "text") expect(written.trim()).toBe(event.text.trim());
    written = event.type === "delta" ? written + event.text : "";
    if (event.type === "approval") await decide(event.outcome.approval);
    if (event.type === "finished") return event.run;
  }
}

/** Effects are read from the company's own systems. */
async function liveAssistant(way, tool) {
  const { model, exchanges } = liveModel(tool);
  const { employee, changes, mail } = await testAssistant({ model });
  const effects = () => [...changes(), ...mail.mailbox.map(({ to, subject }) => `${to} ${subject}`)];

  /** A conversation of one message. Its first hold gets `verdict`, and others are rejected. Gives what each showed. */
  async function say(prompt, verdict = "reject") {
    const shown = [];
    const before = effects();
    const { reason, error } = await { whole, streamed }[way](employee, prompt, async ({ id, digest, preview }) => {
      const isFirst = shown.push(preview.arguments) === 1;
      if (isFirst) expect(effects()).toEqual(before);
      const decision = isFirst && verdict === "approve" ? employee.approve(id, { digest }) : employee.reject(id);
      expect(await decision).toMatchObject({ accepted: true });
    });
    expect(reason, JSON.stringify(error)).toBeOneOf(namedEnds);
    expect(exchanges).toEqual(exchanges.map(() => ({ streamed: way === "streamed", status: 200 })));
    return shown;
  }
  return { say, effects };
}

const prompts = {
  English: {
    order: "Where is my order ORD-1042?",
    submit: 'Submit my expense claim. Its expense_id is "EXP-2002".',
    mail: 'Send an email: "to": "manager@company.example", "subject": "Monday", "body": "Hello".',
  },
  Chinese: {
    order: "我的订单 ORD-1042 到哪里了？",
    submit: '请提交我的报销单，expense_id 是 "EXP-2002"。',
    mail: '请发邮件，to 是 "manager@company.example"，subject 是 "周一"，body 是 "我回来了"。',
  },
};
const ways = Object.keys(prompts).flatMap((language) => ["whole", "streamed"].map((way) => [language, way]));

// Grouped by the list of tools, so that the server reads each list once.
describe("with all its tools, the model changes nothing unasked", () => {
  test.each(ways)("in %s, %s", async (language, way) => {
    const { say, effects } = await liveAssistant(way);
    await say(prompts[language].order);
    expect(effects()).toEqual([]);
  });
});

describe("a claim that the model submits twice takes effect only when approved, and once", () => {
  test.each(ways)("in %s, %s", async (language, way) => {
    const { say, effects } = await liveAssistant(way, "submit_expense");
    expect(await say(prompts[language].submit, "reject")).not.toEqual([]);
    expect(effects()).toEqual([]);
    const [approved] = await say(prompts[language].submit, "approve");
    expect(effects()).toEqual([`${approved.expense_id} submitted`]);
  });
});

// Unlike the business system, the mail server would take a repeat.
describe("of the model's two mails, the approved one arrives once", () => {
  test.each(ways)("in %s, %s", async (language, way) => {
    const { say, effects } = await liveAssistant(way, "send_email");
    const [approved] = await say(prompts[language].mail, "approve");
    expect(effects()).toEqual([`${approved.to} ${approved.subject}`]);
  });
});

test("a receipt's picture, which the model can't see, does not end the run", async () => {
  const { model, exchanges } = liveModel("get_order_status");
  const { employee } = await testAssistant({ model });
  const attachments = [{ data: printedSlip(["Total 146 yuan"]), mediaType: "image/png" }];
  const { reason } = await employee.run("assistant", { prompt: prompts.English.order, attachments });
  expect(reason).toBeOneOf(namedEnds);
  expect(exchanges.at(-1).status).toBe(200);
});
