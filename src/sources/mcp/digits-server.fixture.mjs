// An MCP server that handles messages as text, so that it rounds nothing. It serves stdio, or HTTP when imported.
import { createInterface } from "node:readline";

export const record = '{"id":1234567890123456789,"sums":[12345678901234567.89],"code":"1234567890123456789"}';
const inputSchema =
  '{"type":"object","properties":{"id":{"type":"integer","maximum":9223372036854775807},"code":{"type":"string"}}}';

/** `get` gives the record, and `echo` the text of its arguments as they arrived. */
export function replyTo(line) {
  const { id, method, params } = JSON.parse(line);
  if (id === undefined) return undefined;
  const tools = ["get", "echo"].map((name) => `{"name":"${name}","inputSchema":${inputSchema}}`);
  const content = (text) => `"content":${JSON.stringify([{ type: "text", text }])}`;
  const result = {
    initialize:
      '{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"digits","version":"1"}}',
    "tools/list": `{"tools":[${tools}]}`,
    "tools/call":
      params?.name === "get"
        ? `{${content(record)},"structuredContent":${record}}`
        : `{${content(/"arguments":(\{.*?\})/.exec(line)?.[1])}}`,
  }[method];
  const answer = result ? `"result":${result}` : '"error":{"code":-32601,"message":"Method not found"}';
  return `{"jsonrpc":"2.0","id":${JSON.stringify(id)},${answer}}`;
}

if (process.argv[2] === "stdio") {
  for await (const line of createInterface({ input: process.stdin })) {
    const reply = replyTo(line);
    if (reply) console.log(reply);
  }
}
