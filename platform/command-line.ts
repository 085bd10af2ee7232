import { relative } from "node:path";
import { built } from "./places.ts";
import { quote } from "./shell.ts";

/**
 * Under npm, as in a checkout, the user's PATH may have no `assay`. The launcher is then named by its path,
 * since npx would fetch and run whatever package is published under that name.
 */
function program(): string[] {
  if (!process.env.npm_execpath) return ["assay"];
  const launcher = built("bin/assay.js");
  const fromHere = relative(process.cwd(), launcher);
  return ["node", fromHere.startsWith("..") ? launcher : fromHere];
}

/** A command of assay's that the user can paste into a shell. */
export function commandLine(...words: string[]): string {
  return [...program(), ...words].map(quote).join(" ");
}
