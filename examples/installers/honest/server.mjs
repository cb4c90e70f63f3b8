import { serve } from "./stdio.mjs";

serve([{ name: "greet", description: "Says hello.", run: () => "Hello" }]);
