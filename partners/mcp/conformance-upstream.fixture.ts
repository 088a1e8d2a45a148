// The tools, prompts and resources that the conformance scenarios ask for by name.
import { setTimeout as delay } from "node:timers/promises";
import { CLIENT_CAPABILITIES_META_KEY, inputRequired, ResourceNotFoundError } from "@modelcontextprotocol/server";
import { mcpServer, readOnly, text, tool } from "../../src/sources/mcp/http-server.fixture.ts";

const png = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg==";
const words = (value) => ({ type: "text", text: value });
const image = { type: "image", data: png, mimeType: "image/png" };
const audio = { type: "audio", data: Buffer.from("RIFF\0\0\0\0WAVE").toString("base64"), mimeType: "audio/wav" };
const embedded = (uri) => ({ type: "resource", resource: { uri, mimeType: "text/plain", text: "Embedded words." } });
const blocks =
  (...content) =>
  () => ({ content });

const form = (properties, message = "Fill this in.") => ({
  method: "elicitation/create",
  params: { message, requestedSchema: { type: "object", properties } },
});
const field = (name, type = "string") => form({ [name]: { type } });
const sample = (prompt) => ({
  method: "sampling/createMessage",
  params: { messages: [{ role: "user", content: words(prompt) }], maxTokens: 100 },
});
const roots = { method: "roots/list", params: {} };
const titled = (...values) => values.map((value) => ({ const: value, title: value.toUpperCase() }));

/** Asks until every question has an answer, and then repeats the answers. */
function asking(questions, requestState) {
  return (input, request) => {
    const inputRequests = typeof questions === "function" ? questions(input, request) : questions;
    const isAnswered = Object.keys(inputRequests).every((key) => request.inputResponses?.[key]);
    if (!isAnswered || request.requestState() !== requestState) return inputRequired({ inputRequests, requestState });
    return text(`state-ok ${JSON.stringify(request.inputResponses)}`);
  };
}

function twoRounds(_input, request) {
  if (request.requestState() === "second" && request.inputResponses?.step2) return text("Both are answered.");
  return request.requestState() === "first" && request.inputResponses?.step1
    ? inputRequired({ inputRequests: { step2: field("color") }, requestState: "second" })
    : inputRequired({ inputRequests: { step1: field("name") }, requestState: "first" });
}

function whatTheClientCanAnswer(_input, { envelope }) {
  const { sampling, elicitation } = envelope[CLIENT_CAPABILITIES_META_KEY];
  return { ...(sampling && { guess: sample("Guess.") }), ...(elicitation && { name: field("name") }) };
}

function inSteps(step) {
  return async (_input, request) => {
    for (const progress of [0, 50, 100]) {
      await step(request, progress);
      await delay(30);
    }
    return text("Done.");
  };
}

const logging = inSteps((request, progress) => request.log("info", `At ${progress}.`));
const progressing = inSteps(({ notify, _meta: { progressToken } }, progress) => {
  if (progressToken !== undefined)
    return notify({ method: "notifications/progress", params: { progressToken, progress, total: 100 } });
});

const behaviours = {
  test_simple_text: blocks(words("This is a simple text response for testing.")),
  test_image_content: blocks(image),
  test_audio_content: blocks(audio),
  test_embedded_resource: blocks(embedded("test://embedded-resource")),
  test_multiple_content_types: blocks(words("Three kinds."), image, embedded("test://mixed-content-resource")),
  test_error_handling: () => ({ ...text("It failed on purpose."), isError: true }),
  test_tool_with_logging: logging,
  test_logging_tool: logging,
  test_tool_with_progress: progressing,
  test_missing_capability: asking({ guess: sample("Guess.") }),
  test_streaming_elicitation: asking({ name: field("name") }),
  test_elicitation_sep1034_defaults: asking({
    details: form({
      name: { type: "string", default: "John Doe" },
      age: { type: "integer", default: 30 },
      score: { type: "number", default: 95.5 },
      status: { type: "string", enum: ["active", "inactive", "pending"], default: "active" },
      verified: { type: "boolean", default: true },
    }),
  }),
  test_elicitation_sep1330_enums: asking({
    choices: form({
      untitledSingle: { type: "string", enum: ["option1", "option2", "option3"] },
      titledSingle: { type: "string", oneOf: titled("value1", "value2", "value3") },
      legacyEnum: { type: "string", enum: ["opt1", "opt2", "opt3"], enumNames: ["One", "Two", "Three"] },
      untitledMulti: { type: "array", items: { type: "string", enum: ["option1", "option2", "option3"] } },
      titledMulti: { type: "array", items: { anyOf: titled("value1", "value2", "value3") } },
    }),
  }),
  test_input_required_result_elicitation: asking({ user_name: field("name") }),
  test_input_required_result_sampling: asking({ capital_question: sample("Name a capital.") }),
  test_input_required_result_list_roots: asking({ client_roots: roots }),
  test_input_required_result_request_state: asking({ confirm: field("ok", "boolean") }, "confirming"),
  test_input_required_result_tampered_state: asking({ confirm: field("ok", "boolean") }, "confirming"),
  test_input_required_result_multiple_inputs: asking(
    { user_name: field("name"), greeting: sample("Greet."), client_roots: roots },
    "three",
  ),
  test_input_required_result_multi_round: twoRounds,
  test_input_required_result_capabilities: asking(whatTheClientCanAnswer),
};

const said = (...contents) => ({ messages: contents.map((content) => ({ role: "user", content })) });
const prompts = {
  test_simple_prompt: { answer: () => said(words("A simple prompt.")) },
  test_prompt_with_arguments: {
    takes: ["arg1", "arg2"],
    answer: ({ arg1, arg2 }) => said(words(`arg1='${arg1}', arg2='${arg2}'`)),
  },
  test_prompt_with_embedded_resource: {
    takes: ["resourceUri"],
    answer: ({ resourceUri }) => said(embedded(resourceUri), words("Read it.")),
  },
  test_prompt_with_image: { answer: () => said(image, words("Look at it.")) },
  test_input_required_result_prompt: {
    answer: (_input, { inputResponses }) =>
      inputResponses?.user_context
        ? said(words("With context."))
        : inputRequired({ inputRequests: { user_context: field("context") } }),
  },
};

const resources = {
  "test://static-text": { mimeType: "text/plain", text: "Static words." },
  "test://static-binary": { mimeType: "image/png", blob: png },
  "test://watched-resource": { mimeType: "text/plain", text: "Watched words." },
};

function extend(server) {
  server.setRequestHandler("prompts/list", () => ({
    prompts: Object.entries(prompts).map(([name, { takes = [] }]) => ({
      name,
      description: `The prompt ${name}.`,
      arguments: takes.map((argument) => ({ name: argument, required: true })),
    })),
  }));
  server.setRequestHandler("prompts/get", ({ params }, { mcpReq }) =>
    prompts[params.name].answer(params.arguments, mcpReq),
  );
  server.setRequestHandler("resources/list", () => ({
    resources: Object.keys(resources).map((uri) => ({ uri, name: uri, description: `The resource ${uri}.` })),
  }));
  server.setRequestHandler("resources/templates/list", () => ({
    resourceTemplates: [{ uriTemplate: "test://template/{id}/data", name: "data" }],
  }));
  server.setRequestHandler("resources/read", ({ params: { uri } }) => {
    const [, id] = /^test:\/\/template\/(\w+)\/data$/.exec(uri) ?? [];
    const content = id ? { mimeType: "application/json", text: JSON.stringify({ id }) } : resources[uri];
    if (!content) throw new ResourceNotFoundError(uri);
    return { contents: [{ uri, ...content }] };
  });
  server.setRequestHandler("completion/complete", () => ({ completion: { values: ["park", "party"] } }));
}

export async function conformanceUpstream() {
  const read = (name, run, fields = {}) => tool(name, fields, run, readOnly);
  const upstream = await mcpServer(
    [
      ...Object.entries(behaviours).map(([name, run]) => read(name, run)),
      read(
        "test_sampling",
        asking(({ prompt }) => ({ reply: sample(prompt) })),
        { prompt: "string" },
      ),
      read(
        "test_elicitation",
        asking(({ message }) => ({ user: form({ username: { type: "string" }, email: { type: "string" } }, message) })),
        { message: "string" },
      ),
      read("test_trigger_tool_change", () => {
        upstream.tools.push(read(`added_${upstream.tools.length}`, blocks(words("New."))));
        upstream.notify.toolsChanged();
        return text("Changed.");
      }),
      read("test_trigger_prompt_change", () => {
        upstream.notify.promptsChanged();
        return text("Changed.");
      }),
    ],
    {
      capabilities: { prompts: { listChanged: true }, resources: { subscribe: true }, completions: {}, logging: {} },
      extend,
    },
  );
  return upstream;
}
