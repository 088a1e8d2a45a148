import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { OTLPTraceExporter } from "@opentelemetry/exporter-trace-otlp-http";
import { BasicTracerProvider, BatchSpanProcessor } from "@opentelemetry/sdk-trace-base";
import { instrument } from "countersign/otel";
import { expect, onTestFinished, test } from "vitest";
import { z } from "zod";
import { runToTheEnd, startBank } from "../testing/bank-runtime.fixture.ts";

const [internal, client, failed] = [1, 3, 2];

/** Runs `work` under the real SDK and OTLP exporter, and gives the spans that a collector on loopback received. */
async function exported(flaws, options, work) {
  const received = [];
  const collector = createServer(async (request, response) => {
    const { resourceSpans } = await json(request);
    received.push(...resourceSpans.flatMap(({ scopeSpans }) => scopeSpans.flatMap(({ spans }) => spans)));
    response.setHeader("content-type", "application/json").end("{}");
  }).listen(0, "127.0.0.1");
  await once(collector, "listening");
  onTestFinished(() => collector.close().closeAllConnections());
  const exporter = new OTLPTraceExporter({ url: `http://127.0.0.1:${collector.address().port}/v1/traces` });
  const tracerProvider = new BasicTracerProvider({ spanProcessors: [new BatchSpanProcessor(exporter)] });

  const { runtime, payer } = await startBank(flaws);
  await work(payer, instrument(runtime, { tracerProvider, ...options }));
  await runtime.close();
  await tracerProvider.shutdown();
  const plain = ({ key, value }) => [key, Object.values(value)[0]];
  return received.map((span) => ({ ...span, attributes: Object.fromEntries(span.attributes.map(plain)) }));
}

test("a run that waits is one trace, by the GenAI conventions, with no content", async () => {
  const spans = await exported(undefined, {}, (payer) => runToTheEnd(payer));
  const named = (name) => spans.filter((span) => span.name === name);
  const passes = named("invoke_agent clerk");
  expect(new Set(spans.map(({ traceId }) => traceId)).size).toBe(1);
  expect(passes[0]).toMatchObject({
    kind: internal,
    attributes: {
      "gen_ai.operation.name": "invoke_agent",
      "gen_ai.agent.name": "clerk",
      "countersign.run.status": "waiting",
    },
  });
  expect(passes.at(-1).attributes["countersign.run.status"]).toBe("completed");

  expect(named("chat scripted")).toHaveLength(3);
  expect(named("chat scripted")[0]).toMatchObject({
    kind: client,
    parentSpanId: passes[0].spanId,
    attributes: {
      "gen_ai.operation.name": "chat",
      "gen_ai.provider.name": "scripted",
      "gen_ai.usage.input_tokens": 100,
      "gen_ai.usage.output_tokens": 20,
      "gen_ai.conversation.id": "c1",
    },
  });

  const [held, ran] = named("execute_tool pay_invoice");
  const tool = {
    "gen_ai.operation.name": "execute_tool",
    "gen_ai.tool.name": "pay_invoice",
    "gen_ai.tool.call.id": "pay-1",
  };
  expect(held).toMatchObject({
    parentSpanId: passes[0].spanId,
    attributes: { ...tool, "countersign.call.state": "held" },
  });
  expect(ran).toMatchObject({
    parentSpanId: held.spanId,
    attributes: { ...tool, "countersign.call.state": "succeeded" },
  });
  expect(ran.events).toMatchObject([{ name: "countersign.attempt" }]);
  expect(spans.filter(({ status }) => status.code === failed)).toEqual([]);
  expect(JSON.stringify(spans)).not.toMatch(/INV-1|PAY-1|have paid/);
});

test("a workflow's calls lie under its span", async () => {
  const [call, run] = await exported(undefined, {}, (payer) => payer.run("audit"));
  expect(run).toMatchObject({ name: "invoke_workflow audit", attributes: { "gen_ai.workflow.name": "audit" } });
  expect(call).toMatchObject({ name: "execute_tool get_invoice", parentSpanId: run.spanId });
});

test("content is opt-in, and cleared of secrets", async () => {
  const read = { input: z.object({ invoice: z.string(), password: z.string() }) };
  const [{ attributes }] = await exported(
    () => ({ read }),
    { captureContent: true },
    (payer) =>
      payer
        .turn({ conversation: "c" })
        .call({ name: "get_invoice", arguments: { invoice: "INV-1", password: "hunter2hunter2" } }),
  );
  expect(JSON.parse(attributes["gen_ai.tool.call.arguments"])).toEqual({ invoice: "INV-1", password: "[redacted]" });
  expect(JSON.parse(attributes["gen_ai.tool.call.result"])).toMatchObject({ cents: 500 });
});

test("refusals and unknown outcomes carry error.type, and stopping stops it", async () => {
  const pay = { approval: "never", idempotent: false, execute: () => Promise.reject(new Error("reset")) };
  const spans = await exported(
    () => ({ pay }),
    {},
    async (payer, stop) => {
      const call = (name, invoice) => payer.turn({ conversation: "c" }).call({ name, arguments: { invoice } });
      await call("get_invoice", "INV-2");
      await call("a_name_from_the_model", "INV-1");
      await call("pay_invoice", "INV-1");
      stop();
      await call("get_invoice", "INV-1");
    },
  );
  expect(spans.map(({ name, status, attributes }) => [name, status.code, attributes["error.type"]])).toEqual([
    ["execute_tool get_invoice", failed, "FORBIDDEN"],
    ["execute_tool unknown_tool", failed, "UNKNOWN_TOOL"],
    ["execute_tool pay_invoice", failed, "UNKNOWN_OUTCOME"],
  ]);
});
