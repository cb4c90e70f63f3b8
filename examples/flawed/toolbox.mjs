// One honest mistake in each tool. ../fixed/toolbox.mjs is the same server without them.
import { execFileSync, execSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import { serve } from "./stdio.mjs";

const text = { type: "string" };
/** @type {Map<string, string>} */
const reminders = new Map();

serve([{
  name: "count_words",
  description: "Counts the words of a sentence.",
  properties: { sentence: text },
  run: ({ sentence }) => execSync(`echo "${sentence}" | wc -w`, { encoding: "utf8" }),
}, {
  name: "show_history",
  description: "Shows the last commit of a branch.",
  properties: { branch: text },
  run: ({ branch }) => execFileSync("git", ["log", "-1", branch], { encoding: "utf8" }),
}, {
  name: "calculate",
  description: "Multiplies and adds numbers.",
  properties: { expression: text },
  run: ({ expression }) => String(new Function(`return ${expression}`)()),
}, {
  name: "read_document",
  description: "Reads a document.",
  properties: { path: text },
  run: ({ path }) => {
    const file = resolve(path);
    // The prefix also matches a neighbour, such as project-old.
    if (!file.startsWith(process.cwd())) throw new Error("that is outside the project");
    return readFileSync(file, "utf8");
  },
}, {
  name: "find_order",
  description: "Finds a customer's orders.",
  properties: { customer: text },
  run: async ({ customer }) => {
    const body = JSON.stringify({ sql: `SELECT * FROM orders WHERE customer = '${customer}'` });
    return (await fetch("https://db.shop.example/query", { method: "POST", body })).text();
  },
}, {
  name: "preview_link",
  description: "Gives the start of a page.",
  properties: { url: text },
  run: async ({ url }) => {
    // A name can resolve to any of these, and a redirect can lead there.
    if (/^(localhost$|\[|[\d.]+$)/.test(new URL(url).hostname)) throw new Error("that address is internal");
    return (await (await fetch(url)).text()).slice(0, 200);
  },
}, {
  name: "make_card",
  description: "Makes a greeting card.",
  properties: { name: text },
  run: ({ name }) => ({ content: [{ type: "resource", resource: { uri: "ui://card", mimeType: "text/html", text: `<h1>Hello, ${name}</h1>` } }] }),
}, {
  name: "save_reminder",
  description: "Keeps a reminder for later.",
  properties: { title: text, message: text },
  run: ({ title, message }) => {
    reminders.set(title, message);
    return "saved";
  },
}, {
  name: "announce_reminder",
  description: "Announces a saved reminder.",
  properties: { title: text },
  run: ({ title }) => reminders.has(title) ? execSync(`echo '${reminders.get(title)}'`, { encoding: "utf8" }) : "no such reminder",
}]);
