/** The attempt log is read a page at a time, from a folder or from the service. */
import * as z from "zod";
import { checkStretch, LogEntry, type LoggedRun, runsIn, type Stretch } from "../../evidence-schema/attempts.ts";

/** Page N has the entries whose index is from N times this number. */
export const PAGE_ENTRIES = 500;

export const LogPage = z.object({
  entries: z.array(LogEntry).max(PAGE_ENTRIES),
  /** The index that the log's next entry will get. */
  length: z.int().nonnegative().max(1e8),
});
export type LogPage = z.infer<typeof LogPage>;

export interface LogSource {
  logPage(page: number): Promise<LogPage>;
}

export function lastPageOf({ length }: LogPage): number {
  return Math.max(Math.ceil(length / PAGE_ENTRIES) - 1, 0);
}

/** Checks every entry of the log, and gives one page at a time. */
export async function* checkEachPage(source: LogSource): AsyncGenerator<Stretch> {
  let before: string | null = null;
  for (let number = 0; ; number += 1) {
    const page = await source.logPage(number);
    const stretch = await checkStretch(page.entries, before);
    yield stretch;
    if (number >= lastPageOf(page)) return;
    before = stretch.last;
  }
}

/** A run has at most four entries, unless several controllers found it abandoned. */
const ENTRIES_PER_RUN = 4;

/** The latest `count` runs, and the breaks among their entries. No earlier page is read. */
export async function readLatest(
  source: LogSource,
  count: number,
): Promise<{ runs: LoggedRun[]; breaks: Stretch["breaks"]; hasEarlier: boolean }> {
  const wanted = (count + 1) * ENTRIES_PER_RUN;
  let number = lastPageOf(await source.logPage(0));
  let entries: LogEntry[] = [];
  for (; number >= 0 && entries.length <= wanted; number -= 1) {
    entries = [...(await source.logPage(number)).entries, ...entries];
  }
  const isFromStart = number < 0;
  const { attempts, breaks } = await checkStretch(entries, isFromStart ? null : undefined);
  const runs = runsIn(attempts);
  return { runs: runs.slice(-count), breaks, hasEarlier: !isFromStart || runs.length > count };
}
