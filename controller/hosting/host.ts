/** Gives a candidate its launcher, its storage and this run's keys. */
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { newAccessKey } from "../../evidence-schema/keys.ts";
import type { Artifact } from "../candidate/artifact.ts";
import { watchFolder } from "../disk-watch.ts";
import type { Endpoint } from "../http.ts";
import type { Run } from "../run.ts";
import { HOSTNAMES } from "../sandbox/policy.ts";
import { bareLauncher } from "./bare-launcher.ts";
import { foreignServer } from "./foreign-server.ts";
import type { Launcher } from "./launcher.ts";
import { OwnServer } from "./own-server.ts";
import { sandboxLauncher } from "./sandbox-launcher.ts";
import { SecondServer } from "./second-server.ts";
import type { Server } from "./server.ts";

export interface Hosted {
  readonly server: Server;
  readonly second: SecondServer;
  readonly providerRoute: Endpoint;
}

interface HostOptions {
  readonly providerUrl: string;
  readonly modelKey: string;
  readonly lane: number | undefined;
}

/** Lanes share no storage, or one server could swap a link in while the other's files are being edited. */
export async function host(
  run: Run,
  artifact: Artifact,
  { providerUrl, modelKey, lane }: HostOptions,
): Promise<Hosted> {
  const { candidate, id, sandboxed } = run.plan;
  const keys = { "session-key": newAccessKey(), "storage-key": newAccessKey(), "provider-key": modelKey };
  if (candidate.kind === "url") {
    const given = { "session-key": candidate.sessionKey ?? keys["session-key"], storage: `/tmp/assay-${id}` };
    const server = foreignServer(run, candidate.url, { ...keys, ...given, "provider-url": providerUrl });
    return { server, second: new SecondServer(undefined), providerRoute: { url: providerUrl } };
  }

  const storage = join(run.folder.storage, lane ? `lane-${lane}` : "");
  mkdirSync(join(storage, "tmp"), { recursive: true });
  watchFolder(run, storage);
  const launcherFor = async (name: string, hostname: string): Promise<Launcher> =>
    sandboxed
      ? sandboxLauncher(run, { name: `server-${name}`, hostname, storage }, new URL(providerUrl), artifact)
      : bareLauncher(`${id}/${name}`, storage, providerUrl);
  const launcher = await launcherFor(`${lane ?? 1}`, HOSTNAMES.first);
  // Scenarios put the path into JSON as it stands. A body broken by that would be held against the candidate.
  const needsEscapes = JSON.stringify(launcher.storage) !== `"${launcher.storage}"`;
  if (needsEscapes) {
    throw new Error(
      `The path ${storage} has a quote, a backslash or a control character. Set ASSAY_HOME to a path without these.`,
    );
  }
  const values = { ...keys, storage: launcher.storage, "provider-url": launcher.providerUrl };
  const first = new OwnServer(run, launcher, artifact, values, lane, storage);
  const makeSecond = async (): Promise<OwnServer> => {
    const secondLauncher = await launcherFor(`${lane ?? 1}-second`, HOSTNAMES.second);
    return new OwnServer(run, secondLauncher, artifact, values, lane, storage, first);
  };
  return { server: first, second: new SecondServer({ first, makeSecond }), providerRoute: launcher.providerRoute };
}
