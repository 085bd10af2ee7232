/** What is checked before a run creates anything. */
import { accessSync, constants, existsSync, statfsSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { aliasesOf, requireGit } from "../../controller/candidate/git.ts";
import { requireImageTools } from "../../controller/candidate/image.ts";
import type { Scope } from "../../controller/candidate/tool.ts";
import { findBuildToolchain } from "../../controller/candidate/toolchains/find.ts";
import { requireUv } from "../../controller/candidate/uv.ts";
import { checkMemoryCap, checkSandbox, findStaticShell } from "../../controller/sandbox/availability.ts";
import { AttemptLog } from "../../controller/state/attempts.ts";
import { Blocked, type Cause, causeOf } from "../../evidence-schema/blocked.ts";
import { isBuilt } from "../../evidence-schema/candidate.ts";
import type { Configuration } from "../../evidence-schema/configuration.ts";
import { pythonOf } from "../../evidence-schema/launch.ts";
import { parseBundle } from "../../evidence-schema/manifest.ts";
import { namesRepository, withoutCredentials } from "../../evidence-schema/repository.ts";
import { cache, EVIDENCE_ROOT, home, unwritableFolder } from "../../platform/places.ts";
import type { RunRequest } from "./request.ts";

/** Not the run's own signal: an interrupted run goes on to seal evidence that says so. */
export function quickScope(): Scope {
  return { id: `check-${process.pid}`, signal: AbortSignal.timeout(60_000) };
}

export function freeBytes(path: string): number {
  const { bavail, bsize } = statfsSync(nearestExisting(path));
  return bavail * bsize;
}

export function checkDisk({ disk }: Configuration, out: string, builds: boolean): string {
  const needs: [string, number][] = [
    [resolve(out), disk.run],
    [home(), disk.run],
    ...(builds ? [[cache(), disk.build] as [string, number]] : []),
  ];
  const inGiB = (bytes: number): string => `${(bytes / 2 ** 30).toFixed(2)} GiB`;
  for (const [path, need] of needs) {
    const free = freeBytes(path);
    if (free < need)
      throw new Blocked("disk-low", `${inGiB(free)} are free for ${path}, and ${inGiB(need)} are needed.`);
  }
  return `${inGiB(Math.min(...needs.map(([path]) => freeBytes(path))))} free`;
}

/** A local clone stands for the repository from which it was cloned. */
export async function checkRepository(location: string, approved: string | null): Promise<void> {
  if (approved === null) return;
  const aliases = await aliasesOf(quickScope(), location);
  if (!namesRepository([location, ...aliases], approved)) {
    throw new Blocked("not-approved", `The approval is for ${approved}, not for ${withoutCredentials(location)}.`);
  }
}

function nearestExisting(path: string): string {
  return existsSync(path) ? path : nearestExisting(dirname(path));
}

/** For the state folder and the cache, which may be yet to be made. */
export function checkWritable(folder: string): void {
  try {
    accessSync(nearestExisting(folder), constants.W_OK);
  } catch (error) {
    throw unwritableFolder(error, folder) ?? error;
  }
}

function checksFor(request: RunRequest): (() => unknown)[] {
  const { bundle, configuration, approver, candidate, sandboxed, out } = request;
  const { launch } = parseBundle(bundle).manifest;
  const checks: (() => unknown)[] = [() => new AttemptLog(request.home ?? home()).checkEnd()];
  if (candidate.kind === "git") {
    for (const name of launch.build?.toolchains ?? []) checks.push(() => findBuildToolchain(quickScope(), name));
  }
  const needsUv =
    candidate.kind === "tree" ||
    (candidate.kind === "git" && !launch.build) ||
    (candidate.kind === "release" && !launch.npm);
  if (needsUv) {
    checks.push(() => {
      // This throws if the recipe has no way to install with uv.
      pythonOf(launch);
      return requireUv(quickScope());
    });
  }
  if (sandboxed) {
    checks.push(() => {
      checkSandbox();
      checkMemoryCap();
    });
  }
  checks.push(() => checkDisk(configuration, out === null ? home() : (out ?? EVIDENCE_ROOT), isBuilt(candidate)));
  if (isBuilt(candidate)) checks.push(() => checkWritable(cache()));
  if (candidate.kind === "tree")
    checks.push(
      () => requireGit(quickScope()),
      () => checkWritable(cache()),
    );
  if (candidate.kind === "image") checks.push(() => requireImageTools(quickScope()), findStaticShell);
  if (candidate.kind === "git") {
    const approved = approver.kind === "owner" ? approver.approval.predicate.repository : null;
    checks.push(() => requireGit(quickScope()));
    checks.push(() => checkRepository(candidate.location, approved));
  }
  return checks;
}

/** Gives every cause at once, so that the user can mend them all before the next try. */
export async function preflight(request: RunRequest): Promise<Cause[]> {
  const outcomes = await Promise.allSettled(checksFor(request).map(async (check) => check()));
  return outcomes.flatMap((outcome) => (outcome.status === "rejected" ? [causeOf(outcome.reason)] : []));
}
