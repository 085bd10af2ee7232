/** The code blocks of the docs. */
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { CHECKOUT } from "./cli.ts";

export function blocksOf(page) {
  const blocks = readFileSync(join(CHECKOUT, page), "utf8").matchAll(/^```(\w+)\n([\s\S]*?)^```/gm);
  return [...blocks].map(([, language, text]) => ({ language, text }));
}

/** Each command, and the status that its comment gives it. */
export function commandsIn(text) {
  const lines = text.replaceAll("\\\n", "").split("\n");
  return lines.flatMap((line) => {
    const command = line.replace(/(^|\s+)#.*/, "");
    return command ? { command, status: Number(/exits with (\d+)/.exec(line)?.[1] ?? 0) } : [];
  });
}
