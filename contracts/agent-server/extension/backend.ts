import { all, each, edit, equal, rule, type Scenario } from "../../kit/index.ts";
import { httpStatusIs } from "../checks.ts";
import { remove } from "../client.ts";
import { eachGot, hasFields, replyHas } from "../server/replies.ts";
import { Apps, extensionScenario, INSTALLED, Installed, nameOf, programArchive } from "./apps.ts";
import { awaitLogs, Logs, logIsOneStart, processesAre, reportOf, revisionAt, without } from "./backend-checks.ts";

const ROUTE = `${INSTALLED}/{extension_name}/backend`;
/** The server has the first two, and not the third. */
const INHERITED = { inherit_environment: ["PATH", "LANG", "LC_CTYPE"] };

export const backendLife: Scenario = extensionScenario({
  id: "PLUGIN-BACKEND-001",
  title: "An extension's backend runs only as it was approved, and stops when it is told to",
  scope: "One backend through five starts: stopped, disabled, uninstalled and replaced. The server is not restarted.",
  cost: 0.2,

  async drive(stage) {
    const apps = new Apps(stage);
    const main = apps.backendPackage("main", "plain", INHERITED);
    await apps.layOut({ main, newer: { ...main, archive: programArchive("second") } });
    const start = async (label: string): Promise<void> => {
      await apps.act(label, "main", "start");
      await stage.file(`report of ${label}`, `${apps.folder}/main/report`);
    };
    const deleteData = (label: string): Promise<unknown> =>
      stage.request(label, remove(apps.path("main", "/backend/data")));

    await apps.install("main");
    await apps.enable("enable", "main");
    const first = await apps.status("installed", "main");
    await apps.read("empty log", "main", "/backend/logs");
    await apps.act("start unprepared", "main", "start");
    await apps.act("prepare other revision", "main", "prepare", "other");
    await apps.act("prepare", "main", "prepare");
    await apps.act("prepare again", "main", "prepare");
    await apps.act("start other revision", "main", "start", "other");
    await apps.countProcesses("before the start", "main");

    await start("start");
    await apps.act("start again", "main", "start");
    await apps.act("start other revision meanwhile", "main", "start", "other");
    await deleteData("delete data meanwhile");
    await stage.request("replace meanwhile", apps.installation("newer", { force: true }));
    await apps.awaitState("running", "main", "ready");
    await apps.countProcesses("while running", "main");
    await awaitLogs(stage, apps, "log", "main", "hello", "warning");
    for (const limit of [4, 0, 262145])
      await apps.read(`log of ${limit}`, "main", `/backend/logs?limit_bytes=${limit}`);
    await apps.act("stop", "main", "stop");
    await apps.countProcesses("after stop", "main");
    await stage.file("goodbye", `${apps.folder}/main/goodbye`);
    await apps.act("stop again", "main", "stop");

    await start("start after stop");
    await awaitLogs(stage, apps, "second log", "main", "hello", "warning");
    await apps.enable("disable", "main", false);
    await apps.countProcesses("after disable", "main");
    await apps.read("disabled", "main", "/backend");
    await deleteData("delete data");
    await apps.enable("enable again", "main");

    await start("start without data");
    await apps.uninstall("main");
    await apps.countProcesses("after uninstall", "main");
    await apps.install("main", "install anew");
    await apps.enable("enable anew", "main");
    await apps.act("start unapproved", "main", "start");
    await apps.act("prepare anew", "main", "prepare");
    await start("start after install");
    await apps.act("stop for the update", "main", "stop");

    await apps.install("newer", "replace", { force: true });
    await apps.status("replaced", "main");
    await apps.act("start old revision", "main", "start", first);
    await apps.act("prepare newer", "main", "prepare");
    await start("start newer");
    await stage.request("clean up", remove(apps.path("main")));
    await deleteData("clean up data");
  },

  rules: [
    rule({
      name: "prepares",
      promise:
        "A backend is stopped and unapproved after its install, and preparing it approves its revision and starts nothing",
      symptom: "An extension's backend had the wrong state or approval after its install or its preparation",
      severity: "medium",
      basis: "docs",
      wrongCases: [edit.field("prepare", "prepared_revision", null), edit.field("before the start", "stdout", "1")],
      check(record) {
        const revision = revisionAt(record, "installed");
        const stopped = { name: nameOf(record, "main"), ...without("stopped"), revision, detail: null };
        return all(
          replyHas(record, "installed", { ...stopped, prepared_revision: null }),
          () =>
            each(["prepare", "prepare again"], (label) =>
              replyHas(record, label, { ...stopped, prepared_revision: revision }),
            ),
          () => processesAre(record, "before the start", 0),
          () => processesAre(record, "while running", 1),
        );
      },
    }),
    rule({
      name: "needs-approval",
      promise:
        "A backend starts only in its installed revision, and only if that revision was prepared since the last install",
      symptom: "An extension's backend was allowed to start in a revision that was not installed and approved",
      severity: "critical",
      basis: "docs",
      wrongCases: [
        edit.status("start unprepared", 200),
        edit.status("start unapproved", 200),
        edit.status("start old revision", 200),
      ],
      check: (record) =>
        all(
          eachGot(record, 409, ["start unprepared", "prepare other revision", "start other revision"]),
          () => eachGot(record, 409, ["start other revision meanwhile", "start unapproved", "start old revision"]),
          () => replyHas(record, "replaced", { prepared_revision: null }),
          () => replyHas(record, "start", { state: "ready" }),
        ),
    }),
    rule({
      name: "starts-once",
      promise:
        "A started backend is ready, with its true process id and port, and a second start leaves that one process running",
      symptom: "A started extension backend was not ready, had a wrong process id or port, or was started twice",
      severity: "medium",
      basis: "docs",
      wrongCases: [
        edit.field("start", "port", 1),
        edit.field("start again", "pid", 1),
        edit.field("while running", "stdout", "2"),
      ],
      check(record) {
        const { pid, port } = reportOf(record, "report of start").value;
        const revision = revisionAt(record, "installed");
        const ready = { state: "ready", pid, port, revision, prepared_revision: revision, detail: null };
        return all(
          replyHas(record, "start", ready),
          () => replyHas(record, "start again", { pid, port }),
          () => replyHas(record, "running", ready),
          () => processesAre(record, "while running", 1),
        );
      },
    }),
    rule({
      name: "runs-installed-program",
      promise: "A backend runs a read-only copy of the installed revision's program, in its extension's folder",
      symptom: "An extension's backend did not run a read-only copy of the installed program in its own folder",
      severity: "medium",
      wrongCases: [
        edit.replace("report of start newer", "second", "first"),
        edit.field("report of start", "programWritable", true),
      ],
      check(record) {
        const folder = record.body("install main", Installed).value.install_path;
        const expected = { edition: "first", folder, programWritable: false };
        return all(hasFields("the backend's report", reportOf(record, "report of start"), expected), () =>
          hasFields("the replaced backend's report", reportOf(record, "report of start newer"), { edition: "second" }),
        );
      },
    }),
    rule({
      name: "gets-no-key",
      promise:
        "A backend gets a home in its data folder and the variables that its manifest names, and no other variable of the server",
      symptom: "An extension's backend got a server variable that its manifest does not name, or lacked one of its own",
      severity: "critical",
      wrongCases: [
        edit.replace("report of start", '"PATH"', '"OH_SECRET_KEY", "PATH"'),
        edit.field("report of start", "homeInData", false),
      ],
      check: (record) =>
        hasFields("the backend's report", reportOf(record, "report of start"), {
          variables: ["HOME", "LANG", "PATH"],
          homeInData: true,
        }),
    }),
    rule({
      name: "logs",
      promise: "A backend's log has what its latest start printed on each stream, and a limit gives the log's end",
      symptom: "The log of an extension's backend did not have what its latest start printed",
      severity: "low",
      basis: "docs",
      wrongCases: [
        edit.replace("log", "[stderr]", "[stdout]"),
        edit.field("log of 4", "truncated", false),
        edit.status("log of 0", 200),
      ],
      check(record) {
        const name = nameOf(record, "main");
        return all(
          replyHas(record, "empty log", { name, logs: "", truncated: false }),
          () => each(["log", "second log"], (label) => logIsOneStart(record, label)),
          () =>
            replyHas(record, "log of 4", {
              name,
              logs: record.body("log", Logs).value.logs.slice(-4),
              truncated: true,
            }),
          () => eachGot(record, 422, ["log of 0", "log of 262145"]),
        );
      },
    }),
    rule({
      name: "stops",
      promise:
        "A stop, a disable and an uninstall each end the backend's process, which is first asked to end by itself",
      symptom: "A stop, a disable or an uninstall left an extension's backend running, or killed it without warning",
      severity: "high",
      basis: "docs",
      wrongCases: [
        edit.field("stop", "state", "ready"),
        edit.field("after disable", "stdout", "1"),
        edit.text("goodbye", null),
      ],
      check: (record) =>
        all(
          each(["stop", "stop again", "disabled"], (label) =>
            replyHas(record, label, { ...without("stopped"), detail: null }),
          ),
          () => equal("as the backend's last word", record.found("goodbye"), "goodbye"),
          () => each(["after stop", "after disable", "after uninstall"], (label) => processesAre(record, label, 0)),
          () =>
            each(["start after stop", "start without data"], (label) => replyHas(record, label, { state: "ready" })),
          () => processesAre(record, "while running", 1),
        ),
    }),
    rule({
      name: "keeps-data",
      promise:
        "A backend's data outlasts a stop, an uninstall and an update, and is lost only when a client deletes it",
      symptom: "The data of an extension's backend was lost, or was kept after a client had deleted it",
      severity: "high",
      basis: "docs",
      judges: [`DELETE ${ROUTE}/data`],
      wrongCases: [
        edit.field("report of start without data", "starts", 3),
        edit.field("report of start after install", "starts", 1),
      ],
      check(record) {
        const counts = { "after stop": 2, "without data": 1, "after install": 2, newer: 3 };
        return all(replyHas(record, "delete data", without("stopped")), () =>
          each(Object.entries(counts), ([when, starts]) =>
            hasFields(`the report of the start ${when}`, reportOf(record, `report of start ${when}`), { starts }),
          ),
        );
      },
    }),
    rule({
      name: "guards-running",
      promise: "While a backend runs, its data cannot be deleted and its extension cannot be replaced",
      symptom: "The server did not refuse to delete the data of a running backend, or to replace its extension",
      severity: "high",
      basis: "docs",
      wrongCases: [edit.status("delete data meanwhile", 200), edit.status("replace meanwhile", 200)],
      check: (record) =>
        all(
          eachGot(record, 409, ["delete data meanwhile", "replace meanwhile"]),
          () => replyHas(record, "running", { revision: revisionAt(record, "installed") }),
          () => httpStatusIs(record, "delete data", 200),
        ),
    }),
  ],
});
