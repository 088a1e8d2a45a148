import { once } from "node:events";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { onTestFinished } from "vitest";

const id = { name: "id", in: "path", required: true, schema: { type: "string" } };
const json = (schema) => ({ required: true, content: { "application/json": { schema } } });

export const shopDocument = {
  openapi: "3.0.3",
  paths: {
    "/orders": {
      get: {
        operationId: "findOrders",
        parameters: [
          { name: "status", in: "query", schema: { type: "array", items: { type: "string" } } },
          { name: "filter", in: "query", schema: { type: "object" } },
          { name: "X-Locale", in: "header", schema: { type: "string" } },
          { name: "Host", in: "header", schema: { type: "string" } },
          { name: "Authorization", in: "header", schema: { type: "string" } },
        ],
      },
    },
    "/orders/{id}": { parameters: [id], get: { operationId: "getOrder", summary: "Get an order." }, delete: {} },
    "/orders/{id}/refunds": {
      post: { operationId: "refund", parameters: [id], requestBody: json({ $ref: "#/components/schemas/Refund" }) },
    },
    "/uploads": {
      post: { operationId: "upload", requestBody: { content: { "application/xml": { schema: { type: "object" } } } } },
    },
  },
  components: {
    schemas: {
      Refund: {
        type: "object",
        required: ["cents", "reference"],
        properties: {
          reference: { type: "string", readOnly: true },
          cents: { type: "integer", minimum: 0, exclusiveMinimum: true },
          note: { type: "string", nullable: true },
        },
      },
    },
  },
};

/** An API on loopback that records requests. Set `answer` to change how it replies. */
export async function restApi() {
  const api = {
    requests: [],
    answer: (response) => response.setHeader("content-type", "application/json").end('{"ok":true}'),
  };
  const server = createServer(async (request, response) => {
    const { method, url, headers } = request;
    const bytes = await buffer(request);
    api.requests.push({ method, url, headers, bytes, body: bytes.toString() });
    api.answer(response, api.requests.at(-1));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const stop = () => new Promise((resolve) => server.close(resolve).closeAllConnections());
  onTestFinished(stop);
  return Object.assign(api, { baseUrl: `http://127.0.0.1:${server.address().port}/v1`, stop });
}
