/** A controller's folder, filled with real runs that are signed anew as approved runs of commits. */
import { createPublicKey } from "node:crypto";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { AttemptLog } from "../../dist/controller/state/attempts.js";
import { packArchive } from "../../dist/evidence-schema/archive.js";
import { publicPem } from "../../dist/evidence-schema/keys.js";
import { signStatement } from "../../dist/evidence-schema/statements.js";
import { storeBundle } from "../../dist/platform/bundle-store.js";
import { judgeEvidence } from "../../dist/tools/judge/judge-evidence.js";
import { openPublisher } from "../../dist/tools/publish/publishing.js";
import { LocalRecords } from "../../dist/tools/runs/local-records.js";
import { folder, write } from "./cli.ts";
import { assemble, KEYS, partsOf, verdictOn } from "./forge.ts";
import { REPOSITORY, startGitHub } from "./github.ts";
import { runHere, smallBundle } from "./runs.ts";

export const DAY = 86_400_000;
export const sha = (digit) => String(digit).repeat(40);
export const RULE = "LEGACY-EVENTS-001/resends-history";
export const cut = (code) => (parts) => {
  parts.seal.aborted = { code, reason: "It was cut short." };
  parts.seal.abortedMs = 1e9;
};

const bundle = smallBundle(["LEGACY-EVENTS-001"]);
const real = async (faults) => partsOf((await runHere({ bundle, only: [], faults })).evidence);
const [good, bad] = await Promise.all([real([]), real(["legacy-repeats-event"])]);
export const PARTS = { pass: good, fail: bad };
const usualTerms = {
  ...good.approval,
  repository: REPOSITORY,
  notAfter: new Date(Date.now() + 90 * DAY).toISOString(),
};

/** Terms under which the faulty run breaks only proposed rules, and so passes. */
export const PROPOSED_ONLY = {
  rules: Object.fromEntries(
    Object.keys(usualTerms.rules).map((id) => [id, id.endsWith("/completes") ? "required" : "proposed"]),
  ),
};

export async function ledger(forge, otherTerms = {}) {
  const terms = { ...usualTerms, ...otherTerms };
  const [controller, cwd] = [folder(), folder()];
  process.env.ASSAY_HOME = controller;
  const bundleFile = storeBundle(bundle);
  process.env.ASSAY_HOME = folder();
  const history = [1, 2, 3].map((digit) => ({ sha: sha(digit), message: `Change ${digit} <!channel>\n\nMore` }));
  const hub = await startGitHub(() => history, forge);
  const sign = (change) => signStatement("approval", { ...terms, ...change }, {}, KEYS.owner);
  const approval = await sign({});
  const records = new LocalRecords(controller);
  let count = 0;

  /** Gives the run's id. */
  async function attempt(
    result,
    { commit = sha(1), tree = commit, daily, change, under, signer = "controller", logged, merge, git, filtered } = {},
  ) {
    const run = `run-${++count}`;
    const parts = structuredClone(result === "pass" ? good : bad);
    Object.assign(parts, { run, approval: { ...terms, ...under } });
    Object.assign(parts.provenance.source, { commit, tree, merge });
    parts.binding.candidate.revision = commit;
    change?.(parts);
    const evidence = await assemble(parts);
    const verdict = await verdictOn(evidence, { bundle: () => bundle });
    mkdirSync(join(controller, "runs", run), { recursive: true });
    write(join(controller, "runs", run, "evidence.tar.gz"), await packArchive(evidence));
    const { selfApproved, repository, version, configuration } = parts.approval;
    const failed = verdict.scenarios.flatMap(({ rules }) =>
      rules.filter((rule) => rule.result === "fail" && rule.status === "required").map(({ id }) => id),
    );
    const events = [
      {
        kind: "began",
        asked: "git main",
        owner: "",
        selfApproved,
        repository,
        version,
        bundle: terms.bundle,
        configuration,
        daily,
        git,
        filtered,
      },
      {
        kind: "bound",
        candidate: parts.binding.candidate,
        source: parts.provenance?.source ?? null,
        binding: terms.bundle,
      },
      {
        kind: "ended",
        seal: verdict.seal,
        result: verdict.result,
        failed,
        blocked: verdict.blockers.map(({ code }) => code),
        ...logged,
      },
    ];
    for (const event of events)
      await new AttemptLog(controller).append({ run, approval: verdict.approval }, event, KEYS[signer]);
    return run;
  }

  const request = { records, owners: [createPublicKey(KEYS.owner)], approval, app: hub.app, branch: "main" };
  const settings = { graceSeconds: 3600, webhook: `${hub.url}/webhook`, dryRun: false, say: () => {} };
  // The pause between two writes is left out. The tests of whole deployments have it, and a stand-in that demands it.
  const machine = { judge: judgeEvidence, sleep: async () => {} };
  const follow = (more, on = machine) => openPublisher({ ...request, ...settings, ...more }, on);
  /** Each round is a new start of the publisher, with what it has kept. */
  const publish = async ({ runs = [], now, ...more } = {}) => (await follow(more))(runs, now);
  const waive = async (run, signer = "owner") => {
    const waiver = { run, approval: approval.digest, reason: "The disk was failing.", at: new Date().toISOString() };
    await records.waive((await signStatement("waiver", waiver, {}, KEYS[signer])).envelope);
  };
  write(join(cwd, "approval.json"), approval.envelope);
  write(join(cwd, "owner.pub.pem"), publicPem(KEYS.owner));
  return { controller, cwd, records, hub, history, approval, attempt, follow, publish, waive, sign, bundleFile };
}
