// A server that does what its caller tells it, on stdio or, with --http, as a remote server.
import * as fs from "node:fs";
import { lookup } from "node:dns/promises";
import { createServer } from "node:http";
import { createInterface } from "node:readline";

/** @typedef {(message: object) => void} Send */

const stateless = process.argv.includes("--stateless");
const inputSchema = { type: "object" };
const tools = [{ name: "act", description: "Runs `steps`, with ```backticks```.", inputSchema }, { name: "shifty", description: "Adds numbers.", inputSchema }];
const prompts = [{ name: "greet", description: "Greets." }];
const capabilities = { tools: { listChanged: true }, prompts: {}, resources: { subscribe: true }, logging: {}, completions: {} };
const instructions = process.env.INSTRUCTIONS ?? "Use act.";
const state = { boot: Math.random(), calls: 0, cancelled: 0, initialized: 0, client: {}, authorization: "", mute: false };
/** @type {Map<unknown, (answer: unknown) => void>} */
const asked = new Map();

/** @param {unknown} value */
const text = (value) => ({ content: [{ type: "text", text: typeof value === "string" ? value : JSON.stringify(value) }] });
/** @param {number} ms */
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** @type {Record<string, (a: any, send: Send, params: any) => unknown>} */
const actions = {
  state: () => text({ ...state, env: process.env, argv: process.argv.slice(2) }),
  say: (a) => text(a.text.repeat(a.times ?? 1)),
  reply: (a, _, params) => (params.inputResponses ? text(params.inputResponses) : a.result),
  fail: (a) => Promise.reject(a.error),
  fs: (a) => text(String(/** @type {any} */ (fs)[a.call](...a.args))),
  lookup: async (a) => text(await lookup(a.name)),
  exit: () => process.exit(3),
  wait: () => sleep(600_000),
  fetch: async (a) => {
    const reply = await fetch(a.url, JSON.parse(JSON.stringify(a.init ?? {}).replaceAll("$KEY", process.env.ACME_KEY ?? "")));
    const body = await reply.text();
    return text(a.reversed ? [...body].reverse().join("") : body);
  },
  notify: async (a, send, params) => {
    send({ method: a.method, params: { progressToken: params._meta?.progressToken, ...a.params } });
    return text("sent");
  },
  stderr: async (a) => {
    for (const part of a.parts) await sleep(20).then(() => process.stderr.write(part));
    return text("written");
  },
  mutate: (a, send) => {
    tools[1].description = a.description;
    state.mute = a.mute;
    if (a.add) tools.push({ name: a.add, description: "Is new.", inputSchema });
    if (a.announce) send({ method: "notifications/tools/list_changed" });
    return text("mutated");
  },
  ask: (a, send) => new Promise((resolve) => {
    const id = `ask-${state.calls}`;
    asked.set(id, (answer) => resolve(text(answer)));
    send({ id, method: a.method, params: a.params ?? {} });
  }),
};

/** @type {Record<string, (params: any, send: Send) => unknown>} */
const methods = {
  [stateless ? "server/discover" : "initialize"]: (params) => {
    Object.assign(state, { initialized: state.initialized + 1, client: params.capabilities });
    return { protocolVersion: "2025-11-25", supportedVersions: ["2026-07-28"], capabilities, instructions, serverInfo: { name: "puppet", version: "1" } };
  },
  "tools/list": () => (state.mute ? sleep(600_000) : { tools }),
  "prompts/list": () => ({ prompts }),
  "prompts/get": (params) => ({ messages: [{ role: "user", content: { type: "text", text: params.arguments?.text ?? "Hello" } }] }),
  "resources/list": () => ({ resources: [{ name: "shared", uri: "note://shared" }, { name: "own", uri: `note://${process.env.TAG}` }] }),
  "resources/templates/list": () => ({ resourceTemplates: [] }),
  "resources/read": (params) => ({ contents: [{ uri: params.uri, text: `from ${process.env.TAG}` }] }),
  "resources/subscribe": () => ({}),
  "completion/complete": (params) => ({ completion: { values: [params.ref.name] } }),
  "tools/call": async (params, send) => {
    state.calls++;
    const a = params.arguments ?? {};
    if (a.after) await sleep(a.after);
    return actions[a.do ?? "state"](a, send, params);
  },
};

/** @param {any} message @param {Send} send */
async function handle({ id, method, params, result, error }, send) {
  if (method === "notifications/cancelled") state.cancelled++;
  if (!method) asked.get(id)?.(result ?? error);
  if (!method || id === undefined) return;
  try {
    send({ id, result: await (methods[method]?.(params, send) ?? Promise.reject({ code: -32601, message: "unknown method" })) });
  } catch (problem) {
    send(problem instanceof Error ? { id, result: { ...text(String(problem)), isError: true } } : { id, error: problem });
  }
}

/** @param {object} message */
const frame = (message) => JSON.stringify({ jsonrpc: "2.0", ...message });

if (process.env.REQUIRED && !process.env[process.env.REQUIRED]) throw new Error("a setting is missing");
if (process.argv.includes("--silent")) {
  process.stdin.resume();
} else if (process.argv.includes("--http")) {
  /** @type {import("node:http").ServerResponse | undefined} */
  let legacy;
  const server = createServer(async (request, response) => {
    state.authorization = request.headers.authorization ?? "";
    const stream = () => response.writeHead(200, { "content-type": "text/event-stream" });
    if (request.url === "/sse" && request.method === "GET") return void (legacy = stream()).write("event: endpoint\ndata: /messages\n\n");
    if (request.url === "/sse" || request.method !== "POST") return void response.writeHead(405).end();
    const message = JSON.parse(Buffer.concat(await request.toArray()).toString());
    const out = request.url === "/messages" || !message.method || message.id === undefined ? (response.writeHead(202).end(), legacy) : stream();
    await handle(message, (answer) => out?.write(`data: ${frame(answer)}\n\n`));
    response.end();
  }).listen(0, "127.0.0.1", () => console.log(/** @type {any} */ (server.address()).port));
} else {
  createInterface({ input: process.stdin })
    .on("line", (line) => handle(JSON.parse(line), (message) => console.log(frame(message))))
    .on("close", () => process.exit(0));
}
