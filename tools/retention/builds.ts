/** Prunes the builds of the command line. The service has a cache of its own, which it prunes after each run. */
import { Builds } from "../../controller/candidate/builds.ts";
import { leasedRuns } from "../../controller/state/lease.ts";
import { cache, home } from "../../platform/places.ts";

/** Longer than the usual deadlines let a run last. */
const BUSY_MS = 2 * 3_600_000;

/** Gives how many builds it removed. */
export function pruneBuilds(keep: number): Promise<number> {
  const mayBeBusy = leasedRuns(home()).length > 0;
  return new Builds(cache()).prune(keep, Date.now() - (mayBeBusy ? BUSY_MS : 0));
}
