/** Which attempts in the log were at a change. The service and the publisher must read this alike. */
import type { LoggedRun } from "../evidence-schema/attempts.ts";
import { type Cause, causeOf } from "../evidence-schema/blocked.ts";
import { type Approval, checkValidity, type Signed } from "../evidence-schema/statements.ts";
import { sourceOf } from "../publisher/commit-status.ts";
import type { Job } from "../service/api/formats.ts";
import type { Change } from "./changes.ts";

/** The whole contract on a commit, or on its merge into `base`, under one approval. */
export interface Target {
  readonly ref: string;
  readonly base?: string | undefined;
  readonly approval: Signed<Approval>;
}

export function targetOf({ head, base, queued }: Change, approval: Signed<Approval>): Target {
  return { ref: head, base: queued ? undefined : base, approval };
}

export function triesAt({ ref, base, approval }: Target, runs: readonly LoggedRun[]): LoggedRun[] {
  return runs.filter((run) => {
    const { git, filtered } = run.began;
    const same = git && git.base === base && (git.ref === ref || sourceOf(run)?.commit === ref);
    return same && !filtered && run.approval === approval.digest && run.key === approval.predicate.keys.controller;
  });
}

export function isJobFor({ ref, base, approval }: Target, { candidate, gate }: Job): boolean {
  const same = candidate.kind === "commit" && candidate.ref === ref && candidate.base === base;
  return same && gate?.approval === approval.digest;
}

export function gaveWay({ ended }: LoggedRun): boolean {
  return ended?.blocked.includes("superseded") ?? false;
}

/** Old evidence can always be judged, but nothing merges under an approval that has run out. */
export function expiryOf({ predicate }: Signed<Approval>): Cause | undefined {
  try {
    checkValidity(predicate, new Date().toISOString());
    return undefined;
  } catch (error) {
    return causeOf(error);
  }
}
