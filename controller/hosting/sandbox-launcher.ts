/** Runs a candidate in the sandbox. Its one way out leads to the provider. */

import { Blocked } from "../../evidence-schema/blocked.ts";
import { addressOf } from "../../platform/address.ts";
import type { Artifact } from "../candidate/artifact.ts";
import type { Run } from "../run.ts";
import { forward } from "../sandbox/forward.ts";
import { INSIDE } from "../sandbox/policy.ts";
import { Sandbox, type SandboxSpec } from "../sandbox/sandbox.ts";
import type { Launcher } from "./launcher.ts";
import { processOf } from "./processes.ts";

export async function sandboxLauncher(
  run: Run,
  place: Pick<SandboxSpec, "name" | "hostname" | "storage">,
  provider: URL,
  { mounts, root }: Artifact,
): Promise<Launcher> {
  const serve = (path: string): ReturnType<typeof forward> => forward({ path }, addressOf(provider));
  const seconds = run.plan.configuration.deadlines.run;
  const sandbox = await Sandbox.open(run, { ...place, mounts, root, seconds, serve });
  const providerUrl = `http://127.0.0.1:${INSIDE.outPort}${provider.pathname.replace(/\/$/, "")}`;
  const checkRelay = (): void => {
    const trouble = sandbox.relayTrouble();
    if (trouble) throw new Blocked(`candidate-${trouble}`, `The server's sandbox was ${trouble}, and not by assay.`);
  };
  run.defer("export", run.watch.add(checkRelay));
  return {
    sharesNetwork: false,
    storage: INSIDE.storage,
    smallDisk: sandbox.pathTo(INSIDE.smallDisk),
    providerUrl,
    providerRoute: { url: providerUrl, socketPath: sandbox.probePath },
    async start(program, output) {
      sandbox.output = output;
      const endpoint = { url: `http://127.0.0.1:${INSIDE.serverPort}`, socketPath: sandbox.inPath };
      return { endpoint, ...(await sandbox.keep(program(INSIDE.serverPort))) };
    },
    processes: () => sandbox.candidatePids().flatMap((pid) => processOf(pid) ?? []),
    folders: () => sandbox.folders(),
    stop: () => sandbox.stop(),
    async kill() {
      await sandbox.kill();
      sandbox.checkMemoryNow();
    },
  };
}
