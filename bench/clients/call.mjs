// Makes one tool call with the official TypeScript client, and prints the result. The plan is the only argument.
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

/** @type {{revision: string, command: string[], url: string, token: string, tool: string, arguments: Record<string, unknown>}} */
const plan = JSON.parse(process.argv[2]);
const mode = plan.revision === "legacy" ? "legacy" : { pin: plan.revision };
const client = new Client({ name: "typescript", version: "1.0.0" }, { versionNegotiation: { mode } });
const env = /** @type {Record<string, string>} */ (process.env);
await client.connect(
  plan.url
    ? new StreamableHTTPClientTransport(new URL(plan.url), { requestInit: { headers: { Authorization: `Bearer ${plan.token}` } } })
    : new StdioClientTransport({ command: plan.command[0], args: plan.command.slice(1), env }),
);
const result = await client.callTool({ name: plan.tool, arguments: plan.arguments });
// The list comes second, because serve leaves a server out of it while that is slow to start.
const { tools } = await client.listTools();
if (!tools.some((tool) => tool.name === plan.tool)) throw new Error(`${plan.tool} is not listed`);
await client.close();
if (result.isError) throw new Error(JSON.stringify(result));
console.log(JSON.stringify(result));
