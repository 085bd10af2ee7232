/** One run, from the candidate's name to the seal. However the run ends, its processes are ended and its evidence is sealed. */
import { mkdirSync, rmSync } from "node:fs";
import { movedInto, packArchive } from "../evidence-schema/archive.ts";
import { causeOf } from "../evidence-schema/blocked.ts";
import { describeCandidate } from "../evidence-schema/candidate.ts";
import { canonicalJson } from "../evidence-schema/digest.ts";
import type { Evidence } from "../evidence-schema/evidence.ts";
import { FILES } from "../evidence-schema/files.ts";
import { publicPem } from "../evidence-schema/keys.ts";
import type { Verdict } from "../evidence-schema/verdict.ts";
import { playOrBail } from "./bail.ts";
import { bind } from "./bind.ts";
import type { Artifact } from "./candidate/artifact.ts";
import { resolveCandidate } from "./candidate/resolve.ts";
import { type Clients, installClients } from "./clients/install.ts";
import { VerifierListener } from "./gateway/verifier-listener.ts";
import type { Dependencies, Plan } from "./plan.ts";
import { Run } from "./run.ts";
import { start, verify } from "./serving.ts";
import { endOf, termsOf } from "./state/attempts.ts";
import { removeLeftovers, takeLease } from "./state/lease.ts";
import { type RecoveryDependencies, recover } from "./state/recovery.ts";

/** Fetches or builds the candidate, and the released clients that the scenarios need. */
export async function buildAll(run: Run): Promise<{ artifact: Artifact; clients: Clients }> {
  const { build } = run.plan.configuration.deadlines;
  return {
    artifact: await run.within(build, "build-failed", "The build", () => resolveCandidate(run)),
    clients: await run.within(build, "build-failed", "Installing the clients", () => installClients(run)),
  };
}

async function buildAndPlay(run: Run, listener: VerifierListener, dependencies: Dependencies): Promise<void> {
  const { approval, configuration, gateway } = run.plan;
  const { deadlines } = configuration;
  run.evidence.append(FILES.approval, approval.envelope);
  run.evidence.append(FILES.configuration, canonicalJson(approval.predicate.settings));
  const access = await listener.open();
  const { artifact, clients } = await buildAll(run);
  if (artifact.checkUnchanged) run.defer("export", artifact.checkUnchanged);
  const binding = await bind(run, artifact);
  const ticket = {
    format: "assay.ticket/1",
    ...access,
    approval: approval.envelope,
    binding: binding.envelope,
  } as const;

  await run.within(deadlines.run, "run-timeout", "The run", async () => {
    const prepared = await run.stage("start", "Starting the server", (warm) => {
      if (artifact.warm) warm();
      return start(run, artifact, dependencies);
    });
    await run.stage("verify", gateway ? "Waiting for the verifier" : undefined, () => {
      dependencies.issue(ticket).catch(run.abort);
      const playing = verify(run, prepared, clients, listener);
      const { failureToBailAt } = dependencies;
      return failureToBailAt ? playOrBail(run, prepared, playing, failureToBailAt) : playing;
    });
  });
}

/** Gives up the run's lease, unless its clean-up failed. The next run then removes what is left. */
type GiveUpLease = () => void;

/** Clears away what other runs left, and makes this run's lease and folder. */
export async function claimRunFolder(run: Run, dependencies: RecoveryDependencies): Promise<GiveUpLease> {
  const { home, key } = run.plan;
  await recover(home, key, dependencies);
  const lease = takeLease(run.plan);
  let nothingLeft = false;
  mkdirSync(run.folder.work, { recursive: true, mode: 0o700 });
  // This runs after every other step of the clean-up, and looks for whatever they failed to remove.
  run.defer("clean-up", async () => {
    await removeLeftovers(home, lease);
    nothingLeft = true;
  });
  mkdirSync(run.folder.evidence);
  return () => {
    const cleanUpFailed = !nothingLeft || causeOf(run.signal.reason).code === "cleanup-failed";
    if (!cleanUpFailed) rmSync(run.folder.lease, { force: true });
  };
}

async function logBeginning(run: Run): Promise<void> {
  const { owner, approval, candidate, daily, forPull, scenarios, manifest } = run.plan;
  // The owner's key is closed at once, so that the seal does not list it. It lies beside the proofs, and is none itself.
  if (approval.predicate.selfApproved) run.evidence.append(FILES.ownerKey, publicPem(owner));
  run.evidence.close();
  const asked = describeCandidate(candidate);
  const terms = await termsOf(approval, owner);
  const git = candidate.kind === "git" ? { ref: candidate.ref, base: candidate.base } : undefined;
  const filtered = scenarios.length < manifest.scenarios.length;
  await run.log({ kind: "began", asked, ...terms, daily, git, filtered, forPull });
}

/** After any result but a pass, the candidate's storage is kept for the user to look into. */
async function logEnding(run: Run, verdict: Verdict): Promise<void> {
  await run.log(endOf(verdict, run.plan.daily));
  if (verdict.result === "pass") await run.folder.removeStorage();
}

/** A judge with no key signs nothing, and then the evidence has no such file. */
function filesOfVerdict(envelope: string | undefined): Map<string, Buffer> {
  return new Map(envelope ? [[FILES.verdict, Buffer.from(envelope)]] : []);
}

/** If this throws, as when the judge is lost, the lease stays. The next controller then judges and logs the attempt. */
export async function executeRun(
  plan: Plan,
  dependencies: Dependencies,
  interrupt: AbortSignal,
): Promise<{ verdict: Verdict; evidence: Evidence }> {
  const run = new Run(plan, dependencies.say, interrupt);
  const listener = new VerifierListener(run);
  try {
    const giveUpLease = await claimRunFolder(run, dependencies);
    await logBeginning(run);
    await buildAndPlay(run, listener, dependencies).catch(run.abort);
    await run.unwind("export", "Collecting the witness and the log");
    await run.unwind("clean-up", "Cleaning up");
    // The room is needed for the seal, and for the runs to come.
    const { code } = causeOf(run.signal.reason);
    if (code === "storage-full" || code === "disk-low") await run.folder.removeStorage();
    const sealed = await run.seal();
    // Compressing takes another core, so it goes on while the judge works.
    const judging = dependencies.judge(sealed);
    const verdictFiles = judging.then(({ envelope }) => filesOfVerdict(envelope));
    const [{ verdict, envelope }, archive] = await Promise.all([
      judging,
      packArchive(sealed, verdictFiles),
      verdictFiles,
    ]);
    if (envelope) run.evidence.append(FILES.verdict, envelope);
    run.evidence.close();
    run.folder.keep(archive);
    await logEnding(run, verdict);
    giveUpLease();
    if (plan.gateway) await listener.handOver(archive);
    return { verdict, evidence: movedInto(archive, sealed) };
  } finally {
    listener.close();
  }
}
