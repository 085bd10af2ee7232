/** One run, from the candidate's name to the seal. However it ends, what it started is ended and its evidence is sealed. */
import { mkdirSync } from "node:fs";
import { Blocked } from "../evidence-schema/blocked.ts";
import { canonicalJson } from "../evidence-schema/digest.ts";
import { FILES } from "../evidence-schema/files.ts";
import { newAccessKey, publicPem } from "../evidence-schema/keys.ts";
import { type Binding, type Signed, signStatement } from "../evidence-schema/statements.ts";
import type { Candidate } from "../evidence-schema/verdict.ts";
import { type Door, openDoor } from "../evidence-schema/wire.ts";
import type { Artifact } from "./candidate/artifact.ts";
import { obtain } from "./candidate/obtain.ts";
import { Gateway } from "./gateway/gateway.ts";
import { VerifierLink } from "./gateway/verifier-link.ts";
import { host } from "./hosting/host.ts";
import { checkKey, type Server } from "./hosting/server.ts";
import type { Partners, Plan } from "./plan.ts";
import { startProbes } from "./probes.ts";
import { ProviderLink } from "./provider-link.ts";
import { Run } from "./run.ts";

interface Prepared {
  readonly server: Server;
  readonly provider: ProviderLink;
  probe(): Promise<unknown>;
}

async function bind(run: Run, candidate: Candidate): Promise<Signed<Binding>> {
  const { approval, scenarios, key } = run.plan;
  const { bundle, configuration } = approval.predicate;
  const binding: Binding = {
    ...run.ref,
    startedAt: new Date().toISOString(),
    candidate,
    bundle,
    configuration,
    scenarios: [...scenarios],
    seed: newAccessKey(),
    // A command may put the server into a container, where the same address leads somewhere else.
    probes: ["command", "url"].includes(candidate.kind) ? "outside" : "inside",
  };
  const signed = await signStatement("binding", binding, { candidate: candidate.artifact ?? approval.digest }, key);
  run.evidence.append(FILES.binding, signed.envelope);
  return signed;
}

async function start(run: Run, artifact: Artifact, partners: Partners): Promise<Prepared> {
  const address = await run.until(partners.provider());
  const modelKey = newAccessKey();
  const { server, providerRoute } = await host(run, artifact, run.plan.providerUrl ?? address.modelUrl, modelKey);
  const provider = await ProviderLink.open(run, address, modelKey, server.values);
  const probe = await startProbes(run, providerRoute, modelKey);
  await server.start();
  await checkKey(run, server);
  return { server, provider, probe };
}

async function verify(run: Run, { server, provider, probe }: Prepared, arrival: Promise<VerifierLink>): Promise<void> {
  const verifier = await run.until(arrival);
  run.record(await run.until(verifier.claim));
  verifier.serve((action) => gateway.perform(action));
  const gateway: Gateway = new Gateway(run, server, provider);
  await run.until(gateway.finished);
  verifier.dismiss();
  await run.until(Promise.all([server.settle(), probe()]));
}

async function perform(run: Run, door: Door, partners: Partners): Promise<void> {
  const { approval, configuration, scenarios, key } = run.plan;
  const { deadlines } = configuration;
  mkdirSync(run.folder, { recursive: true, mode: 0o700 });
  run.evidence.append(FILES.approval, approval.envelope);
  run.evidence.append(FILES.configuration, canonicalJson(configuration));
  const artifact = await run.within(deadlines.build, "build-failed", "Installing the candidate", () => obtain(run));
  const binding = await bind(run, artifact.candidate);
  run.signal.throwIfAborted();

  const arrival = door.guest.then((socket) => new VerifierLink(run, socket));
  const ticket = { gateway: door.url, key: door.key, binding: binding.envelope, controllerKey: publicPem(key) };
  partners.issue({ format: "assay.ticket/1", ...ticket, configuration: canonicalJson(configuration) }).catch(run.abort);

  await run.within(deadlines.run, "run-timeout", "The run", async () => {
    const prepared = await run.stage(
      "start",
      "Starting the server",
      () => start(run, artifact, partners),
      artifact.warm,
    );
    const count = `${scenarios.length} scenario${scenarios.length === 1 ? "" : "s"}`;
    await run.stage("verify", `Playing ${count}`, () => verify(run, prepared, arrival));
  });
}

export async function conduct(plan: Plan, partners: Partners, interrupt: AbortSignal): Promise<void> {
  const run = new Run(plan, partners.say);
  const interrupted = (): void =>
    run.abort(new Blocked("interrupted", `The run was interrupted by ${interrupt.reason}.`));
  if (interrupt.aborted) interrupted();
  interrupt.addEventListener("abort", interrupted);
  const door = await openDoor();
  try {
    await perform(run, door, partners).catch(run.abort);
    await run.unwind("export", "Collecting the witness and the log");
    await run.unwind("clean-up", "Cleaning up");
    await run.seal();
  } finally {
    door.close();
  }
}
