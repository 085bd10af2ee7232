/** OpenHands Cloud at its limits. One local server answers for both Cloud and the controller's service. */
import { once } from "node:events";
import { createServer } from "node:http";
import { expect, onTestFinished, test } from "vitest";
import { Cloud } from "../../dist/automation/cloud.js";
import { runCloudJob } from "../../dist/automation/cloud-job.js";
import { ServiceClient } from "../../dist/service/api/client.js";
import { dispatch } from "../../dist/tools/jobs/jobs.js";

const JOB = {
  id: "20260101-000000-00000000",
  queuedAt: "2026-01-01T00:00:00Z",
  candidate: { kind: "followed" },
  only: [],
  here: false,
  state: "waiting",
  blockers: [],
  archive: null,
};

/** Each of `outcomes` is for one dispatch: how Cloud's run ends, and the state in which that leaves the job. */
async function start(outcomes) {
  const job = { ...JOB };
  const runs = [];
  const server = createServer(({ url }, response) => {
    if (url.endsWith("/dispatch")) {
      const { state = job.state, ...outcome } = outcomes[runs.length];
      job.state = state;
      runs.unshift({ id: `run-${runs.length}`, created_at: JOB.queuedAt, ...outcome });
    }
    response.end(JSON.stringify({ ...runs[0], runs, job }));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  const url = `http://127.0.0.1:${server.address().port}`;
  const controller = { state: async () => ({ jobs: [{ ...job }] }) };
  const follow = (pauses, say = () => {}) => dispatch(controller, JOB.id, new Cloud(url, "key"), "id", say, pauses);
  return { url, job, runs, follow };
}

test("a run that Cloud skips is dispatched again", async () => {
  const { runs, follow } = await start([{ status: "SKIPPED" }, { status: "COMPLETED", state: "ended" }]);
  expect([(await follow([0, 0])).state, runs.length]).toEqual(["ended", 2]);
});

test("a Cloud that goes on skipping is named as the cause", async () => {
  const { runs, follow } = await start([{ status: "SKIPPED" }, { status: "SKIPPED" }]);
  await expect(follow([0])).rejects.toMatchObject({
    code: "automation-failed",
    message: expect.stringMatching(/SKIPPED.*at its limit.*--here/),
  });
  expect(runs).toHaveLength(2);
});

test("a run that fails is not dispatched again", async () => {
  const { runs, follow } = await start([{ status: "FAILED", error_detail: "No secret." }]);
  await expect(follow([0])).rejects.toThrow(/FAILED.*No secret/);
  expect(runs).toHaveLength(1);
});

test("a job that is claimed during the pause is not dispatched again", async () => {
  const { job, runs, follow } = await start([{ status: "SKIPPED" }]);
  await follow([0], (text) => {
    if (text.includes("Trying again")) job.state = "running";
    if (text.endsWith("is running")) job.state = "ended";
  });
  expect(runs).toHaveLength(1);
});

test("the operator is told why Cloud gave up a run that it had claimed", async () => {
  const { job, follow } = await start([{ status: "FAILED", error_detail: "Out of time.", state: "running" }]);
  const said = [];
  await follow([], (text) => {
    said.push(text);
    if (text.includes("FAILED")) job.state = "ended";
  });
  expect(said).toContain("OpenHands Cloud's run ended as FAILED: Out of time.");
});

test("a job that runs out of time says where the time went", async () => {
  const controller = new ServiceClient((await start([])).url, "token");
  const job = { controller, owners: [], bundle: Buffer.from(""), manual: false, patienceSeconds: 0, say: () => {} };
  await expect(runCloudJob(job, 0.3)).rejects.toThrow(/in OpenHands Cloud are over. The run had not begun/);
});
