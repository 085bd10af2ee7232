/** Which damage to the attempt log the owner has accepted. */
import { type FoundBreak, openByOwnKey } from "./attempts.ts";
import type { Cause } from "./blocked.ts";
import type { Gap, LogBreak } from "./statements.ts";

/** The file before a break is part of the break. So an acceptance does not cover the later removal of more entries. */
function isAccepted(found: LogBreak, gaps: readonly Gap[]): boolean {
  const isSame = ({ digest, after }: LogBreak): boolean => digest === found.digest && after === found.after;
  return gaps.some(({ breaks }) => breaks.some(isSame));
}

/** A cause for each break that none of the gaps covers. */
export function flawsAmong(breaks: readonly FoundBreak[], gaps: readonly Gap[]): Cause[] {
  return breaks
    .filter((found) => !isAccepted(found, gaps))
    .map(({ name, reason }) => ({ code: "log-invalid", reason: `The attempt log breaks at ${name}: ${reason}` }));
}

/** For a reader that knows no owner's key. The publisher does know it, and takes only the owner's gaps. */
export async function gapsByAnyKey(envelopes: readonly string[]): Promise<Gap[]> {
  const opened = await Promise.allSettled(envelopes.map((envelope) => openByOwnKey("gap", envelope)));
  return opened.flatMap((each) => (each.status === "fulfilled" ? [each.value] : []));
}
