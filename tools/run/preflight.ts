/** What is checked before a run creates anything. */
import { existsSync, statfsSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { aliasesOf, requireGit } from "../../controller/candidate/git.ts";
import { requireImageTools } from "../../controller/candidate/image.ts";
import type { Scope } from "../../controller/candidate/tool.ts";
import { requireUv } from "../../controller/candidate/uv.ts";
import { checkMemoryCap, checkSandbox, findStaticShell } from "../../controller/sandbox/availability.ts";
import { Blocked, type Cause, causeOf } from "../../evidence-schema/blocked.ts";
import type { CandidateSpec } from "../../evidence-schema/candidate.ts";
import type { Configuration } from "../../evidence-schema/configuration.ts";
import { pythonOf } from "../../evidence-schema/manifest.ts";
import { namesRepository, withoutCredentials } from "../../evidence-schema/repository.ts";
import { cache, home } from "../../platform/places.ts";
import type { Authority } from "./approval.ts";

/** Not the run's own signal: an interrupted run goes on to seal evidence that says so. */
export function quickScope(): Scope {
  return { id: `check-${process.pid}`, signal: AbortSignal.timeout(60_000) };
}

export function freeBytes(path: string): number {
  if (!existsSync(path)) return freeBytes(dirname(path));
  const { bavail, bsize } = statfsSync(path);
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

/** Gives every cause at once, so that one round mends them all. */
export async function preflight(
  { grant, configuration, manifest }: Authority,
  candidate: CandidateSpec,
  sandboxed: boolean,
  out: string,
): Promise<Cause[]> {
  const builds = ["release", "git", "image"].includes(candidate.kind);
  const checks: (() => unknown)[] = [() => checkDisk(configuration, out, builds)];
  if (sandboxed) checks.unshift(() => [checkSandbox(), checkMemoryCap()]);
  if (candidate.kind === "git" || (candidate.kind === "release" && !manifest.launch.npm))
    checks.unshift(() => pythonOf(manifest.launch) && requireUv(quickScope()));
  if (candidate.kind === "image") checks.push(() => requireImageTools(quickScope()), findStaticShell);
  if (candidate.kind === "git") {
    checks.push(
      () => requireGit(quickScope()),
      () => checkRepository(candidate.location, grant.kind === "owner" ? grant.approval.predicate.repository : null),
    );
  }
  const outcomes = await Promise.allSettled(checks.map(async (check) => check()));
  return outcomes.flatMap((outcome) => (outcome.status === "rejected" ? [causeOf(outcome.reason)] : []));
}
