/** Brings up each lane's first server, and has the verifier play the scenarios on them. */
import { Blocked } from "../evidence-schema/blocked.ts";
import { newAccessKey } from "../evidence-schema/keys.ts";
import type { Launch } from "../evidence-schema/launch.ts";
import type { ScenarioSpec } from "../evidence-schema/manifest.ts";
import type { Artifact } from "./candidate/artifact.ts";
import type { Clients } from "./clients/install.ts";
import { watchDisk } from "./disk-watch.ts";
import { Gateway } from "./gateway/gateway.ts";
import { inOrder, intoLanes } from "./gateway/split.ts";
import type { VerifierListener } from "./gateway/verifier-listener.ts";
import { type Hosted, host } from "./hosting/host.ts";
import { checkKey } from "./hosting/server.ts";
import { watchLimits } from "./machine-limits.ts";
import type { Dependencies } from "./plan.ts";
import { startProbes } from "./probes.ts";
import { ProviderLink } from "./provider-link.ts";
import type { Run } from "./run.ts";

interface Prepared {
  readonly lanes: readonly (Hosted & { readonly scenarios: readonly ScenarioSpec[] })[];
  readonly provider: ProviderLink;
  probe(): Promise<unknown>;
}

/** Waits for all the work, so that nothing is still starting when the clean-up begins. The first error aborts the run. */
async function settleAll<T>(run: Run, work: readonly Promise<T>[]): Promise<T[]> {
  await Promise.all(work.map((each) => each.catch(run.abort)));
  return Promise.all(work);
}

/** False if the profile changes a variable that holds the session key. The server may then rightly refuse that key. */
function takesSessionKey({ environment, profiles }: Launch, profile = ""): boolean {
  const changedVariables = Object.keys(profiles?.[profile] ?? {});
  return !changedVariables.some((name) => environment[name]?.includes("{{session-key}}"));
}

export async function start(run: Run, artifact: Artifact, dependencies: Dependencies): Promise<Prepared> {
  const { manifest, scenarios: ids, jobs } = run.plan;
  if (run.plan.candidate.kind !== "url") watchLimits(run);
  const address = await run.until(dependencies.provider());
  const modelKey = newAccessKey();
  const providerUrl = run.plan.providerUrl ?? address.modelUrl;
  const parts = intoLanes(inOrder(manifest, ids), jobs);
  const hosting = parts.map(async (scenarios, index) => {
    const lane = parts.length > 1 ? index + 1 : undefined;
    return { scenarios, ...(await host(run, artifact, { providerUrl, modelKey, lane })) };
  });
  const lanes = await settleAll(run, hosting);
  watchDisk(run);
  const provider = await ProviderLink.open(
    run,
    address,
    modelKey,
    lanes.map(({ server }) => server.values),
  );
  const probe = await startProbes(run, lanes, modelKey, providerUrl);
  await settleAll(
    run,
    lanes.map(({ server, scenarios }) => server.start(scenarios[0]?.profile)),
  );
  const laneWithKey = lanes.find(({ scenarios }) => takesSessionKey(manifest.launch, scenarios[0]?.profile));
  if (laneWithKey) await checkKey(run, laneWithKey.server);
  return { lanes, provider, probe };
}

export async function verify(
  run: Run,
  { lanes, provider, probe }: Prepared,
  clients: Clients,
  listener: VerifierListener,
): Promise<void> {
  const verifier = await run.until(listener.verifier);
  run.record(await run.until(verifier.claim));
  const { length } = run.plan.scenarios;
  const inLanes = lanes.length > 1 ? ` in ${lanes.length} lanes` : "";
  run.say(`Playing ${length} ${length === 1 ? "scenario" : "scenarios"}${inLanes}`);
  // The record must flow to the verifier before a gateway begins its first scenario.
  verifier.serve(async (action) => {
    const gateway = gateways.find((each) => each.isPlaying(action.scenario));
    if (!gateway)
      throw new Blocked(
        "verifier-deviated",
        `The verifier acted for ${action.scenario} out of turn: that scenario was not under way.`,
      );
    return gateway.perform(action);
  });
  const gateways: Gateway[] = lanes.map(
    ({ server, second, scenarios }) => new Gateway(run, scenarios, server, second, provider, clients),
  );
  await run.until(Promise.all(gateways.map(({ finished }) => finished)));
  verifier.dismiss();
  await run.until(Promise.all([...lanes.map(({ server }) => server.settle()), probe()]));
}
