/** One run, from the candidate's name to the seal. However it ends, what it started is ended and its evidence is sealed. */
import { mkdirSync, rmSync } from "node:fs";
import { canonicalJson } from "../evidence-schema/digest.ts";
import { readFolder } from "../evidence-schema/evidence.ts";
import { FILES } from "../evidence-schema/files.ts";
import { keyId, newAccessKey, publicPem } from "../evidence-schema/keys.ts";
import type { Verdict } from "../evidence-schema/verdict.ts";
import { bind } from "./bind.ts";
import type { Artifact } from "./candidate/artifact.ts";
import { obtain } from "./candidate/obtain.ts";
import { type Clients, installClients } from "./clients/install.ts";
import { Gateway } from "./gateway/gateway.ts";
import { Reception } from "./gateway/reception.ts";
import { inOrder } from "./gateway/schedule.ts";
import { host } from "./hosting/host.ts";
import { checkKey, type Server } from "./hosting/server.ts";
import { describeCandidate, type Partners, type Plan } from "./plan.ts";
import { startProbes } from "./probes.ts";
import { ProviderLink } from "./provider-link.ts";
import { Run } from "./run.ts";
import { recover, takeLease } from "./state/lease.ts";
import { removeTree } from "./state/remove.ts";

interface Prepared {
  readonly server: Server;
  readonly provider: ProviderLink;
  probe(): Promise<unknown>;
}

async function start(run: Run, artifact: Artifact, partners: Partners): Promise<Prepared> {
  const address = await run.until(partners.provider());
  const modelKey = newAccessKey();
  const providerUrl = run.plan.providerUrl ?? address.modelUrl;
  const { server, providerRoute } = await host(run, artifact, providerUrl, modelKey);
  const provider = await ProviderLink.open(run, address, modelKey, server.values);
  const probe = await startProbes(run, providerRoute, modelKey, providerUrl);
  await server.start(inOrder(run.plan)[0]?.profile);
  await checkKey(run, server);
  return { server, provider, probe };
}

async function verify(
  run: Run,
  { server, provider, probe }: Prepared,
  clients: Clients,
  reception: Reception,
): Promise<void> {
  const verifier = await run.until(reception.verifier);
  run.record(await run.until(verifier.claim));
  const { length } = run.plan.scenarios;
  run.say(`Playing ${length} scenario${length === 1 ? "" : "s"}`);
  verifier.serve((action) => gateway.perform(action));
  const gateway: Gateway = new Gateway(run, server, provider, clients);
  await run.until(gateway.finished);
  verifier.dismiss();
  await run.until(Promise.all([server.settle(), probe()]));
}

export async function procure(run: Run): Promise<{ artifact: Artifact; clients: Clients }> {
  const { build } = run.plan.configuration.deadlines;
  return {
    artifact: await run.within(build, "build-failed", "The build", () => obtain(run)),
    clients: await run.within(build, "build-failed", "Installing the clients", () => installClients(run)),
  };
}

async function perform(run: Run, reception: Reception, partners: Partners): Promise<void> {
  const { approval, configuration, gateway } = run.plan;
  const { deadlines } = configuration;
  run.evidence.append(FILES.approval, approval.envelope);
  run.evidence.append(FILES.configuration, canonicalJson(approval.predicate.settings));
  const door = await reception.open();
  const { artifact, clients } = await procure(run);
  if (artifact.checkUnchanged) run.defer("export", artifact.checkUnchanged);
  const binding = await bind(run, artifact);
  const ticket = { format: "assay.ticket/1", ...door, approval: approval.envelope, binding: binding.envelope } as const;

  await run.within(deadlines.run, "run-timeout", "The run", async () => {
    const prepared = await run.stage("start", "Starting the server", (warm) => {
      if (artifact.warm) warm();
      return start(run, artifact, partners);
    });
    await run.stage("verify", gateway && "Waiting for the verifier", () => {
      partners.issue(ticket).catch(run.abort);
      return verify(run, prepared, clients, reception);
    });
  });
}

/** Clears away what crashed runs left, and makes this one's own folder. */
export async function settleIn(run: Run): Promise<void> {
  await recover(run.plan.home, run.plan.key, run.say);
  takeLease(run.plan);
  mkdirSync(run.folder.work, { recursive: true, mode: 0o700 });
  run.defer("clean-up", () => removeTree(run.folder.work));
  mkdirSync(run.folder.evidence);
}

async function begin(run: Run): Promise<void> {
  const { owner, approval, candidate, daily, scenarios, manifest } = run.plan;
  const { selfApproved, repository, version, bundle, configuration, pull } = approval.predicate;
  await settleIn(run);
  // Closed at once, since it lies beside the proofs and is not sealed.
  if (selfApproved) run.evidence.append(FILES.ownerKey, publicPem(owner));
  run.evidence.close();
  const asked = describeCandidate(candidate);
  const terms = { owner: await keyId(owner), selfApproved, repository, version, bundle, configuration, pull };
  const git = candidate.kind === "git" ? { ref: candidate.ref, base: candidate.base } : undefined;
  await run.log({ kind: "began", asked, ...terms, daily, git, filtered: scenarios.length < manifest.scenarios.length });
}

/** Only a pass leaves nothing to look into. */
async function end(run: Run, { seal, result, scenarios, blockers }: Verdict): Promise<void> {
  const rules = scenarios.flatMap((scenario) => scenario.rules);
  const failed = rules.filter((rule) => rule.status === "required" && rule.result === "fail").map(({ id }) => id);
  await run.log({ kind: "ended", seal: seal ?? null, result, failed, blocked: blockers.map(({ code }) => code) });
  if (result === "pass") await run.folder.release();
  rmSync(run.folder.lease, { force: true });
}

export async function conduct(plan: Plan, partners: Partners, interrupt: AbortSignal): Promise<Verdict> {
  const run = new Run(plan, partners.say, interrupt);
  const reception = new Reception(run);
  try {
    await begin(run);
    await perform(run, reception, partners).catch(run.abort);
    await run.unwind("export", "Collecting the witness and the log");
    await run.unwind("clean-up", "Cleaning up");
    await run.seal();
    const { verdict, envelope } = await partners.judge(readFolder(run.folder.evidence));
    if (envelope) run.evidence.append(FILES.verdict, envelope);
    run.evidence.close();
    const archive = await run.folder.keepEvidence();
    await end(run, verdict);
    if (plan.gateway) await reception.handOver(archive);
    return verdict;
  } finally {
    reception.close();
  }
}
