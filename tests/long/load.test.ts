/** A few hours of a busy repository. `npm run bench:service` simulates a whole week. */
import { afterEach, expect, test, vi } from "vitest";
import { faultsIn, simulate, waitsOf } from "../support/simulation.ts";

const NO_FAULTS = { limitsHit: [], staleMerges: [], wronglyEjected: [], troubles: [] };
const DAY = { days: 1, hours: 12, open: 20, pushes: 20, merges: 6, workers: 2 };

afterEach(() => vi.useRealTimers());

test("with a merge queue, each head is run once, and neither an outage nor blocked runs eject an entry", async () => {
  const done = await simulate(DAY);
  expect(faultsIn(done)).toEqual(NO_FAULTS);
  expect(done.repository.seen.merged).toHaveLength(6);
  const heads = done.runs.flatMap(({ ref, base, result }) => (base && result !== "blocked" ? ref : []));
  expect(heads.length).toBeGreaterThan(30);
  expect(heads).toEqual([...new Set(heads)]);
  // The backlog takes over half an hour, and no new push waits for it.
  expect(waitsOf(done, "backlog").longest).toBeGreaterThan(30);
  expect(waitsOf(done, "push").median).toBeLessThan(10);
}, 240_000);

test("without one, 300 pull requests stay within GitHub's limits, and a merge has a run on its very base", async () => {
  const done = await simulate({ ...DAY, hours: 2, open: 300, merges: 30, workers: 8, mergeQueue: false });
  expect(faultsIn(done)).toEqual(NO_FAULTS);
  expect(done.repository.seen.merged.length).toBeGreaterThan(0);
  expect(done.hub.most.writes).toBeGreaterThan(250);
}, 240_000);
