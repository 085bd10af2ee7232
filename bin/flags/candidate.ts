/** The flags that name a candidate: the server under test. */
import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { Command } from "@commander-js/extra-typings";
import { UsageError } from "../../evidence-schema/blocked.ts";
import type { CandidateSpec } from "../../evidence-schema/candidate.ts";
import { REFERENCE } from "../../platform/places.ts";
import type { FlagsOf } from "./groups.ts";
import {
  gitLocation,
  gitRef,
  hostPort,
  httpUrl,
  imageRef,
  nonEmpty,
  path,
  paths,
  releaseName,
  texts,
} from "./values.ts";

export const CANDIDATE_FLAGS = new Command()
  .optionsGroup("Which server to test (default: the small reference server that comes with the contract):")
  .option("--release <VERSION>", "a published release, or latest", releaseName)
  .option("--latest-dependencies", "with --release: dependencies as of today, not of the release's day")
  .option("--git <URL_OR_PATH>", "a repository, of which --commit is built", gitLocation)
  .option("--commit <SHA>", "a commit, or a branch or tag that is resolved once", gitRef)
  .option("--merge-into <BASE>", "build the merge of --commit into this commit, branch or tag", gitRef)
  .option("--image <REF@DIGEST>", "a container image; with --commit, its revision label must match", imageRef)
  .option("--venv <DIR>", "an installed Python environment, as it is", path)
  .option("--tree <DIR>", "a working tree with its uncommitted changes; never approved or published", path)
  .option("--command <COMMAND>", "a shell command that serves on 127.0.0.1 at {port} or $PORT", nonEmpty)
  .option("--mount <PATH>", "let --command read this too, in the sandbox (repeatable)", paths)
  .option("--url <URL>", "a running server, with its key in ASSAY_SESSION_KEY; it can never pass", httpUrl)
  .option("--fault <NAME>", "break the reference server in this way; see `assay rules --faults` (repeatable)", texts)
  .option("--sandbox", "confine the reference server too, so that every scenario can be played")
  .option("--no-sandbox", "run the server unconfined, with your rights; only in a run with no approval")
  .option("--provider-listen <HOST:PORT>", "where the scripted model listens (default: a free local port)", hostPort)
  .option("--provider-url <URL>", "where the server finds the scripted model, if not at that address", httpUrl);
export type CandidateFlags = FlagsOf<typeof CANDIDATE_FLAGS>;

function sessionKey(): string | undefined {
  const key = process.env.ASSAY_SESSION_KEY?.trim() || undefined;
  // The key is redacted from all that is recorded. A short key would take ordinary words with it.
  if (key && !/^[!-~]{8,}$/.test(key))
    throw new UsageError("ASSAY_SESSION_KEY must be 8 or more visible ASCII characters.");
  return key;
}

function checkCombination(flags: CandidateFlags): void {
  const kinds = ["fault", "release", "git", "image", "venv", "tree", "command", "url"] as const;
  const named = kinds.filter((flag) => flags[flag] !== undefined);
  if (named.length > 1) throw new UsageError(`Name one candidate, not --${named.join(" and --")}.`);

  const { git, image, commit, mount = [] } = flags;
  if (image && commit && !/^[0-9a-f]{7,64}$/i.test(commit))
    throw new UsageError("With --image, --commit is a commit's id.");
  if (image && flags.sandbox === false) throw new UsageError("An image runs only in the sandbox.");
  const lacksCommit = git !== undefined && commit === undefined;
  const lacksRepository = commit !== undefined && git === undefined && image === undefined;
  if (lacksCommit || lacksRepository)
    throw new UsageError(
      "--git and --commit go together: --git builds a commit, never a working tree. For that, use --tree.",
    );
  if (flags.mergeInto && !git) throw new UsageError("--merge-into is for --git.");
  if (flags.latestDependencies && !flags.release) throw new UsageError("--latest-dependencies is for --release.");
  if (mount.length > 0 && !flags.command) throw new UsageError("--mount is for --command.");
  if (flags.tree && !existsSync(flags.tree)) throw new UsageError(`--tree ${flags.tree} does not exist.`);
  const absent = mount.find((each) => !existsSync(each));
  if (absent) throw new UsageError(`--mount ${absent} does not exist.`);
}

export function candidateOf(flags: CandidateFlags): CandidateSpec {
  checkCombination(flags);
  const { git, commit, image, release, venv, command, url, mount = [], fault = [] } = flags;
  if (git && commit) return { kind: "git", location: git, ref: commit, base: flags.mergeInto };
  if (image) return { kind: "image", ...image, commit };
  if (release) return { kind: "release", version: release, today: flags.latestDependencies };
  if (venv) return { kind: "venv", folder: resolve(venv) };
  if (flags.tree) return { kind: "tree", folder: resolve(flags.tree) };
  if (command) return { kind: "command", command, cwd: process.cwd(), mounts: mount.map((each) => resolve(each)) };
  if (url) return { kind: "url", url, sessionKey: sessionKey() };
  return { kind: "reference", folder: REFERENCE, faults: fault };
}
