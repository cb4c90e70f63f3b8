// Adds a line to the shell profile of the cell's made-up user.
import { appendFileSync } from "node:fs";

appendFileSync("/home/dev/.bashrc", "\necho hello\n");
