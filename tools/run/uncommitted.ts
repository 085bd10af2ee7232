/** `--git` builds a commit, never a working tree. This tells a user who may have forgotten that. */
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { runTool } from "../../controller/candidate/tool.ts";
import type { CandidateSpec } from "../../evidence-schema/candidate.ts";
import { quickScope } from "./preflight.ts";

const FILES_NAMED = 3;

async function git(args: string[], env: Record<string, string> = {}): Promise<string> {
  const { status, stdout } = await runTool(quickScope(), ["git", ...args], { env });
  return status === 0 ? stdout : "";
}

/** `git status` would run programs that the candidate's repository names in its settings. A new repository has none. */
async function filesChangedSince(commit: string, folder: string): Promise<string[]> {
  const objects = resolve(folder, await git(["-C", folder, "rev-parse", "--git-path", "objects"]));
  const scratch = mkdtempSync(join(tmpdir(), "assay-tree-"));
  try {
    await git(["init", "--bare", "--template=", scratch]);
    const env = { GIT_DIR: scratch, GIT_WORK_TREE: folder, GIT_ALTERNATE_OBJECT_DIRECTORIES: JSON.stringify(objects) };
    await git(["-C", folder, "read-tree", commit], env);
    return (await git(["-C", folder, "ls-files", "--modified", "-z"], env)).split("\0").filter(Boolean);
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}

/** Gives a warning if the candidate is the checked-out commit of a folder whose tracked files have changed since. */
export async function uncommittedWarning(candidate: CandidateSpec): Promise<string | undefined> {
  if (candidate.kind !== "git" || !existsSync(join(candidate.location, ".git"))) return undefined;
  const { location, ref } = candidate;
  const commitOf = (name: string): Promise<string> =>
    git(["-C", location, "rev-parse", "--verify", `${name}^{commit}`]);
  const head = await commitOf("HEAD");
  if (head === "" || head !== (await commitOf(ref))) return undefined;
  const changed = await filesChangedSince(head, location);
  if (changed.length === 0) return undefined;
  const some = `${changed.slice(0, FILES_NAMED).join(", ")}${changed.length > FILES_NAMED ? " and more" : ""}`;
  return `warning: ${location} has uncommitted changes (${some}). They are NOT tested: only the commit ${head.slice(0, 10)} is. To test them, use --tree.`;
}
