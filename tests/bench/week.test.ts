/** Prints the waits in a week of 300 open pull requests. WORKERS=2,4 chooses the numbers of workers. */
import { afterEach, expect, test, vi } from "vitest";
import { faultsIn, simulate, waitsOf } from "../support/simulation.ts";

const WEEK = { days: 7, open: 300, pushes: 100, merges: 6 };
const workers = (process.env.WORKERS ?? "2,1").split(",").map(Number);

afterEach(() => vi.useRealTimers());

test.for([
  ...workers.map((count) => ({ ...WEEK, workers: count, mergeQueue: true })),
  { ...WEEK, days: 1, workers: 8, mergeQueue: false },
])("$days days, $workers workers, merge queue $mergeQueue", async (terms) => {
  const done = await simulate(terms);
  const { merged, ejected } = done.repository.seen;
  const waits = Object.fromEntries(["push", "entry", "backlog"].map((kind) => [kind, waitsOf(done, kind)]));
  const counts = {
    runs: done.runs.length,
    merged: merged.length,
    ejected: ejected.length,
    mostInAnHour: done.hub.most,
  };
  console.log(JSON.stringify({ ...terms, ...counts, minutes: waits }));
  expect(Object.values(faultsIn(done)).flat()).toEqual([]);
  expect(merged).toHaveLength(terms.days * terms.merges);
});
