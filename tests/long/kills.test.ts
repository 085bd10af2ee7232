/** Each part of a host is killed at each stage of an entry's way, and is started again as systemd would. The entry merges. */
import { execFileSync, spawnSync } from "node:child_process";
import { afterAll, beforeAll, test } from "vitest";
import { descendants } from "../support/cli.ts";
import { until } from "../support/deployment.ts";
import { runningHost } from "../support/set-up.ts";

const STAGES = ["Fetching", "Building", "Starting the server", "Playing", "Collecting", "Cleaning up"];
const workersOf = (service) =>
  execFileSync("pgrep", ["--parent", String(service), "--full", "worker.js"], { encoding: "utf8" })
    .trim()
    .split("\n");
const VICTIMS = {
  service: (service) => [service],
  "run's process": workersOf,
  "whole machine": (service) => [service, ...descendants(service)],
};
let [it] = [];

beforeAll(async () => {
  it = await runningHost();
});
afterAll(() => it.close());

const newPull = () => it.people.open({ [`${it.people.pulls.length}.txt`]: "" });
async function kill(machine, pids) {
  const { child, done } = it.parts[machine];
  spawnSync("kill", ["-KILL", ...pids.map(String)]);
  if (!pids.includes(child.pid)) return;
  await done;
  await it.start(machine);
}

test.for(Object.keys(VICTIMS).flatMap((victim) => STAGES.map((stage) => [victim, stage])))(
  "the %s is killed at '%s'",
  ([victim, stage]) =>
    it.land(newPull(), async (entry) => {
      const job = async () => (await it.operator.state()).jobs.find(({ candidate }) => candidate.ref === entry);
      await until(job).toBeDefined();
      await it.parts.controller.says(`${(await job()).id}  ${stage}`);
      await kill("controller", VICTIMS[victim](it.parts.controller.child.pid));
    }),
);

test.for(["pulls/list", "checks/list-for-ref", "checks/create", "checks/update"])(
  "the publisher is killed while GitHub works on %s",
  (wanted) =>
    it.land(newPull(), async () => {
      await new Promise((resolve) => {
        it.hub.beforeAnswer = (operation) => {
          if (operation !== wanted) return;
          it.hub.beforeAnswer = undefined;
          it.parts.publisher.child.kill("SIGKILL");
          resolve();
        };
      });
      await it.parts.publisher.done;
      await it.start("publisher");
    }),
);
