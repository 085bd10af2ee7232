/** The current approval of a part that runs unattended. It only ever moves on to a later version by a trusted owner. */
import type { KeyObject } from "node:crypto";
import { existsSync, mkdirSync, readFileSync } from "node:fs";
import { dirname } from "node:path";
import { Blocked } from "../evidence-schema/blocked.ts";
import { repositoryKey } from "../evidence-schema/repository.ts";
import { type Approval, openApproval, type Signed } from "../evidence-schema/statements.ts";
import { replaceFile } from "./files.ts";

export function checkSuccessor(held: Signed<Approval>, next: Signed<Approval>): void {
  const [before, after] = [held.predicate, next.predicate];
  if (repositoryKey(after.repository ?? "") !== repositoryKey(before.repository ?? "")) {
    throw new Blocked("not-approved", `This approval is for ${after.repository}, not for ${before.repository}.`);
  }
  if (after.version <= before.version && next.digest !== held.digest) {
    const came = before.pull ? ` It came with pull request ${before.pull}: approve again with it as --previous.` : "";
    const reason = `This is approval ${after.version}, and ${before.version} is in force.${came}`;
    throw new Blocked("approval-superseded", reason);
  }
}

export class HeldApproval {
  private constructor(
    private readonly path: string | undefined,
    public current: Signed<Approval>,
  ) {}

  /** The later of the given one and the one kept at `path`. One whose owner is no longer trusted is passed over. */
  static async open(
    path: string,
    given: Signed<Approval>,
    owners: readonly KeyObject[],
    keep = true,
  ): Promise<HeldApproval> {
    if (given.predicate.selfApproved) throw new Blocked("not-approved", "A self-approval holds for its own run alone.");
    const kept = existsSync(path) && (await openApproval(readFileSync(path, "utf8"), owners).catch(() => undefined));
    const { pull, version } = given.predicate;
    if (pull && !(kept && kept.predicate.version >= version)) {
      const way = "Start from one that is for all: the one before it, or a renewal.";
      throw new Blocked("not-approved", `Approval ${version} is for pull request ${pull}. ${way}`);
    }
    const held = new HeldApproval(keep ? path : undefined, kept || given);
    if (given.predicate.version < held.current.predicate.version) checkSuccessor(given, held.current);
    else held.take(given);
    return held;
  }

  take(next: Signed<Approval>): void {
    checkSuccessor(this.current, next);
    if (this.path) {
      mkdirSync(dirname(this.path), { recursive: true, mode: 0o700 });
      replaceFile(this.path, next.envelope);
    }
    this.current = next;
  }
}
