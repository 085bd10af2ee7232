/** The attempt log as it was at one reading. Only the pages that a question needs are opened. */
import { type FoundBreak, type LoggedRun, runsIn } from "../../evidence-schema/attempts.ts";
import type { ApprovalInLog } from "../../evidence-schema/in-force.ts";
import type { Attempt } from "../../evidence-schema/statements.ts";
import { type IndexPage, keyOf, NO_KEY, type Summary } from "./index-page.ts";

/** These hold the latest 750 runs at least. */
const RECENT_PAGES = 7;
const PAGES_AT_A_TIME = 4;
const DAY_MS = 86_400_000;

/** The runs that any of these fields names. */
export interface Selection {
  readonly runs?: readonly string[];
  /** The commit that a run was asked for, or that it built. */
  readonly commits?: readonly string[];
  /** The daily runs of so many days up to `now`, and of two more days, so that any time zone is covered. */
  readonly daily?: { readonly days: number; readonly now: number };
  /** The latest runs, whatever they were of. */
  readonly recent?: boolean;
}

type ColumnName = keyof Summary["keys"];

function datesOf({ days, now }: NonNullable<Selection["daily"]>): string[] {
  return Array.from({ length: days + 3 }, (_, back) => new Date(now - back * DAY_MS).toISOString().slice(0, 10));
}

function beginningsOn(page: IndexPage): Attempt[] {
  return page.attempts((position) => page.summary.keys.began[position] !== NO_KEY);
}

export class LogView {
  constructor(private readonly pages: readonly IndexPage[]) {}

  /** The digest of the last entry. */
  get last(): string | null {
    return this.pages.at(-1)?.summary.last ?? null;
  }

  get breaks(): FoundBreak[] {
    return this.pages.flatMap(({ summary }) => summary.breaks);
  }

  /** The owners' approvals under which runs have begun. */
  get approvals(): ApprovalInLog[] {
    return this.pages.flatMap(({ summary }) => summary.approvals);
  }

  get firstDailyRunAt(): number | undefined {
    const page = this.pages.find(({ summary }) => summary.keys.day.some((key) => key !== NO_KEY));
    const [first] = page?.attempts((position) => page.summary.keys.day[position] !== NO_KEY) ?? [];
    return first && Date.parse(first.at);
  }

  /** Whether the chain has the entry with this digest. The search begins at the end. */
  has(digest: string): boolean {
    if (digest === this.last) return true;
    const isNamedIn = (page: IndexPage): boolean =>
      page.attempts(() => true).some(({ previous }) => previous === digest);
    return this.pages.toReversed().some(isNamedIn);
  }

  find(run: string): LoggedRun | undefined {
    return this.runsWith(new Set([keyOf(run)])).find((each) => each.run === run);
  }

  /** The selected runs, and every other run of the same source trees, however old. Oldest first. There may be more. */
  select({ runs = [], commits = [], daily, recent }: Selection): LoggedRun[] {
    const recentRuns = recent ? this.pages.slice(-RECENT_PAGES).flatMap(({ summary }) => [...summary.keys.began]) : [];
    const selected = [
      ...runs.map(keyOf),
      ...recentRuns,
      ...this.lookUp("commit", commits.map(keyOf), "run"),
      ...this.lookUp("day", (daily ? datesOf(daily) : []).map(keyOf), "run"),
    ];
    const trees = this.lookUp("run", selected, "tree");
    return this.runsWith(new Set([...selected, ...this.lookUp("tree", trees, "run")]));
  }

  /** Every run, oldest first. Only the runs that began on a few pages are in memory at a time. */
  *all(): Generator<LoggedRun> {
    for (let first = 0; first < this.pages.length; first += PAGES_AT_A_TIME) {
      const beginnings = this.pages.slice(first, first + PAGES_AT_A_TIME).flatMap(beginningsOn);
      const beganAt = new Map(beginnings.toReversed().map(({ run, at }) => [run, at]));
      const runs = this.runsWith(new Set([...beganAt.keys()].map(keyOf)));
      // A run that began on another page can have the same key, or the same id. That run is listed with its own page.
      yield* runs.filter(({ run, at }) => beganAt.get(run) === at);
    }
  }

  /** Of each entry that has one of `keys` in the column `from`: its key in the column `to`. */
  private lookUp(from: ColumnName, keys: readonly number[], to: ColumnName): number[] {
    const wanted = new Set(keys);
    wanted.delete(NO_KEY);
    if (wanted.size === 0) return [];
    const found: number[] = [];
    for (const { summary } of this.pages) {
      const searched = summary.keys[from];
      for (let position = 0; position < searched.length; position += 1) {
        if (wanted.has(searched[position] ?? NO_KEY)) found.push(summary.keys[to][position] ?? NO_KEY);
      }
    }
    return found;
  }

  private runsWith(keys: ReadonlySet<number>): LoggedRun[] {
    if (keys.size === 0) return [];
    const attempts = this.pages.flatMap((page) =>
      page.attempts((position) => keys.has(page.summary.keys.run[position] ?? NO_KEY)),
    );
    return runsIn(attempts);
  }
}
