/** The flags that name a candidate. */
import { existsSync } from "node:fs";
import { resolve } from "node:path";
import type { Command } from "commander";
import { FAULTS, HOSTILITIES } from "../../contracts/agent-server/reference/faults.ts";
import { UsageError } from "../../evidence-schema/blocked.ts";
import type { CandidateSpec } from "../../evidence-schema/candidate.ts";
import type { HostPort } from "../../platform/address.ts";
import { REFERENCE } from "../../platform/places.ts";
import { type ContractOptions, referenceFor, wrongCasesOf } from "./contract.ts";
import { gitLocation, gitRef, hostPort, httpUrl, imageRef, nonEmpty, releaseName, repeatable } from "./values.ts";

export interface CandidateOptions {
  readonly fault?: string[];
  readonly release?: string;
  readonly latestDependencies?: boolean;
  readonly git?: string;
  readonly commit?: string;
  readonly mergeInto?: string;
  readonly image?: ReturnType<typeof imageRef>;
  readonly mount?: string[];
  readonly sandbox?: boolean;
  readonly venv?: string;
  readonly command?: string;
  readonly url?: string;
  readonly providerUrl?: string;
  readonly providerListen?: HostPort;
}

export function candidateOptions(command: Command): Command {
  return command
    .optionsGroup("Candidate (without one, the reference server):")
    .option("--fault <NAME>", "break the reference server in this way (repeatable)", repeatable)
    .option("--release <VERSION>", "a published release, or latest", releaseName)
    .option("--latest-dependencies", "with --release: dependencies as of today, not of the release's day")
    .option("--git <URL_OR_PATH>", "a repository, of which --commit is built", gitLocation)
    .option("--commit <SHA>", "a commit, or a branch or tag that is resolved once", gitRef)
    .option("--merge-into <BASE>", "build the merge of --commit into this commit, branch or tag", gitRef)
    .option("--image <REF@DIGEST>", "an OCI image; with --commit, its revision label must match", imageRef)
    .option("--venv <DIR>", "an installed Python environment, measured as it is", nonEmpty)
    .option("--command <COMMAND>", "a shell command that serves on 127.0.0.1 at {port} or $PORT", nonEmpty)
    .option("--mount <PATH>", "let --command read this too, in the sandbox (repeatable)", repeatable)
    .option("--url <URL>", "a running server, with its key in ASSAY_SESSION_KEY; at best blocked", httpUrl)
    .option("--sandbox", "confine the reference server too, so that every scenario can be played")
    .option("--no-sandbox", "run the candidate unconfined, with your rights; self-approved runs only")
    .option("--provider-listen <HOST:PORT>", "where the scripted model listens (default: a free local port)", hostPort)
    .option("--provider-url <URL>", "where the candidate finds the scripted model, if not there", httpUrl);
}

/** Which server that is, and which faults it has, is known only with the contract. */
export async function withReference(
  spec: CandidateSpec,
  options: ContractOptions,
  bundle: Buffer,
): Promise<CandidateSpec> {
  if (spec.kind !== "reference") return spec;
  const folder = await referenceFor(options, bundle);
  const known = options.contract
    ? Object.fromEntries(wrongCasesOf(bundle).map((name) => [name, ""]))
    : { ...FAULTS, ...HOSTILITIES };
  const unknown = spec.faults.find((name) => !Object.hasOwn(known, name));
  if (unknown !== undefined) {
    const list = Object.entries(known).map(([name, effect]) => `  ${name.padEnd(28)}${effect}`.trimEnd());
    throw new UsageError(`--fault ${unknown} is no fault of the reference server. There are:\n${list.join("\n")}`);
  }
  return { ...spec, folder };
}

function sessionKey(): string | undefined {
  const key = process.env.ASSAY_SESSION_KEY?.trim() || undefined;
  // The key is cut out of all that is recorded. A short one would take ordinary words with it.
  if (key && !/^[!-~]{8,}$/.test(key))
    throw new UsageError("ASSAY_SESSION_KEY must be 8 or more visible ASCII characters.");
  return key;
}

export function candidateOf(options: CandidateOptions): CandidateSpec {
  const named = (["fault", "release", "git", "image", "venv", "command", "url"] as const).filter(
    (flag) => options[flag],
  );
  if (named.length > 1) throw new UsageError(`Name one candidate, not --${named.join(" and --")}.`);
  const { git, image, commit, mount = [] } = options;
  if (image && commit && !/^[0-9a-f]{7,64}$/i.test(commit))
    throw new UsageError("With --image, --commit is a commit's id.");
  if (image && options.sandbox === false) throw new UsageError("An image runs only in the sandbox.");
  if (!image && !git !== !commit)
    throw new UsageError("--git and --commit go together: assay builds a commit, never a working tree.");
  if (options.mergeInto && !git) throw new UsageError("--merge-into is for --git.");
  if (options.latestDependencies && !options.release) throw new UsageError("--latest-dependencies is for --release.");
  if (mount.length > 0 && !options.command) throw new UsageError("--mount is for --command.");
  const absent = mount.find((path) => !existsSync(path));
  if (absent) throw new UsageError(`--mount ${absent} does not exist.`);
  if (git && commit) return { kind: "git", location: git, ref: commit, base: options.mergeInto };
  if (image) return { kind: "image", ...image, commit };
  if (options.release) return { kind: "release", version: options.release, today: options.latestDependencies };
  if (options.venv) return { kind: "venv", folder: resolve(options.venv) };
  if (options.command)
    return {
      kind: "command",
      command: options.command,
      cwd: process.cwd(),
      mounts: mount.map((path) => resolve(path)),
    };
  if (options.url) return { kind: "url", url: options.url, sessionKey: sessionKey() };
  return { kind: "reference", folder: REFERENCE, faults: options.fault ?? [] };
}
