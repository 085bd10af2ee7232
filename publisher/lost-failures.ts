/** The owner can accept a gap in the log. A failure that the publisher has seen goes on counting all the same. */
import { type LoggedRun, treeOf } from "../evidence-schema/attempts.ts";
import type { LogView } from "../platform/log/view.ts";
import type { KnownFailure, Memory } from "./memory.ts";

/** One rule is enough to spoil a pass. More are kept in case the owner stops requiring some. */
const RULES_KEPT = 10;

function failureIn({ run, began, bound, failed }: LoggedRun): KnownFailure[] {
  const tree = treeOf(bound?.source);
  if (!tree || began.selfApproved || failed.length === 0) return [];
  return [{ run, tree, bundle: began.bundle, configuration: began.configuration, failed: failed.slice(0, RULES_KEPT) }];
}

export function rememberFailures(memory: Memory, recent: readonly LoggedRun[], log: LogView): void {
  const failures = recent.flatMap(failureIn);
  const stillRecent = new Set(failures.map(({ run }) => run));
  const gone = memory.recentFailures.filter(({ run }) => !stillRecent.has(run));
  const older = log.select({ runs: gone.map(({ run }) => run) }).flatMap(failureIn);
  memory.lostFailures.push(...gone.filter(({ run }) => !older.some((each) => each.run === run)));
  memory.recentFailures = failures;
}
