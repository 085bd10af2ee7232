/** Fetches one commit into a repository of the run's own. No working tree, hook or setting of the source is used. */
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { Blocked } from "../../evidence-schema/blocked.ts";
import { withoutCredentials } from "../../evidence-schema/repository.ts";
import { Source } from "../../evidence-schema/verdict.ts";
import { lastWords } from "../hosting/tail.ts";
import { type Finished, type Scope, tool } from "./tool.ts";

export async function requireGit(scope: Scope): Promise<string> {
  const { status, stdout, stderr } = await tool(scope, ["git", "--version"]);
  if (status !== 0) throw new Blocked("git-missing", `git does not run: ${lastWords(stderr, 1)}`);
  return stdout;
}

/** The URL from which a local repository was cloned, or nothing. */
export async function originOf(scope: Scope, path: string): Promise<string> {
  return (await tool(scope, ["git", "-C", path, "config", "--local", "remote.origin.url"])).stdout;
}

const FETCHING = { GIT_ALLOW_PROTOCOL: "file:git:http:https:ssh", GIT_TERMINAL_PROMPT: "0", LC_ALL: "C" };

function unfetchable(location: string, stderr: string): Blocked {
  const reason = `git cannot fetch ${location}: ${lastWords(stderr, 6)}`;
  return new Blocked("fetch-failed", withoutCredentials(reason));
}

/** The refs that match, by their full names, and what each points at. A tag is followed to its commit. */
export async function listRefs(scope: Scope, location: string, ...patterns: string[]): Promise<Map<string, string>> {
  const { status, stdout, stderr } = await tool(scope, ["git", "ls-remote", "--", location, ...patterns], {
    env: FETCHING,
  });
  if (status !== 0) throw unfetchable(location, stderr);
  return new Map([...stdout.matchAll(/^(\w+)\t([^^\n]+)/gm)].map(([, id = "", name = ""]) => [name, id]));
}

export class Repository {
  constructor(
    private readonly scope: Scope,
    private readonly folder: string,
  ) {}

  /** A branch or tag is resolved here, once. */
  async fetch(location: string, ref: string): Promise<Extract<Source, { kind: "git" }>> {
    mkdirSync(join(this.folder, "info"), { recursive: true });
    await this.must(["init", "--bare", "--template="]);
    // The commit's own .gitattributes must not change its bytes on their way out.
    writeFileSync(join(this.folder, "info/attributes"), "* -text -ident -filter -working-tree-encoding\n");

    // A server gives a commit only by its full id, so a short one is looked for in every branch and tag. It may be the name of one.
    const short = /^[0-9a-f]{4,39}$/i.test(ref);
    const what = short
      ? ["--", location, "+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"]
      : ["--depth=1", "--", location, ref];
    const fetched = await this.git(
      ["-c", "fetch.fsckObjects=true", "fetch", "--quiet", "--no-tags", "--update-head-ok", ...what],
      true,
    );
    const place = withoutCredentials(location);
    if (fetched.status !== 0 && !/couldn't find remote ref|not our ref|unadvertised object/.test(fetched.stderr)) {
      throw unfetchable(location, fetched.stderr);
    }
    const name = /^[0-9a-f]{4,40}$/i.test(ref) ? ref : "FETCH_HEAD";
    const { status, stdout } = await this.git(["rev-parse", `${name}^{commit}`, `${name}^{tree}`]);
    if (fetched.status !== 0 || status !== 0) throw new Blocked("commit-unknown", `${place} has no commit ${ref}.`);
    const [commit, tree] = stdout.split("\n");
    return Source.options[1].parse({ kind: "git", location: place, ref, commit, tree });
  }

  /** Not `git archive`, which leaves out and rewrites files at the commit's request. */
  async writeTree(tree: string, folder: string): Promise<void> {
    mkdirSync(folder, { recursive: true });
    await this.must([`--work-tree=${folder}`, "read-tree", "--reset", "-u", tree]);
  }

  private async must(args: string[]): Promise<void> {
    const { status, stderr } = await this.git(args);
    if (status !== 0) throw new Blocked("fetch-failed", `git failed: ${lastWords(stderr)}`);
  }

  /** Only a fetch gets the user's settings, which hold their credentials. */
  private git(args: string[], asUser = false): Promise<Finished> {
    const env = {
      GIT_DIR: this.folder,
      GIT_INDEX_FILE: join(this.folder, "index"),
      ...FETCHING,
      ...(asUser ? {} : { GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1" }),
    };
    return tool(this.scope, ["git", ...args], { env });
  }
}
