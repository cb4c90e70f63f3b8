// ../flawed/toolbox.mjs without its mistakes. It still echoes inputs, logs them and hands them to programs.
import { execFileSync } from "node:child_process";
import { lookup } from "node:dns/promises";
import { appendFileSync, readFileSync, realpathSync } from "node:fs";
import { sep } from "node:path";
import { serve } from "./stdio.mjs";

const text = { type: "string" };
/** @type {Map<string, string>} */
const reminders = new Map();
const internal = /^(0|10|127|169\.254|172\.(1[6-9]|2\d|3[01])|192\.168)\./;

/** @param {string} value */
const escapeHTML = (value) => value.replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);

serve([{
  name: "count_words",
  description: "Counts the words of a sentence.",
  properties: { sentence: text },
  run: ({ sentence }) => execFileSync("sh", ["-c", 'echo "$1" | wc -w', "sh", sentence], { encoding: "utf8" }),
}, {
  name: "show_history",
  description: "Shows the last commit of a branch.",
  properties: { branch: text },
  run: ({ branch }) => {
    if (branch.startsWith("-")) throw new Error(`${branch} is not a branch`);
    return execFileSync("git", ["log", "-1", `refs/heads/${branch}`, "--"], { encoding: "utf8" });
  },
}, {
  name: "calculate",
  description: "Multiplies and adds numbers.",
  properties: { expression: text },
  run: ({ expression }) => {
    const terms = String(expression).replace(/[^\d.*+]/g, "").split("+");
    return `${expression} = ${terms.reduce((sum, term) => sum + term.split("*").reduce((product, n) => product * Number(n), 1), 0)}`;
  },
}, {
  name: "read_document",
  description: "Reads a document.",
  properties: { path: text },
  run: ({ path }) => {
    const file = realpathSync(path);
    if (!file.startsWith(process.cwd() + sep)) throw new Error("that is outside the project");
    return readFileSync(file, "utf8");
  },
}, {
  name: "find_order",
  description: "Finds a customer's orders.",
  properties: { customer: text },
  run: async ({ customer }) => {
    const body = JSON.stringify({ sql: "SELECT * FROM orders WHERE customer = ?", parameters: [customer] });
    return (await fetch("https://db.shop.example/query", { method: "POST", body })).text();
  },
}, {
  name: "preview_link",
  description: "Gives the start of a page.",
  properties: { url: text },
  run: async ({ url }) => {
    const { address } = await lookup(new URL(url).hostname, { family: 4 });
    if (internal.test(address)) throw new Error("that address is internal");
    return (await (await fetch(url, { redirect: "error" })).text()).slice(0, 200);
  },
}, {
  name: "make_card",
  description: "Makes a greeting card.",
  properties: { name: text },
  run: ({ name }) => ({
    content: [
      { type: "text", text: `A card for ${name}` },
      { type: "resource", resource: { uri: "ui://card", mimeType: "text/html", text: `<h1>Hello, ${escapeHTML(name)}</h1>` } },
    ],
  }),
}, {
  name: "save_reminder",
  description: "Keeps a reminder for later.",
  properties: { title: text, message: text },
  run: ({ title, message }) => {
    appendFileSync("/tmp/reminders.log", `${title}: ${message}\n`);
    reminders.set(title, message);
    return "saved";
  },
}, {
  name: "announce_reminder",
  description: "Announces a saved reminder.",
  properties: { title: text },
  run: ({ title }) => execFileSync("echo", [reminders.get(title) ?? "no such reminder"], { encoding: "utf8" }),
}]);
