/** A binary search for the revision at which a result changes. A blocked revision is skipped. */
import type { Result } from "../../evidence-schema/verdict.ts";

export interface Found {
  /** The first revision that is known to have the new result. Null if the ends agree, or too much was blocked to tell. */
  readonly first: string | null;
  /** The last revision that is known to have the old result. */
  readonly last: string | null;
  readonly before: Result;
  readonly after: Result;
  /** The blocked revisions between `last` and `first`, or with no `first`, at the ends. The change may be in any of them. */
  readonly skipped: string[];
}

type ResultAt = (revision: string) => Promise<Result>;

/** Tries the revisions that `next` gives until one is not blocked. */
async function firstJudged(
  next: () => string | undefined,
  resultAt: ResultAt,
): Promise<{ revision: string | null; result: Result }> {
  for (let revision = next(); revision !== undefined; revision = next()) {
    const result = await resultAt(revision);
    if (result !== "blocked") return { revision, result };
  }
  return { revision: null, result: "blocked" };
}

/** `revisions` are in order, oldest first. If the result changes more than once, this finds one of the changes. */
export async function search(revisions: readonly string[], resultAt: ResultAt): Promise<Found> {
  let untried = [...revisions];
  let { revision: last, result: before } = await firstJudged(() => untried.shift(), resultAt);
  let { revision: first, result: after } = await firstJudged(() => untried.pop(), resultAt);
  if (last === null || first === null || before === after) {
    const skipped = revisions.filter((each) => each !== last && each !== first && !untried.includes(each));
    return { first: null, last: null, before, after, skipped };
  }
  while (untried.length > 0) {
    const middle = Math.floor(untried.length / 2);
    const [revision = ""] = untried.splice(middle, 1);
    const result = await resultAt(revision);
    if (result === before) {
      last = revision;
      untried = untried.slice(middle);
    } else if (result === after) {
      first = revision;
      untried = untried.slice(0, middle);
    }
  }
  const skipped = revisions.slice(revisions.indexOf(last) + 1, revisions.indexOf(first));
  return { first, last, before, after, skipped };
}
