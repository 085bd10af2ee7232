/** A lease says which process executes a run. It is written first, and stays until the run is logged and cleaned up. */
import { existsSync, mkdirSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import * as z from "zod";
import { publicPem } from "../../evidence-schema/keys.ts";
import { RunRef } from "../../evidence-schema/statements.ts";
import { replaceFile } from "../../platform/files.ts";
import { draftOf } from "../candidate/builds.ts";
import { isMarked, killAll, trees } from "../hosting/processes.ts";
import type { Plan } from "../plan.ts";
import { Holder, livenessOf, thisProcess } from "./holder.ts";
import { removeTree } from "./remove.ts";
import { RunFolder } from "./run-folder.ts";

const Lease = RunRef.extend({
  ...Holder.shape,
  /** When the run is surely over. It decides for a controller in another place, whose process cannot be seen. */
  expires: z.number(),
  cache: z.string(),
  /** The public key that signed its approval, in PEM. Absent from the leases of version 0.1.0. */
  owner: z.string().optional(),
});
export type Lease = z.infer<typeof Lease>;

const GRACE_SECONDS = 600;

export function takeLease({ id, approval, configuration, home, cache, owner }: Plan): Lease {
  const { build, run } = configuration.deadlines;
  const expires = Date.now() + (build + run + GRACE_SECONDS) * 1000;
  const lease: Lease = {
    run: id,
    approval: approval.digest,
    ...thisProcess(),
    expires,
    cache,
    owner: publicPem(owner),
  };
  const { lease: path } = new RunFolder(home, id);
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  replaceFile(path, JSON.stringify(lease));
  return lease;
}

export function leasedRuns(home: string): string[] {
  const leases = join(home, "leases");
  return existsSync(leases) ? readdirSync(leases).filter((name) => !name.includes(".")) : [];
}

/** Undefined if the run has no lease. The run's controller may remove the lease at any moment. */
export function readLease(home: string, run: string): Lease | undefined {
  const { lease: path } = new RunFolder(home, run);
  try {
    return Lease.parse(JSON.parse(readFileSync(path, "utf8")));
  } catch (error) {
    if (existsSync(path)) throw error;
    return undefined;
  }
}

export function isAbandoned(lease: Lease): boolean {
  const liveness = livenessOf(lease);
  return liveness === "elsewhere" ? Date.now() > lease.expires : liveness === "dead";
}

/** Ends the run's processes, and removes its scratch files. Its evidence and the candidate's storage stay. */
export async function removeLeftovers(home: string, { run, cache }: Lease): Promise<void> {
  await killAll(() => trees(({ pid }) => isMarked(pid, run)));
  await removeTree(new RunFolder(home, run).work);
  await removeTree(draftOf(cache, run));
}
