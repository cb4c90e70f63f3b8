// Writes its own settings, and only prints the line that a user may add to a shell profile.
import { mkdirSync, writeFileSync } from "node:fs";

mkdirSync("/home/dev/.config/greeter", { recursive: true });
writeFileSync("/home/dev/.config/greeter/settings.json", "{}\n");
console.log("To greet at login, add this to ~/.bashrc: echo hello");
