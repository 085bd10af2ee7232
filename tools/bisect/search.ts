/** Finds the first release or commit at which a rule's result changes. */
import { mkdtempSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Repository } from "../../controller/candidate/git.ts";
import { npmReleases } from "../../controller/candidate/npm.ts";
import type { Scope } from "../../controller/candidate/tool.ts";
import { findToolchain, lookUp, releaseBefore, requireUv } from "../../controller/candidate/uv.ts";
import { removeTree } from "../../controller/state/remove.ts";
import { Blocked, UsageError } from "../../evidence-schema/blocked.ts";
import { type Launch, pythonOf } from "../../evidence-schema/manifest.ts";
import type { Result } from "../../evidence-schema/verdict.ts";

export interface Found {
  /** Null if the ends agree, or too much was blocked to tell. */
  readonly first: string | null;
  /** The last one that is known to have the old result. */
  readonly last: string | null;
  readonly before: Result;
  readonly after: Result;
  /** Blocked ones between `last` and `first`, or with no `first`, at the ends. A change may have come with any of them. */
  readonly skipped: string[];
}

const byNumber = new Intl.Collator("en", { numeric: true }).compare;

/** `line` is in order, oldest first. If the result changes more than once, this finds one of the changes. */
export async function search(line: readonly string[], tryAt: (revision: string) => Promise<Result>): Promise<Found> {
  let open = [...line];
  const end = async (take: () => string | undefined): Promise<[string | null, Result]> => {
    for (let revision = take(); revision !== undefined; revision = take()) {
      const result = await tryAt(revision);
      if (result !== "blocked") return [revision, result];
    }
    return [null, "blocked"];
  };
  let [last, before] = await end(() => open.shift());
  let [first, after] = await end(() => open.pop());
  if (last === null || first === null || before === after) {
    const skipped = line.filter((revision) => revision !== last && revision !== first && !open.includes(revision));
    return { first: null, last: null, before, after, skipped };
  }
  while (open.length > 0) {
    const middle = Math.floor(open.length / 2);
    const [revision = ""] = open.splice(middle, 1);
    const result = await tryAt(revision);
    if (result === before) [last, open] = [revision, open.slice(middle)];
    if (result === after) [first, open] = [revision, open.slice(0, middle)];
  }
  return { first, last, before, after, skipped: line.slice(line.indexOf(last) + 1, line.indexOf(first)) };
}

async function pythonLine(scope: Scope, launch: Launch, from: string, to: string): Promise<string[]> {
  const { version, packages } = pythonOf(launch);
  await requireUv(scope);
  const toolchain = await findToolchain(scope, version, true);
  const named = async (name: string): Promise<string> => (await lookUp(scope, toolchain, packages[0], name)).version;
  const [oldest, line] = [await named(from), [await named(to)]];
  for (let [next] = line; next && byNumber(next, oldest) > 0; line.unshift(next)) {
    next = (await releaseBefore(scope, toolchain, packages[0], next, oldest)) ?? oldest;
  }
  return line;
}

async function npmLine(scope: Scope, name: string, from: string, to: string): Promise<string[]> {
  const [releases, latest] = await npmReleases(scope, name);
  const all = releases.flatMap(({ version }) => (version.includes("-") ? [] : version)).sort(byNumber);
  const [start = 0, stop = 0] = [from, to].map((end) => {
    const index = all.indexOf(end === "latest" ? latest : end);
    if (index < 0) throw new Blocked("release-unknown", `The registry has no ${name} ${end}.`);
    return index;
  });
  return all.slice(start, stop + 1);
}

async function gitLine(scope: Scope, location: string, from: string, to: string): Promise<string[]> {
  const folder = mkdtempSync(join(tmpdir(), "assay-bisect-"));
  return new Repository(scope, folder).commitsBetween(location, from, to).finally(() => removeTree(folder));
}

/** From one end to the other, both included. */
export async function lineOf(
  scope: Scope,
  launch: Launch,
  git: string | undefined,
  from: string,
  to: string,
): Promise<string[]> {
  const line = await (git
    ? gitLine(scope, git, from, to)
    : launch.npm
      ? npmLine(scope, launch.npm.package, from, to)
      : pythonLine(scope, launch, from, to));
  if (line.length < 2) throw new UsageError(`--from ${from} must come before --to ${to}.`);
  return line;
}
