/** Results during a run, and `--bail`. With `LONG_WAIT`, SECOND-001 takes a minute unless the run is stopped. */
import { join } from "node:path";
import { expect, test } from "vitest";
import { assay, expectBlocked, expectPass, failed, folder, SERVE, write } from "../support/cli.ts";
import { openLog } from "../support/log.ts";
import { observed } from "../support/observed.ts";
import { twoScenarios, waitingStep } from "../support/two-scenarios.ts";

const RULE = "NOTES-001/survives-restart";
const LONG_WAIT = waitingStep(60_000);
const runOf = (root, ...more) => ["run", "--contract", root, "--jobs", "1", "--out", "out", ...more];

/** An edit after which the rule does this in the follower's process alone. */
const inFollower = (code) => [
  "check(record) {",
  `check(record) { if (globalThis["pro" + "cess"].argv[1].endsWith("follower.mjs")) { ${code} }`,
];

test("a result shows as plain text, and a proposed rule's failure does not bail", async () => {
  const proposed = ['name: "survives-restart",', 'name: "survives-restart", status: "proposed",'];
  const root = twoScenarios(waitingStep(1000), proposed, ['"the notes"', '"the \\u001b[2Jnotes"']);
  const ended = await assay(runOf(root, "--fault", "forgets-notes", "--bail", "--json"));
  expectPass(ended);
  expect(ended.stderr).toContain("pass    NOTES-001 (not yet sealed)\n");
  expect(ended.stderr).toContain(
    `✗ ${RULE} (proposed, does not count): An acknowledged note was lost in a kill and a restart: expected the \\u001b[2Jnotes [{`,
  );
  expect(ended.stderr).not.toContain("\u001b");
});

test("--bail stops at a failure, which is sealed and logged, and the controller runs no bundle", async () => {
  const env = { ASSAY_HOME: folder() };
  const run = await observed(runOf(twoScenarios(LONG_WAIT), "--fault", "forgets-notes", "--bail"), { env });
  expect(run.status, run.stdout + run.stderr).toBe(1);
  expect(run.seen).toEqual([]);
  expect(run.stderr).toMatch(
    /fail {4}NOTES-001 \(not yet sealed\)\n.*survives-restart: An acknowledged note .*: expected the notes .*, found \[\]/,
  );
  expect(run.stdout).toContain("Not played 1 scenario, or not to the end: SECOND-001\n");
  expect(run.stdout).toContain(`required rules failed: ${RULE}.`);

  const { runs } = await openLog(env.ASSAY_HOME);
  expect(runs.map(({ ended }) => ended)).toMatchObject([{ result: "fail", failed: [RULE] }]);
  const again = await assay(["judge", "out", "--trust", "out/owner.pub.pem", "--json"], { cwd: run.cwd, env });
  expect([again.status, again.json.bailed, failed(again.json)]).toEqual([1, true, [RULE]]);
});

test("a run that --bail stopped for a failure that the judge does not confirm is blocked", async () => {
  const root = twoScenarios(LONG_WAIT, inFollower('return equal("the notes", record.body("list", Notes), []);'));
  const run = await assay(runOf(root, "--bail", "--json"));
  expectBlocked(run, "bailed", /NOTES-001\/survives-restart seemed to have failed/);
  expect(failed(run.json)).toEqual([]);
});

test("--bail does not hide that the candidate's files changed, which explains the failure", async () => {
  const file = write(join(folder(), "part-of-the-server"), "");
  const command = `echo changed | tee ${file}; exec ${SERVE} legacy-drops-event`;
  const run = await assay(["run", "--command", command, "--no-sandbox", "--bail", "--json"]);
  expect(run.stderr).toContain("(--bail)");
  expectBlocked(run, "artifact-changed");
  expect(failed(run.json)).toEqual([]);
});

test("the loss of the follower is said, and changes no verdict", async () => {
  const root = twoScenarios(waitingStep(500), inFollower('globalThis["pro" + "cess"].exit(3);'));
  const run = await assay(runOf(root, "--bail", "--json"));
  expectPass(run);
  expect(run.stderr).toContain("--bail cannot stop the run. The follower ended (3).");
});

test("the follower gives a rule the witness", async () => {
  // The other scenarios need servers of their own, so the run lasts until the follower has loaded the bundle.
  const later = ["CONFIRM-RESTART-001", "STORE-DAMAGE-001", "RUN-LIMIT-001", "AUTH-INIT-001"];
  const only = ["--only", ["PROVIDER-HISTORY-001", ...later].join()];
  const run = await assay(["run", ...only, "--jobs", "1", "--bail", "--json"]);
  expectPass(run);
  expect(run.stderr).toContain("pass    PROVIDER-HISTORY-001 (not yet sealed)\n");
});
