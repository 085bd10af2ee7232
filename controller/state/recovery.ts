/**
 * What a controller does about the runs of controllers that are gone. The lease goes last, and each step can be
 * repeated, so a controller that dies here too loses nothing.
 */
import type { KeyObject } from "node:crypto";
import { rmSync } from "node:fs";
import { unpackArchive } from "../../evidence-schema/archive.ts";
import { messageOf } from "../../evidence-schema/blocked.ts";
import { sha256 } from "../../evidence-schema/digest.ts";
import { parsePublicKey } from "../../evidence-schema/keys.ts";
import type { Dependencies } from "../plan.ts";
import { AttemptLog, failedIn } from "./attempts.ts";
import { isAbandoned, type Lease, leasedRuns, readLease, removeLeftovers } from "./lease.ts";
import { RunFolder } from "./run-folder.ts";

export type RecoveryDependencies = Pick<Dependencies, "say" | "judgeAbandoned">;

/** The required rules that the archive shows to have failed. Undefined if its record cannot be judged. */
async function failuresIn(
  archive: Buffer,
  { run, owner }: Lease,
  dependencies: RecoveryDependencies,
): Promise<string[] | undefined> {
  if (!owner) return undefined;
  try {
    const verdict = await dependencies.judgeAbandoned(await unpackArchive(archive), parsePublicKey(owner));
    return verdict.scenarios.length > 0 ? failedIn(verdict) : undefined;
  } catch (error) {
    dependencies.say(`What the run ${run} left could not be judged: ${messageOf(error)}`);
    return undefined;
  }
}

/** An abandoned run's evidence may have no seal, so the log pins the archive by its digest. */
async function logAbandoned(
  home: string,
  lease: Lease,
  key: KeyObject,
  dependencies: RecoveryDependencies,
): Promise<void> {
  const { run, approval } = lease;
  const archive = await new RunFolder(home, run).keepUnfinished();
  const failed = archive ? await failuresIn(archive, lease, dependencies) : undefined;
  const event = { kind: "abandoned", archive: archive ? sha256(archive) : undefined, failed } as const;
  await new AttemptLog(home).append({ run, approval }, event, key);
}

async function cleanUpAfter(
  home: string,
  lease: Lease,
  key: KeyObject,
  dependencies: RecoveryDependencies,
): Promise<void> {
  const folder = new RunFolder(home, lease.run);
  const log = new AttemptLog(home);
  // The damaged entry may be this run's first, and the run would then be taken for a build.
  await log.checkEnd();
  // A build is no attempt, and is not in the log.
  const logged = await log.find(lease.run);
  const keepsStorage = logged?.ended !== undefined && logged.ended.result !== "pass";
  dependencies.say(`Removing what the ${logged?.ended ? "" : "crashed "}run ${lease.run} left`);
  try {
    await removeLeftovers(home, lease);
    if (!keepsStorage) await folder.removeStorage();
  } finally {
    // A process that cannot be ended must not keep a failure out of the log.
    if (logged?.state === "unfinished") await logAbandoned(home, lease, key, dependencies);
  }
  rmSync(folder.lease, { force: true });
}

/** Another run's trouble does not block this one. That run's lease stays, so the next start tries again. */
export async function recover(home: string, key: KeyObject, dependencies: RecoveryDependencies): Promise<void> {
  for (const run of leasedRuns(home)) {
    try {
      const lease = readLease(home, run);
      if (lease && isAbandoned(lease)) await cleanUpAfter(home, lease, key, dependencies);
    } catch (error) {
      dependencies.say(`The run ${run} could not be cleaned up: ${messageOf(error)}`);
    }
  }
}
