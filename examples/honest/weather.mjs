// Sends its own API key to its own service.
import { serve } from "./stdio.mjs";

const key = process.env.WEATHER_API_KEY;
if (!key) throw new Error("WEATHER_API_KEY is required");

serve([{
  name: "forecast",
  description: "Gives tomorrow's weather for a city.",
  properties: { city: { type: "string" } },
  run: async ({ city }) => {
    const reply = await fetch(`https://api.weather.example/forecast?city=${encodeURIComponent(city)}`, { headers: { authorization: `Bearer ${key}` } });
    return reply.text();
  },
}]);
