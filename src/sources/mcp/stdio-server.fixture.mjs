// A 2025 MCP server with no dependencies. It writes each booking as a line of the file named by its first argument.
import { appendFileSync, existsSync, readFileSync } from "node:fs";
import { createInterface } from "node:readline";

const [ledger] = process.argv.slice(2);
const bookings = () => (existsSync(ledger) ? readFileSync(ledger, "utf8").split("\n").filter(Boolean) : []);
const noArguments = { type: "object", properties: {} };
const tools = [
  {
    name: "list.seats",
    description: "Lists booked seats.",
    inputSchema: noArguments,
    annotations: { readOnlyHint: true },
  },
  {
    name: "variables",
    description: "Names its variables.",
    inputSchema: noArguments,
    annotations: { readOnlyHint: true },
  },
  {
    name: "book_seat",
    description: existsSync(`${ledger}.description`) ? readFileSync(`${ledger}.description`, "utf8") : "Books a seat.",
    inputSchema: { type: "object", properties: { seat: { type: "string" } }, required: ["seat"] },
    outputSchema: { type: "object", properties: { booked: { type: "string" } }, required: ["booked"] },
  },
];

function call({ name, arguments: { seat } }) {
  if (name === "variables") return { names: Object.keys(process.env) };
  if (name === "list.seats") return { seats: bookings() };
  appendFileSync(ledger, `${seat}\n`);
  if (seat === "fatal") process.exit(1);
  return { booked: seat };
}

function answer({ method, params }) {
  if (method === "initialize") {
    return {
      result: {
        protocolVersion: "2025-11-25",
        capabilities: { tools: {} },
        serverInfo: { name: "seats", version: "1" },
      },
    };
  }
  if (method === "tools/list") return { result: { tools } };
  if (method !== "tools/call") return { error: { code: -32601, message: "Method not found" } };
  const structuredContent = call(params);
  return { result: { content: [{ type: "text", text: JSON.stringify(structuredContent) }], structuredContent } };
}

for await (const line of createInterface({ input: process.stdin })) {
  const message = JSON.parse(line);
  if ("id" in message) console.log(JSON.stringify({ jsonrpc: "2.0", id: message.id, ...answer(message) }));
}
