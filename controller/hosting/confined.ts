/** Runs a candidate in the sandbox. Its one way out leads to the provider. */
import { addressOf } from "../../evidence-schema/address.ts";
import type { Artifact } from "../candidate/artifact.ts";
import type { Run } from "../run.ts";
import { forward } from "../sandbox/forward.ts";
import { INSIDE } from "../sandbox/policy.ts";
import { Sandbox } from "../sandbox/sandbox.ts";
import type { Enclosure } from "./enclosure.ts";

export async function confined(
  run: Run,
  name: string,
  storage: string,
  provider: URL,
  { mounts, root }: Artifact,
): Promise<Enclosure> {
  const serve = (path: string): ReturnType<typeof forward> => forward({ path }, addressOf(provider));
  const seconds = run.plan.configuration.deadlines.run;
  const sandbox = await Sandbox.open(run, { name, storage, mounts, root, seconds, serve });
  const providerUrl = `http://127.0.0.1:${INSIDE.outPort}${provider.pathname.replace(/\/$/, "")}`;
  return {
    storage: INSIDE.storage,
    smallDisk: sandbox.pathTo(INSIDE.smallDisk),
    providerUrl,
    providerRoute: { url: providerUrl, socketPath: sandbox.probePath },
    async start(program, output) {
      sandbox.output = output;
      const endpoint = { url: `http://127.0.0.1:${INSIDE.serverPort}`, socketPath: sandbox.inPath };
      return { endpoint, status: sandbox.run(program(INSIDE.serverPort)) };
    },
    stop: () => sandbox.stop(),
    async kill() {
      await sandbox.kill();
      sandbox.inspect();
    },
  };
}
