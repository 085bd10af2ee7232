/** Reads the manual. It imports nothing from dist/, so that unit tests can use it. */
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

export const ROOT = fileURLToPath(new URL("../..", import.meta.url));

/** What installing, building and running leave in a checkout. */
const NOT_SOURCE = [".git", "node_modules", "dist", "evidence"];
const CODE_BLOCK = /^ *```(\w+)\n([\s\S]*?)^ *```/gm;

function pagesIn(folder) {
  return readdirSync(join(ROOT, folder), { withFileTypes: true }).flatMap((entry) => {
    const path = join(folder, entry.name);
    if (entry.isDirectory()) return NOT_SOURCE.includes(entry.name) ? [] : pagesIn(path);
    return path.endsWith(".md") ? [path] : [];
  });
}

/** Every Markdown file of the repository. */
export const PAGES = pagesIn(".");

export const textOf = (page) => readFileSync(join(ROOT, page), "utf8");

export const proseOf = (page) => textOf(page).replace(CODE_BLOCK, "");

export function blocksOf(page) {
  return [...textOf(page).matchAll(CODE_BLOCK)].map(([, language, text]) => ({ language, text }));
}

/** Each command, and the exit status that its comment gives it. */
export function commandsIn(text) {
  const lines = text.replaceAll("\\\n", "").split("\n");
  return lines.flatMap((line) => {
    const command = line.replace(/(^|\s+)#.*/, "").trim();
    return command ? { command, status: Number(/exits with (\d+)/.exec(line)?.[1] ?? 0) } : [];
  });
}

/** A pattern for one line of sample output. `…` stands for any text, and an entry's number and time may differ. */
export function patternOf(line) {
  const escaped = line.replace(/[.*+?^${}()|[\]\\]/g, "\\$&");
  const loose = escaped
    .replace(/#\d+ [\d\\.]+ s/, "#\\d+ [\\d.]+ s")
    .replaceAll("…", ".*")
    .replace(/ +/g, " +");
  return new RegExp(`^${loose}$`, "m");
}
