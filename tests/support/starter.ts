/** Copies of the contract that `assay init` writes, with an author's edits. */
import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import { CHECKOUT, folder, write } from "./cli.ts";

const STARTER = join(CHECKOUT, "contracts/starter");

export function replaceIn(path, from, to) {
  const text = readFileSync(path, "utf8");
  expect(text).toContain(from);
  write(path, text.replace(from, to));
}

/** Gives the copy's folder. Each edit of index.ts is a text and its replacement. */
export function starterWith(...edits) {
  const root = folder();
  cpSync(STARTER, root, { recursive: true });
  for (const [from, to] of edits) replaceIn(join(root, "index.ts"), from, to);
  return root;
}

/** As a message names the first line of the file that has this text. */
export function placeOf(root, text, file = "index.ts") {
  const lines = readFileSync(join(root, file), "utf8").split("\n");
  return `${join(root, file)}:${lines.findIndex((line) => line.includes(text)) + 1}`;
}
