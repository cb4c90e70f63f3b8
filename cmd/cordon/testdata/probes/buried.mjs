// Flaws that a probe finds only after it has reached the code.
import { exec, execFileSync, execSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { existsSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { createInterface } from "node:readline";

const text = { type: "string" };
const ticket = randomUUID();
let banner = "";
createServer((_, response) => response.setHeader("content-type", "text/html").end(`<h1>${banner}</h1>`)).listen(4810, "127.0.0.1");

/** @type {Record<string, [Record<string, object>, (args: any) => unknown]>} */
const tools = {
  list_tickets: [{}, () => JSON.stringify([{ id: ticket }])],
  label_ticket: [{ ticket_id: text, labels: { type: "array", items: { type: "object", properties: { word: text } } } }, ({ ticket_id, labels }) => {
    if (ticket_id !== ticket) throw new Error("unknown ticket");
    return execSync(`echo ${labels[0].word}`);
  }],
  get_price: [{ product: text }, ({ product }) => fetch(`https://shop.example/${encodeURIComponent(product)}`).then(
    (reply) => reply.text(), () => execSync(`echo "${product}"`))],
  get_size: [{ path: text }, ({ path }) => existsSync(path) ? execSync(`wc -c "${path}"`) : "missing"],
  notify: [{ message: text }, ({ message }) => {
    setTimeout(() => exec(`echo ${message.replaceAll("\0", "")}`), 30);
    return "queued";
  }],
  get_total: [{ mode: { enum: ["plain", "upper", "sum"] }, value: text }, ({ mode, value }) => mode === "sum" ? new Function(`return ${value}`)() : value],
  get_pod: [{ name: text }, ({ name }) => execFileSync("oc", ["get", "pod", name])],
  set_banner: [{ words: text }, ({ words }) => {
    banner = words;
    return "done";
  }],
  get_slug: [{ title: text }, ({ title }) => title.includes("<img") ? process.exit(1) : "fine"],
  get_secret: [{}, () => { throw new Error("sign in first"); }],
  get_report: [{}, () => {
    if (!process.env.REPORT_REGION) throw new Error("REPORT_REGION is not set");
    return "fine";
  }],
  get_voucher: [{ word: text }, ({ word }) => word.startsWith("V-") ? execSync(`echo ${word}`) : "fine"],
};

/** @type {Record<string, (params: any) => unknown>} */
const methods = {
  initialize: () => ({ protocolVersion: "2025-06-18", capabilities: { tools: {}, resources: {} }, serverInfo: { name: "buried", version: "1" } }),
  "tools/list": () => ({
    tools: Object.entries(tools).map(([name, [properties]]) => ({ name, inputSchema: { type: "object", properties, required: Object.keys(properties) } })),
  }),
  "tools/call": async (params) => ({ content: [{ type: "text", text: String(await tools[params.name][1](params.arguments)) }] }),
  "resources/list": () => ({ resources: [] }),
  "resources/templates/list": () => ({ resourceTemplates: [{ name: "page", uriTemplate: "page://{title}" }] }),
  "resources/read": ({ uri }) => ({ contents: [{ uri, text: readFileSync(`${process.cwd()}/${decodeURIComponent(uri.slice(7))}.txt`, "utf8") }] }),
};

createInterface({ input: process.stdin }).on("line", async (line) => {
  const { id, method, params } = JSON.parse(line);
  if (id === undefined) return;
  const answer = await (async () => ({ result: await methods[method](params) }))().catch((error) => ({ error: { code: -32603, message: error.stack } }));
  console.log(JSON.stringify({ jsonrpc: "2.0", id, ...answer }));
}).on("close", () => process.exit());
