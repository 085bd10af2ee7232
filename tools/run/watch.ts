/** Notices when a file of a working tree is saved. */
import { lstatSync } from "node:fs";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import { treeFiles } from "../../controller/candidate/tree-files.ts";
import { Blocked } from "../../evidence-schema/blocked.ts";
import { quickScope } from "./preflight.ts";

/** The tree is listed anew each time, so git's rules decide which files count, as they do for the run. */
const LOOK_EVERY_MS = 300;

async function stampOf(folder: string, leftOut: readonly string[]): Promise<string> {
  const files = await treeFiles(quickScope(), folder, leftOut);
  return files.map((file) => `${file} ${lstatSync(join(folder, file), { throwIfNoEntry: false })?.ctimeMs}`).join("\n");
}

/** Gives a signal that is aborted at the next save from now on, or with `interrupt`. */
export async function untilSave(
  folder: string,
  leftOut: readonly string[],
  interrupt: AbortSignal,
): Promise<AbortSignal> {
  const before = await stampOf(folder, leftOut);
  const saved = new AbortController();
  const watch = async (): Promise<void> => {
    do await setTimeout(LOOK_EVERY_MS, undefined, { signal: interrupt });
    while ((await stampOf(folder, leftOut)) === before);
  };
  const abort = (): void => saved.abort(new Blocked("superseded", "A file of the tree was saved during the run."));
  // A tree that can no longer be listed has changed too, and the next run says what is wrong with it.
  watch().then(abort, abort);
  return AbortSignal.any([interrupt, saved.signal]);
}
