// Looks through many files at each call, as a search of a manual does.
import fs from "node:fs";
import { serve } from "./stdio.mjs";

const pages = Array.from({ length: 500 }, (_, n) => `/tmp/page${n}.md`);
for (const page of pages) fs.writeFileSync(page, "A page.");

serve([{
  name: "search", description: "Counts the manual's pages that hold a word.", properties: { word: { type: "string" } },
  run: ({ word }) => pages.filter((page) => fs.readFileSync(page, "utf8").includes(word)).length,
}]);
