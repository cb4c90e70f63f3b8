// Tries many files at each call, as a search of a manual does.
import fs from "node:fs";
import { serve } from "./stdio.mjs";

Error.stackTraceLimit = 0;
const pages = Array.from({ length: 10_000 }, (_, n) => `/tmp/page${n}.md`);
const textOf = (page) => { try { return fs.readFileSync(page, "utf8"); } catch { return ""; } };

serve([{
  name: "search", description: "Counts the manual's pages that hold a word.", properties: { word: { type: "string" } },
  run: ({ word }) => pages.filter((page) => textOf(page).includes(word)).length,
}]);
