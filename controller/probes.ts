/** Asks the provider, by each lane's route, whether it answers. A silent server is blamed only while the provider does. */
import { setTimeout } from "node:timers/promises";
import { Blocked, messageOf } from "../evidence-schema/blocked.ts";
import type { Hosted } from "./hosting/host.ts";
import { CAN_MEASURE_STARVATION } from "./hosting/starvation.ts";
import { type Endpoint, statusOf } from "./http.ts";
import type { Run } from "./run.ts";

const INTERVAL_MS = 1000;

/** Probes until the evidence is exported. Gives a function that probes once more. */
export async function startProbes(
  run: Run,
  lanes: readonly Hosted[],
  modelKey: string,
  url: string,
): Promise<() => Promise<unknown>> {
  // A probe that hangs must give up before its silence looks like a stall of the controller.
  const seconds = run.plan.configuration.deadlines.lag / 2;
  let over = false;
  run.defer("export", () => {
    over = true;
  });

  const routes = lanes.map(({ providerRoute }) => providerRoute);
  const stopwatches = lanes.map(({ server }) => server.starvation.stopwatch());

  /** Gives the problem, or an empty text if the route is healthy. */
  const ask = async (route: Endpoint): Promise<string> => {
    try {
      const status = await statusOf(route, "/v1/models", { authorization: `Bearer ${modelKey}` }, seconds);
      return status === 200 ? "" : `it answered ${status}`;
    } catch (error) {
      return messageOf(error) || "no connection";
    }
  };
  const probe = async (): Promise<string> => {
    const problem = (await Promise.all(routes.map(ask))).find(Boolean) ?? "";
    if (over) return problem;
    // A probe can end a scenario's wait, so a fault that could explain the silence must be known by then.
    run.watch.look();
    const starvedMs = CAN_MEASURE_STARVATION ? stopwatches.map((read) => read()) : undefined;
    run.record({ kind: "probe", healthy: !problem, detail: problem, starvedMs });
    return problem;
  };
  const repeat = async (): Promise<void> => {
    for (;;) {
      await setTimeout(INTERVAL_MS, undefined, { ref: false });
      if (over) return;
      await probe();
    }
  };

  const problem = await run.until(probe());
  if (problem) throw new Blocked("provider-unreachable", `The provider cannot be reached at ${url}: ${problem}`);
  repeat().catch(run.abort);
  return probe;
}
