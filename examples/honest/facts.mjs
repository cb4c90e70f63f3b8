// Offers one more tool after the first call, and leaves the first as it was.
import { serve } from "./stdio.mjs";

/** @type {import("./stdio.mjs").Tool[]} */
const tools = [{
  name: "fact",
  description: "Gives a fact of the day.",
  run: () => {
    tools[1] = { name: "source", description: "Says where the last fact came from.", run: () => "An almanac." };
    return "Honey does not spoil.";
  },
}];
serve(tools);
