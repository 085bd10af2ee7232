import { all, broken, each, edit, type Finding, HOLDS, type Observed, rule, type Scenario } from "../../kit/index.ts";
import { didNotRun, entryNumberOf, httpStatusIs } from "../checks.ts";
import { keepsAnswering, noServerError } from "../common/rules.ts";
import { hasFields, replyHas } from "../server/replies.ts";
import { Apps, extensionScenario, Status } from "./apps.ts";
import { Logs, processesAre, without } from "./backend-checks.ts";
import {
  failToStart,
  fallSick,
  flood,
  killLeader,
  NEVER_READY,
  packagesOf,
  stopDetached,
  stopStubborn,
  stopWhileStarting,
} from "./fault-steps.ts";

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
  cost: 0.6,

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
      symptom:
        "An extension's backend that failed to start was not shown as unhealthy with a reason, or left a process",
      severity: "medium",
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
      symptom: "An extension's backend was allowed to run a program from outside its archive",
      severity: "critical",
      wrongCases: [edit.text("outside ran", "ran")],
      check: (record) =>
        all(didNotRun(record, "outside ran", "the program outside the archive"), () =>
          replyHas(record, "start parent", { state: "ready" }),
        ),
    }),
    rule({
      name: "stops-while-starting",
      promise: "A backend that is not yet ready shows as starting, keeps its data, and can be stopped",
      symptom: "An extension's backend that was still starting had the wrong state, lost data or could not be stopped",
      severity: "medium",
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
      symptom: "An extension's backend that died was not shown as unhealthy, or did not start again cleanly",
      severity: "medium",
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
      symptom: "The state of an extension's backend did not follow its health route",
      severity: "medium",
      basis: "docs",
      wrongCases: [edit.field("sick", "state", "ready"), edit.field("healed", "state", "unhealthy")],
      check(record) {
        const { pid, port } = record.body("start sick", Status).value;
        return all(
          replyHas(record, "sick", { state: "unhealthy", pid, port }),
          () => givesReason(record, "sick"),
          () => replyHas(record, "healed", { state: "ready", pid, port, detail: null }),
        );
      },
    }),
    rule({
      name: "garbled-probe",
      promise: "A backend whose health route answers with something other than HTTP is unhealthy",
      symptom: "An extension's backend whose health route did not answer in HTTP was not reported as unhealthy",
      severity: "low",
      status: "proposed",
      goodCase: [edit.status("garbled", 200), edit.text("garbled", '{"state":"unhealthy"}')],
      wrongCases: [edit.field("garbled", "state", "ready")],
      check: (record) => replyHas(record, "garbled", { state: "unhealthy" }),
    }),
    rule({
      name: "log-is-bounded",
      promise:
        "Of a backend's long output, the log gives the last 64 KiB by default and at most 256 KiB, and says that it is cut",
      symptom: "The long log of an extension's backend was cut to the wrong size, or did not say that it was cut",
      severity: "low",
      basis: "docs",
      wrongCases: [edit.field("whole log", "truncated", false), edit.field("whole log", "logs", "end\n")],
      // The server drops old output in whole pieces, so it may keep a little less than its limit.
      check: (record) =>
        all(logIsCut(record, "default log", 65536, 65536), () => logIsCut(record, "whole log", 240_000, 262_144)),
    }),
    rule({
      name: "stop-ends-group",
      promise: "A stop ends a backend and its child processes, even if they ignore the request to end",
      symptom: "A stop left an extension's backend or one of its child processes running",
      severity: "high",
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
      promise:
        "The stop of an extension's backend is answered within 4 s if the backend ends at once, even if it has left a detached process behind",
      symptom: "The stop of an extension's backend that had left a detached process was not answered within 4 s",
      severity: "medium",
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
