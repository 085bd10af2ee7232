/** A run notes who runs it before it makes anything. If that process dies, the next controller removes what it left. */
import type { KeyObject } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, readFileSync, readlinkSync, rmSync } from "node:fs";
import { hostname } from "node:os";
import { dirname, join } from "node:path";
import * as z from "zod";
import { packArchive } from "../../evidence-schema/archive.ts";
import { messageOf } from "../../evidence-schema/blocked.ts";
import { replaceFile } from "../../evidence-schema/disk.ts";
import { readFolder } from "../../evidence-schema/evidence.ts";
import { RunRef } from "../../evidence-schema/statements.ts";
import { draftOf } from "../candidate/builds.ts";
import { isMarked, killAll, startOf, trees } from "../hosting/processes.ts";
import type { Plan } from "../plan.ts";
import { AttemptLog } from "./attempts.ts";
import { removeTree } from "./remove.ts";
import { RunFolder } from "./run-folder.ts";

const Lease = RunRef.extend({
  /** A PID names a process only together with its start, and only in one place. */
  place: z.string(),
  pid: z.int().positive(),
  start: z.string(),
  /** When the run is surely over. It decides for a controller in another place, whose process cannot be seen. */
  expires: z.number(),

  cache: z.string(),
});
type Lease = z.infer<typeof Lease>;

const GRACE_SECONDS = 600;

function here(): string {
  return `${hostname()} ${existsSync("/proc/self/ns/pid") ? readlinkSync("/proc/self/ns/pid") : ""}`;
}

export function takeLease({ id, approval, configuration, home, cache }: Plan): void {
  const { build, run } = configuration.deadlines;
  const expires = Date.now() + (build + run + GRACE_SECONDS) * 1000;
  const holder = { place: here(), pid: process.pid, start: startOf(process.pid) ?? "" };
  const lease: Lease = { run: id, approval: approval.digest, ...holder, expires, cache };
  const { lease: path } = new RunFolder(home, id);
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  replaceFile(path, JSON.stringify(lease));
}

function isAbandoned({ place, pid, start, expires }: Lease): boolean {
  return place === here() ? startOf(pid) !== start : Date.now() > expires;
}

async function clear(home: string, { run, approval, cache }: Lease, key: KeyObject): Promise<void> {
  const folder = new RunFolder(home, run);
  await killAll(() => trees(({ pid }) => isMarked(pid, run)));
  for (const path of [folder.work, folder.storage, draftOf(cache, run)]) await removeTree(path);
  // Its evidence has no seal, but it shows how far the run got, if it got anywhere.
  const keep = async (): Promise<void> => folder.keep(await packArchive(readFolder(folder.evidence)));
  if (!existsSync(folder.archive)) await keep().catch(() => {});
  // Of two controllers that get here together, only one can remove the lease.
  rmSync(folder.lease);
  await new AttemptLog(home).append({ run, approval }, { kind: "abandoned" }, key);
}

/** Another run's trouble does not block this one. Its lease stays, so the next start tries again. */
export async function recover(home: string, key: KeyObject, say: (text: string) => void): Promise<void> {
  const leases = join(home, "leases");
  for (const name of existsSync(leases) ? readdirSync(leases).filter((name) => !name.includes(".")) : []) {
    try {
      const lease = Lease.parse(JSON.parse(readFileSync(join(leases, name), "utf8")));
      if (!isAbandoned(lease)) continue;
      say(`Removing what the crashed run ${name} left`);
      await clear(home, lease, key);
    } catch (error) {
      if (existsSync(join(leases, name))) say(`The run ${name} could not be cleaned up: ${messageOf(error)}`);
    }
  }
}
