// Just enough MCP for the examples. Each folder has a copy, because a cell sees only its target.
import { createInterface } from "node:readline";

/**
 * @typedef {object} Tool
 * @property {string} name
 * @property {string} description
 * @property {Record<string, object>} [properties] the arguments, all required
 * @property {(args: Record<string, any>) => unknown} run gives text, or a whole result
 */

/** @param {Tool[]} tools */
export function serve(tools) {
  /** @type {Record<string, (params: any) => unknown>} */
  const methods = {
    initialize: () => ({ protocolVersion: "2025-06-18", capabilities: { tools: {} }, serverInfo: { name: "example", version: "1.0.0" } }),
    "tools/list": () => ({
      tools: tools.map(({ name, description, properties = {} }) => ({
        name, description, inputSchema: { type: "object", properties, required: Object.keys(properties) },
      })),
    }),
    "tools/call": async (params) => {
      try {
        const result = await tools.find((tool) => tool.name === params.name)?.run(params.arguments ?? {});
        return typeof result === "object" ? result : { content: [{ type: "text", text: String(result) }] };
      } catch (error) {
        return { content: [{ type: "text", text: String(error) }], isError: true };
      }
    },
  };
  createInterface({ input: process.stdin }).on("line", async (line) => {
    const { id, method, params } = JSON.parse(line);
    if (id === undefined) return;
    const answer = methods[method] ? { result: await methods[method](params) } : { error: { code: -32601, message: "unknown method" } };
    console.log(JSON.stringify({ jsonrpc: "2.0", id, ...answer }));
  });
}
