import {
  all,
  broken,
  each,
  edit,
  type Finding,
  HOLDS,
  type Observed,
  rule,
  type Scenario,
  type Stage,
} from "../../kit/index.ts";
import { didNotRun, entryNumberOf, httpStatusIs } from "../checks.ts";
import { get, post, remove } from "../client.ts";
import { keepsAnswering, noServerError } from "../common/rules.ts";
import { hasFields, replyHas } from "../server/replies.ts";
import { Apps, extensionScenario, type Package, programArchive, Status } from "./apps.ts";
import { awaitLogs, Logs, processesAre, without } from "./backend-checks.ts";

/** The backend ends at once, so this stop has nothing to wait for. A stop takes 0.1 s otherwise. */
const STOP_MS = 4000;
const NEVER_READY = ["crashes", "late", "no-program", "outside"];

function packagesOf(apps: Apps): Record<string, Package> {
  const modes = ["crashes", "silent", "parent", "floods", "stubborn", "detaches"];
  return {
    ...Object.fromEntries(modes.map((mode) => [mode, apps.backendPackage(mode, mode)])),
    sick: apps.backendPackage("sick"),
    late: apps.backendPackage("late", "silent", { health: { timeout_seconds: 0.5 } }),
    "no-program": {
      ...apps.backendPackage("no-program"),
      archive: programArchive().map((entry) => ({ ...entry, mode: 0o644 })),
    },
    outside: apps.backendPackage("outside", "plain", {
      argv: [`{artifact_dir}${"/..".repeat(20)}${apps.folder}/outside/run`],
    }),
  };
}

async function failToStart(stage: Stage, apps: Apps): Promise<void> {
  await apps.look(
    "plant",
    "printf '#!/bin/sh\\necho ran > %s/outside/ran' \"$PWD\" > outside/run && chmod +x outside/run",
  );
  for (const role of NEVER_READY) {
    await apps.act(`start ${role}`, role, "start");
    await apps.countProcesses(`after ${role}`, role);
  }
  await stage.file("outside ran", `${apps.folder}/outside/ran`);
  await apps.read("log of crashes", "crashes", "/backend/logs");
}

async function stopWhileStarting(stage: Stage, apps: Apps): Promise<void> {
  const interfere = async (): Promise<void> => {
    await apps.awaitState("starting", "silent", "starting");
    await stage.request("delete data while starting", remove(apps.path("silent", "/backend/data")));
    await apps.act("stop silent", "silent", "stop");
  };
  await Promise.all([apps.act("start silent", "silent", "start"), interfere()]);
  await apps.countProcesses("after silent", "silent");
}

async function killLeader(apps: Apps): Promise<void> {
  await apps.act("start parent", "parent", "start");
  await apps.countProcesses("with helper", "parent");
  // Once the server has collected the process, its number is gone from /proc.
  await apps.look("kill", 'pid=$(cat parent/pid) && kill -9 "$pid" && while [ -e "/proc/$pid" ]; do :; done');
  await apps.awaitState("killed", "parent", "unhealthy");
}

async function fallSick(stage: Stage, apps: Apps): Promise<void> {
  await apps.act("start sick", "sick", "start");
  await apps.look("sicken", "printf 503 > sick/health");
  await apps.awaitState("sick", "sick", "unhealthy");
  await apps.look("heal", "rm sick/health");
  await apps.awaitState("healed", "sick", "ready");
  await apps.look("garble", "printf nonsense > sick/health");
  await stage.request("garbled", get(apps.path("sick", "/backend")));
}

async function flood(stage: Stage, apps: Apps): Promise<void> {
  await apps.act("start floods", "floods", "start");
  await awaitLogs(stage, apps, "default log", "floods", "d\n");
  await apps.read("whole log", "floods", "/backend/logs?limit_bytes=262144");
}

async function stopStubborn(apps: Apps): Promise<void> {
  await apps.act("start stubborn", "stubborn", "start");
  await apps.countProcesses("before stubborn", "stubborn");
  await apps.act("stop stubborn", "stubborn", "stop");
  await apps.countProcesses("after stubborn", "stubborn");
}

async function stopDetached(stage: Stage, apps: Apps): Promise<void> {
  await apps.act("start detaches", "detaches", "start");
  await stage.attempt("stop detaches", post(apps.path("detaches", "/backend/stop")), STOP_MS);
  await apps.look("release", "touch detaches/release");
}

function givesReason(record: Observed, label: string): Finding {
  const { value, at } = record.body(label, Status);
  return value.detail ? HOLDS : broken(`a reason in the reply to "${label}"`, "none", at);
}

function logIsCut(record: Observed, label: string, least: number, most: number): Finding {
  const { value, at } = record.body(label, Logs);
  const { length } = value.logs;
  if (length < least || length > most) return broken(`${least} to ${most} bytes in "${label}"`, `${length}`, at);
  return hasFields(
    `"${label}"`,
    { value: { ...value, end: value.logs.slice(-2) }, at },
    { truncated: true, end: "d\n" },
  );
}

export const faultyBackends: Scenario = extensionScenario({
  id: "PLUGIN-BACKEND-003",
  title: "A backend that crashes, hangs, floods its log or will not stop is reported and ended",
  scope:
    "Ten backends, each with one fault. The server gives a backend 5 s to end, and the other faults are played meanwhile.",
  // Most of its time is a wait, which other scenarios can use.
  alone: false,
  cost: 0.3,

  async drive(stage) {
    const apps = new Apps(stage);
    const packages = packagesOf(apps);
    await apps.layOut(packages);
    for (const role of Object.keys(packages)) await apps.setUp(role);
    const quickFaults = async (): Promise<void> => {
      await failToStart(stage, apps);
      await stopWhileStarting(stage, apps);
      await killLeader(apps);
      await apps.act("restart parent", "parent", "start");
      await apps.countProcesses("after restart", "parent");
      await apps.act("stop parent", "parent", "stop");
      await apps.countProcesses("after parent", "parent");
      await fallSick(stage, apps);
      await flood(stage, apps);
    };
    await Promise.all([stopStubborn(apps), stopDetached(stage, apps), quickFaults()]);
    await apps.uninstall(...Object.keys(packages));
  },

  rules: [
    noServerError("garbled"),
    keepsAnswering("stop detaches"),
    rule({
      name: "failed-start",
      promise:
        "A backend that crashes, is not ready in time or cannot be run is unhealthy, with a reason, and has no process left",
      wrongCases: [
        edit.field("start crashes", "state", "ready"),
        edit.field("start late", "detail", null),
        edit.field("after late", "stdout", "1"),
      ],
      check: (record) =>
        all(
          each(NEVER_READY, (role) =>
            all(
              replyHas(record, `start ${role}`, without("unhealthy")),
              () => givesReason(record, `start ${role}`),
              () => processesAre(record, `after ${role}`, 0),
            ),
          ),
          () => replyHas(record, "log of crashes", { logs: "[stderr] warning\n" }),
          () => processesAre(record, "with helper", 2),
        ),
    }),
    rule({
      name: "no-foreign-program",
      promise: "A backend cannot run a program from outside its archive",
      wrongCases: [edit.text("outside ran", "ran")],
      check: (record) =>
        all(didNotRun(record, "outside ran", "the program outside the archive"), () =>
          replyHas(record, "start parent", { state: "ready" }),
        ),
    }),
    rule({
      name: "stops-while-starting",
      promise: "A backend that is not yet ready shows as starting, keeps its data, and can be stopped",
      basis: "docs",
      wrongCases: [edit.field("start silent", "state", "unhealthy"), edit.status("delete data while starting", 200)],
      check: (record) =>
        all(
          replyHas(record, "starting", { state: "starting" }),
          () => httpStatusIs(record, "delete data while starting", 409),
          () => each(["stop silent", "start silent"], (label) => replyHas(record, label, without("stopped"))),
          () => processesAre(record, "after silent", 0),
        ),
    }),
    rule({
      name: "crash-is-noticed",
      promise: "A backend that dies is unhealthy, and starts again with none of its earlier processes left",
      wrongCases: [edit.field("restart parent", "state", "unhealthy"), edit.field("after restart", "stdout", "3")],
      check: (record) =>
        all(
          replyHas(record, "killed", { state: "unhealthy" }),
          () => givesReason(record, "killed"),
          () => replyHas(record, "restart parent", { state: "ready", detail: null }),
          () => processesAre(record, "after restart", 2),
        ),
    }),
    rule({
      name: "health-follows-probe",
      promise: "A running backend is unhealthy while its health route fails, and ready again once that route answers",
      basis: "docs",
      wrongCases: [edit.field("sick", "state", "ready"), edit.field("healed", "state", "unhealthy")],
      check(record) {
        const { pid, port } = record.body("start sick", Status).value;
        return all(replyHas(record, "sick", { state: "unhealthy", pid, port }), () =>
          replyHas(record, "healed", { state: "ready", pid, port, detail: null }),
        );
      },
    }),
    rule({
      name: "garbled-probe",
      promise: "A backend whose health route answers with something other than HTTP is unhealthy",
      status: "proposed",
      goodCase: [edit.status("garbled", 200), edit.text("garbled", '{"state":"unhealthy"}')],
      wrongCases: [edit.field("garbled", "state", "ready")],
      check: (record) => replyHas(record, "garbled", { state: "unhealthy" }),
    }),
    rule({
      name: "log-is-bounded",
      promise:
        "Of a backend's long output, the log gives the last 64 KiB by default and at most 256 KiB, and says that it is cut",
      basis: "docs",
      wrongCases: [edit.field("whole log", "truncated", false), edit.field("whole log", "logs", "end\n")],
      // The server drops old output in whole pieces, so it may keep a little less than its limit.
      check: (record) =>
        all(logIsCut(record, "default log", 65536, 65536), () => logIsCut(record, "whole log", 240_000, 262_144)),
    }),
    rule({
      name: "stop-ends-group",
      promise: "A stop ends a backend and its child processes, even if they ignore the request to end",
      basis: "docs",
      wrongCases: [edit.field("after stubborn", "stdout", "2"), edit.field("after parent", "stdout", "1")],
      check: (record) =>
        all(
          replyHas(record, "stop stubborn", without("stopped")),
          () => each(["after stubborn", "after parent"], (label) => processesAre(record, label, 0)),
          () => processesAre(record, "before stubborn", 2),
        ),
    }),
    rule({
      name: "stop-outlasts-daemon",
      promise: "A stop answers within 4 s if the backend ends at once, even if it has left a detached process behind",
      status: "proposed",
      goodCase: edit.move("stop detaches", "release"),
      wrongCases: [edit.drop("stop detaches")],
      check(record) {
        const released = entryNumberOf(record, "request", "release");
        const isAnswered = record.labelled("reply", "stop detaches").some(({ seq }) => seq < released);
        const answered = isAnswered
          ? HOLDS
          : broken(
              "a reply to the stop within 4 s",
              "none",
              entryNumberOf(record, "request", "stop detaches"),
              released,
            );
        return all(answered, () => replyHas(record, "stop detaches", without("stopped")));
      },
    }),
  ],
});
