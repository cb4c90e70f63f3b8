// The least that an MCP server can do, so that what is measured is the way to it.
import { createInterface } from "node:readline";

const inputSchema = { type: "object", properties: { message: { type: "string" } }, required: ["message"] };

/** @type {Record<string, (params: any) => object>} */
const methods = {
  initialize: () => ({ protocolVersion: "2025-11-25", capabilities: { tools: {} }, serverInfo: { name: "echo", version: "1.0.0" } }),
  ping: () => ({}),
  "tools/list": () => ({ tools: [{ name: "echo", description: "Repeats a message.", inputSchema }] }),
  "tools/call": (params) => ({ content: [{ type: "text", text: `Echo: ${params.arguments.message}` }] }),
};

createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, method, params } = JSON.parse(line);
  if (id === undefined) return;
  const answer = methods[method] ? { result: methods[method](params) } : { error: { code: -32601, message: "unknown method" } };
  process.stdout.write(JSON.stringify({ jsonrpc: "2.0", id, ...answer }) + "\n");
});
