/** The git repository of the workflow: assay itself with its dependencies pinned, the approval, and two empty branches. */
import { execFile } from "node:child_process";
import { copyFileSync, readFileSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { Blocked, messageOf } from "../../evidence-schema/blocked.ts";
import { built } from "../../platform/places.ts";
import { BESIDE, SETTINGS_FILE } from "../../service/api/settings-file.ts";
import { type Layout, templateFile } from "./layout.ts";

const IDENTITY = ["-c", "user.name=assay", "-c", "user.email=assay@example.invalid", "-c", "commit.gpgsign=false"];
const PACKAGE = { private: true, dependencies: { assay: "file:assay.tgz" } };
/** The branch `records` is a state folder. The evidence in it has a branch of its own, and the rest is not kept. */
const NOT_RECORDS = "/runs\n/index\n/locks\n";

async function runIn(cwd: string, [program = "", ...args]: string[], input = ""): Promise<string> {
  const running = promisify(execFile)(program, args, { cwd });
  // The program may have ended before it reads. Its status then says how it went.
  running.child.stdin?.on("error", () => {}).end(input);
  try {
    return (await running).stdout.trim();
  } catch (error) {
    throw new Blocked(
      program === "git" ? "git-missing" : "fetch-failed",
      `${program} failed in ${cwd}: ${messageOf(error)}`,
    );
  }
}

/** The lock file names no registry, so it works on a runner whichever mirror this machine uses. */
async function pinAssay(layout: Layout): Promise<void> {
  const folder = layout.path("repository");
  const packed = await runIn(built(".."), [
    "npm",
    "pack",
    "--ignore-scripts",
    "--silent",
    "--pack-destination",
    folder,
  ]);
  renameSync(join(folder, packed.split("\n").at(-1) ?? ""), join(folder, "assay.tgz"));
  layout.write("repository", "package.json", `${JSON.stringify(PACKAGE, null, 2)}\n`);
  rmSync(join(folder, "package-lock.json"), { force: true });
  const flags = [
    "--package-lock-only",
    "--ignore-scripts",
    "--omit-lockfile-registry-resolved",
    "--no-audit",
    "--no-fund",
  ];
  await runIn(folder, ["npm", "install", ...flags]);
}

/** The workflow is written anew. Only the commits to which the owner has pinned its actions carry over. */
function writeWorkflow(layout: Layout): void {
  const name = ".github/workflows/gate.yml";
  const earlier = layout.has("repository", name) ? readFileSync(layout.path("repository", name), "utf8") : "";
  const pins = new Map([...earlier.matchAll(/uses: (\S+)@[0-9a-f]{40}.*/g)].map(([line, action]) => [action, line]));
  const template = readFileSync(templateFile("gate.yml"), "utf8");
  layout.write(
    "repository",
    name,
    template.replace(/uses: (\S+)@.*/g, (line, action: string) => pins.get(action) ?? line),
  );
}

export async function writeRepository(layout: Layout): Promise<void> {
  const git = (args: string[], input?: string): Promise<string> =>
    runIn(layout.path("repository"), ["git", ...IDENTITY, ...args], input);
  layout.copy("owner", "repository", SETTINGS_FILE, BESIDE.approval, BESIDE.trust);
  writeWorkflow(layout);
  layout.write("repository", ".gitignore", `/node_modules\n/records\n/keys/*\n!/${BESIDE.trust}\n`);
  copyFileSync(templateFile("upload.sh"), join(layout.root, "upload.sh"));
  await pinAssay(layout);

  if (!layout.has("repository", ".git")) await git(["init", "--initial-branch=main"]);
  await git(["add", "--all"]);
  if (await git(["status", "--porcelain"])) await git(["commit", "--message", "Set assay up"]);
  const ignored = await git(["hash-object", "-w", "--stdin"], NOT_RECORDS);
  for (const [branch, files] of Object.entries({ records: `100644 blob ${ignored}\t.gitignore\n`, evidence: "" })) {
    if (await git(["branch", "--list", branch])) continue;
    await git(["branch", branch, await git(["commit-tree", "-m", "Begin", await git(["mktree"], files)])]);
  }
}
