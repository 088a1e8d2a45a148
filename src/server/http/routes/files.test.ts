import { expect, test } from "vitest";
import { defineAgent, defineTool, file } from "../../../index.ts";
import { scriptedModel } from "../../../quality/testing/index.ts";
import { serve } from "../server.fixture.ts";

const script = '<svg xmlns="http://www.w3.org/2000/svg"><script>alert(1)</script></svg>';
const tool = (name, input, execute) => defineTool({ name, description: name, effect: "read", input, execute });
const tools = [
  tool("fetch", { type: "object", additionalProperties: true }, ({ input }) => file(Buffer.from(script), input)),
  tool("echo", { type: "object", properties: { id: { type: "integer", format: "int64" } } }, ({ input }) => input),
];

test("a file is served to its owner alone, and never as something that a browser would run", async () => {
  const server = await serve({ runtime: { tools, agents: [] } });
  for (const [mediaType, served, disposition] of [
    ["image/png", "image/png", "inline"],
    ["application/pdf", "application/pdf", "attachment"],
    ["image/svg+xml", "application/octet-stream", "attachment"],
    ["text/html", "application/octet-stream", "attachment"],
  ]) {
    const { callId, files } = await server.as("alice").call("fetch", { mediaType, name: '../票据"\r\n.html' });
    const path = `GET api/calls/${callId}/files/${files[0].id}`;
    const { text, headers } = await server.as("alice").send(path);
    expect(text).toBe(script);
    expect(Object.fromEntries(headers)).toMatchObject({
      "content-type": served,
      "content-disposition": `${disposition}; filename*=UTF-8''.._%E7%A5%A8%E6%8D%AE%22__.html`,
      "content-security-policy": expect.stringMatching(/^sandbox; default-src 'none'/),
      "x-content-type-options": "nosniff",
    });
    for (const other of ["dave", "mallory"]) expect((await server.as(other).send(path)).status).toBe(404);
  }
});

test("attachments reach an agent's model, and a turn's trace", async () => {
  const model = scriptedModel(({ messages }) => messages[0].content[0].image_url.url);
  const server = await serve({
    runtime: { agents: [defineAgent({ name: "a", instructions: "", model })], limits: { fileBytes: 10 } },
  });
  const alice = server.as("alice");
  const attachments = [{ data: "AAEC", mediaType: "image/png", name: "a.png" }];
  expect((await alice.ok("POST api/runs", { name: "a", prompt: "Look", attachments })).text).toBe(
    "data:image/png;base64,AAEC",
  );
  await alice.ok("POST api/turns", { conversation: "c", format: "anthropic", attachments });
  expect((await alice.ok("GET api/conversations/c/trace")).turns[0].untrusted).toEqual(["attachment a.png"]);
  const large = [{ data: "AAEC".repeat(4), mediaType: "image/png" }];
  for (const [route, body] of [
    ["POST api/runs", { name: "a", prompt: "Look" }],
    ["POST api/turns", { conversation: "c", format: "anthropic" }],
  ]) {
    expect(await alice.send(route, { ...body, attachments: large })).toMatchObject({
      status: 400,
      text: expect.stringContaining("limit of 10 bytes"),
    });
  }
});

test("a 64-bit id in a request's own JSON keeps its digits", async () => {
  const server = await serve({ runtime: { tools, agents: [] } });
  const reply = await server.as("alice").ok("POST api/calls", '{"name":"echo","arguments":{"id":2064875200729235458}}');
  expect(reply.output).toEqual({ id: "2064875200729235458" });
});
