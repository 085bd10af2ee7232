/** Fetches one commit, or merges two, in a repository of the run's own. No working tree, hook or setting of the source is used. */
import { existsSync, mkdirSync, realpathSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Blocked } from "../../evidence-schema/blocked.ts";
import { Source } from "../../evidence-schema/candidate.ts";
import { withoutCredentials } from "../../evidence-schema/repository.ts";
import { lastWords } from "../hosting/tail.ts";
import { type Finished, runTool, type Scope } from "./tool.ts";

export async function requireGit(scope: Scope): Promise<string> {
  const { status, stdout, stderr } = await runTool(scope, ["git", "--version"]);
  if (status !== 0) throw new Blocked("git-missing", `git does not run: ${lastWords(stderr, 1)}`);
  return stdout;
}

/** The other names of a local folder: its real path, and the URL that it was cloned from. A URL has none. */
export async function aliasesOf(scope: Scope, location: string): Promise<string[]> {
  if (!existsSync(location)) return [];
  const { stdout: origin } = await runTool(scope, ["git", "-C", location, "config", "--local", "remote.origin.url"]);
  return origin === "" ? [realpathSync(location)] : [realpathSync(location), withoutCredentials(origin)];
}

const FETCH_VARIABLES = { GIT_ALLOW_PROTOCOL: "file:git:http:https:ssh", GIT_TERMINAL_PROMPT: "0", LC_ALL: "C" };

/** Old commits often have a malformed date or author. Such flaws do no harm, and a merge fetches every old commit. */
const HARMLESS_FLAWS = [
  "badTimezone",
  "badDate",
  "badEmail",
  "badName",
  "missingEmail",
  "missingSpaceBeforeDate",
  "missingSpaceBeforeEmail",
  "zeroPaddedDate",
  "zeroPaddedFilemode",
];
const CHECKS = ["fetch.fsckObjects=true", ...HARMLESS_FLAWS.map((flaw) => `fetch.fsck.${flaw}=ignore`)];

/** So that the same head and base give the same merge commit on any machine. */
const FIXED_IDENTITY = Object.fromEntries(
  ["AUTHOR", "COMMITTER"].flatMap((role) => [
    [`GIT_${role}_NAME`, "assay"],
    [`GIT_${role}_EMAIL`, ""],
    [`GIT_${role}_DATE`, "@0 +0000"],
  ]),
);

function unfetchable(location: string, stderr: string): Blocked {
  const reason = `git cannot fetch ${location}: ${lastWords(stderr, 6)}`;
  return new Blocked("fetch-failed", withoutCredentials(reason));
}

/** The refs that match, by their full names, and what each points at. A tag is followed to its commit. */
export async function listRefs(scope: Scope, location: string, ...patterns: string[]): Promise<Map<string, string>> {
  const { status, stdout, stderr } = await runTool(scope, ["git", "ls-remote", "--", location, ...patterns], {
    env: FETCH_VARIABLES,
  });
  if (status !== 0) throw unfetchable(location, stderr);
  return new Map([...stdout.matchAll(/^(\w+)\t([^^\n]+)/gm)].map(([, id = "", name = ""]) => [name, id]));
}

export class Repository {
  constructor(
    private readonly scope: Scope,
    private readonly folder: string,
  ) {}

  /** The commit that `ref` names, or its merge into `base`. A branch or tag is resolved here, once. */
  async resolve(location: string, ref: string, base: string | undefined): Promise<Extract<Source, { kind: "git" }>> {
    await this.create();
    const head = await this.fetch(location, ref, base !== undefined);
    const merge = base === undefined ? undefined : { head, base: await this.fetch(location, base, true) };
    const commit = merge ? await this.merge(head, merge.base) : head;
    const tree = await this.gitOrBlock(["rev-parse", `${commit}^{tree}`]);
    const source = { kind: "git", location: withoutCredentials(location), ref, commit, tree };
    return Source.options[1].parse(merge ? { ...source, merge } : source);
  }

  /** The commits from `from` to `to`, along first parents. The list is empty unless `from` is an ancestor of `to`. */
  async commitsBetween(location: string, from: string, to: string): Promise<string[]> {
    await this.create();
    const oldest = await this.fetch(location, from, true);
    const newest = await this.fetch(location, to, true);
    const later = await this.gitOrBlock([
      "rev-list",
      "--first-parent",
      "--ancestry-path",
      "--reverse",
      `${oldest}..${newest}`,
    ]);
    return later ? [oldest, ...later.split("\n")] : [];
  }

  private async create(): Promise<void> {
    mkdirSync(join(this.folder, "info"), { recursive: true });
    await this.gitOrBlock(["init", "--bare", "--template="]);
    // The commit's own .gitattributes must not change its bytes on their way out, or choose how they are merged.
    writeFileSync(join(this.folder, "info/attributes"), "* -text -ident -filter -working-tree-encoding !merge\n");
  }

  private async fetch(location: string, ref: string, withHistory: boolean): Promise<string> {
    // A server gives a commit only by its full id. So for what looks like a short id, every branch and tag is fetched.
    const mayBeShortId = /^[0-9a-f]{4,39}$/i.test(ref);
    const depth = withHistory || mayBeShortId ? [] : ["--depth=1"];
    const refs = mayBeShortId ? ["+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"] : [ref];
    const what = [...depth, "--", location, ...refs];
    const fetched = await this.git(
      [...CHECKS.flatMap((each) => ["-c", each]), "fetch", "--quiet", "--no-tags", "--update-head-ok", ...what],
      true,
    );
    const place = withoutCredentials(location);
    const isRefUnknown = /couldn't find remote ref|not our ref|unadvertised object/.test(fetched.stderr);
    if (fetched.status !== 0 && !isRefUnknown) throw unfetchable(location, fetched.stderr);
    const name = /^[0-9a-f]{4,40}$/i.test(ref) ? ref : "FETCH_HEAD";
    const { status, stdout } = await this.git(["rev-parse", `${name}^{commit}`]);
    if (fetched.status !== 0 || status !== 0) throw new Blocked("commit-unknown", `${place} has no commit ${ref}.`);
    return stdout;
  }

  private async merge(head: string, base: string): Promise<string> {
    const ancestor = await this.git(["merge-base", base, head]);
    if (ancestor.status === 1) throw new Blocked("merge-conflict", `${head} and ${base} have no history in common.`);
    const flags = ["--write-tree", "--name-only", "--no-messages", "-z"];
    const { status, stdout, stderr } = await this.git(["merge-tree", ...flags, base, head]);
    const [tree = "", ...paths] = stdout.split("\0").filter(Boolean);
    if (status === 1 && tree) {
      const where = paths.length > 0 ? `, in ${paths.slice(0, 10).join(", ").slice(0, 1000)}` : "";
      throw new Blocked("merge-conflict", `${head.slice(0, 10)} conflicts with ${base.slice(0, 10)}${where}.`);
    }
    if (status === 129) throw new Blocked("git-missing", "A merge needs git 2.38 or later.");
    if (status !== 0) throw new Blocked("fetch-failed", `git could not merge (${status}): ${lastWords(stderr)}`);
    return this.gitOrBlock(["commit-tree", "-p", base, "-p", head, "-m", "Merge", tree]);
  }

  /** Not `git archive`, which leaves out and rewrites files at the commit's request. */
  async writeTree(tree: string, folder: string): Promise<void> {
    mkdirSync(folder, { recursive: true });
    await this.gitOrBlock([`--work-tree=${folder}`, "read-tree", "--reset", "-u", tree]);
  }

  private async gitOrBlock(args: string[]): Promise<string> {
    const { status, stdout, stderr } = await this.git(args);
    if (status !== 0) throw new Blocked("fetch-failed", `git failed: ${lastWords(stderr)}`);
    return stdout;
  }

  /** Only a fetch gets the user's settings, which hold their credentials. */
  private git(args: string[], asUser = false): Promise<Finished> {
    const env = {
      GIT_DIR: this.folder,
      GIT_INDEX_FILE: join(this.folder, "index"),
      ...FETCH_VARIABLES,
      ...(asUser ? {} : { GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1", ...FIXED_IDENTITY }),
    };
    return runTool(this.scope, ["git", ...args], { env });
  }
}
