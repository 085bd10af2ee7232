/** Installs the released clients that this run's scenarios need. They are cached and measured as a candidate is. */
import { join } from "node:path";
import type { Launch } from "../../evidence-schema/launch.ts";
import { pythonMounts } from "../candidate/build-environment.ts";
import { Builds } from "../candidate/builds.ts";
import { buildWithNpm } from "../candidate/npm.ts";
import { buildWithUv } from "../candidate/python-build.ts";
import { NODE } from "../candidate/start.ts";
import { findToolchain, pythonVersionOf, requireUv, type Toolchain } from "../candidate/uv.ts";
import type { Run } from "../run.ts";
import { INSIDE, type Mount } from "../sandbox/policy.ts";

type Pin = NonNullable<Launch["clients"]>[string];

export interface Client {
  readonly artifact: string;
  /** The program's text is the last argument. */
  readonly argv: readonly string[];
  readonly mounts: readonly Mount[];
}

/** By scenario. */
export type Clients = ReadonlyMap<string, Client>;

/** Undefined for a client from npm, which runs on assay's own Node. */
async function toolchainFor(run: Run, pin: Pin): Promise<Toolchain | undefined> {
  if (pin.registry !== "python") return undefined;
  await requireUv(run);
  return findToolchain(run, pythonVersionOf(run.plan.manifest.launch), true);
}

async function install(run: Run, id: string, pin: Pin): Promise<Client> {
  const toolchain = await toolchainFor(run, pin);
  const builds = new Builds(run.plan.cache);
  const inputs = { ...pin, python: toolchain?.version ?? null };
  let build = await builds.find(inputs, run.signal);
  if (!build) {
    run.say(`Installing the client ${id}`);
    const source = { kind: "release", version: pin.version, cutOff: pin.cutOff } as const;
    const made = toolchain
      ? await buildWithUv(run, toolchain, { name: id, source, packages: [pin.name] })
      : await buildWithNpm(run, id, pin.name, pin);
    // Another run may have been quicker.
    build = (await builds.find(inputs, run.signal)) ?? (await builds.keep(inputs, made, run.signal));
  }
  const runtime = toolchain ? pythonMounts(toolchain) : [NODE];
  return {
    artifact: build.artifact,
    argv: toolchain ? [join(INSIDE.artifact, "bin/python"), "-B", "-c"] : [NODE.to, "--input-type=module", "--eval"],
    mounts: [...runtime, { from: builds.folder(build), to: INSIDE.artifact }],
  };
}

export async function installClients(run: Run): Promise<Clients> {
  const { manifest, scenarios } = run.plan;
  const clients = new Map<string, Client>();
  for (const { id, client = "" } of manifest.scenarios) {
    const pin = manifest.launch.clients?.[client];
    if (pin && scenarios.includes(id)) clients.set(id, await install(run, client, pin));
  }
  return clients;
}
