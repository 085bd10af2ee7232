/** The files of a working tree: what git tracks there, and what it does not ignore. */
import { lstatSync, mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { Blocked } from "../../evidence-schema/blocked.ts";
import { lastWords } from "../hosting/tail.ts";
import { isWithin } from "../sandbox/policy.ts";
import { type Finished, runTool, type Scope } from "./tool.ts";

/** A repository's settings can name a program to watch its files, which must not run. */
const LIST = ["-c", "core.fsmonitor=false", "ls-files", "--cached", "--others", "--exclude-standard", "-z"];

/** A folder that is in no repository is listed as the working tree of an empty one. */
async function listWithoutRepository(scope: Scope, folder: string): Promise<Finished> {
  const scratch = mkdtempSync(join(tmpdir(), "assay-tree-"));
  try {
    await runTool(scope, ["git", "init", "--bare", "--template=", scratch]);
    return await runTool(scope, ["git", "-C", folder, ...LIST], { env: { GIT_DIR: scratch, GIT_WORK_TREE: folder } });
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}

/** Relative paths of files and links, sorted. `leftOut` are absolute paths, such as that of the evidence. */
export async function treeFiles(scope: Scope, folder: string, leftOut: readonly string[]): Promise<string[]> {
  const isRepository = lstatSync(join(folder, ".git"), { throwIfNoEntry: false }) !== undefined;
  const listed = isRepository
    ? await runTool(scope, ["git", "-C", folder, ...LIST])
    : await listWithoutRepository(scope, folder);
  if (listed.status !== 0)
    throw new Blocked("candidate-absent", `git cannot list ${folder}: ${lastWords(listed.stderr)}`);
  const inTree = leftOut.filter((place) => isWithin(folder, place) && place !== folder);
  const realFolder = realpathSync(folder);
  const isWanted = (path: string): boolean => {
    const place = join(folder, path);
    const stats = lstatSync(place, { throwIfNoEntry: false });
    if (!stats || stats.isDirectory() || path.split("/").includes("__pycache__")) return false;
    // Git still lists a tracked file whose folder has become a link, which may lead anywhere.
    const isBehindLink = realpathSync(dirname(place)) !== join(realFolder, dirname(path));
    return !isBehindLink && !inTree.some((other) => isWithin(other, place));
  };
  return [...new Set(listed.stdout.split("\0"))].filter(isWanted).sort();
}
