import { all, each, edit, equal, proof, rule, type Scenario } from "../../kit/index.ts";
import { didNotRun, httpStatusIs, wasServed, wasWritten } from "../checks.ts";
import { Chat, get, post } from "../client.ts";
import { FOLDER_BESIDE, waysOut } from "../file/confined.ts";
import { placeOf } from "../file/scope.ts";
import { runLines } from "../file/shell.ts";
import { askAll, FOLDER, same, type Table, tableRule } from "../file/table.ts";
import { realScenario } from "../real-scenario.ts";
import {
  BashEvent,
  BashPage,
  Cleared,
  clearing,
  execute,
  executing,
  searching,
  start,
  stopping,
  UNKNOWN_ID,
} from "./commands.ts";
import { endRule, lookFor, PATIENT_SECONDS, sleeper } from "./processes.ts";

const DEFAULT_FOLDER: Table = {
  name: "workspace-by-default",
  promise: "A conversation's command that names no folder runs in that conversation's workspace",
  symptom: "A conversation's bash command that named no folder did not run in the conversation's workspace",
  severity: "medium",
  wrongCases: [edit.field("no cwd", "stdout", "/\n")],
  cases: { "no cwd": { ask: executing("pwd", { cwd: null }), fields: { exit_code: 0, stdout: `${FOLDER}\n` } } },
};

const UNKNOWN_CONVERSATION: Table = {
  name: "needs-conversation",
  promise: "The bash routes of an unknown conversation answer 404, and those of a malformed id answer 422",
  symptom: "A bash route gave the wrong status for an unknown or malformed conversation id",
  severity: "low",
  wrongCases: [{ release: "1.53.0" }, edit.status("malformed id", 500)],
  cases: {
    "unknown id": { ask: (place) => searching({ ...place, api: `/api/conversations/${UNKNOWN_ID}` }), status: 404 },
    "malformed id": { ask: (place) => searching({ ...place, api: "/api/conversations/malformed" }), status: 422 },
    "known id": { ask: (place) => searching(place, { command_id__eq: UNKNOWN_ID }), json: { items: [] } },
  },
};

const ROUTES = ["start", "execute"];

export const ownCommands: Scenario = realScenario({
  id: "BASH-SCOPE-001",
  title: "A conversation's commands begin in its workspace, stay in its history, and end with it",
  scope:
    "Two conversations. A command can still leave its folder by itself, which the server does not claim to prevent.",
  runs: 2,

  async drive(stage) {
    const chat = await Chat.start(stage);
    const place = placeOf(chat);
    const other = placeOf(await Chat.start(stage, { name: "other" }));
    await runLines(stage, "set-up", place.folder, FOLDER_BESIDE);
    await askAll(stage, place, [DEFAULT_FOLDER, UNKNOWN_CONVERSATION]);

    for (const route of ROUTES) {
      for (const [way, cwd] of Object.entries(waysOut(place.folder))) {
        const body = { command: "echo ran > ran", cwd };
        await stage.request(`${route} outside: ${way}`, post(`${place.api}/bash/${route}_bash_command`, body));
      }
    }
    await execute(stage, "inside", place, "echo ran > ran");
    await chat.file("ran", "ran inside");
    await stage.file("ran outside", `${place.folder}-beside/ran`);

    const id = await start(stage, "sleeper", place, sleeper("sleeper"));
    await stage.untilFile("sleeping", `${place.folder}/sleeper`);
    await stage.request("other's history", searching(other));
    await stage.request("other's read", get(`${other.api}/bash/bash_events/${id}`));
    await stage.request("server's read", get(`/api/bash/bash_events/${id}`));
    await stage.request("other's stop", stopping(other, id));
    await stage.request("other's clear", clearing(other));
    await stage.request("own read", get(`${place.api}/bash/bash_events/${id}`));

    await chat.delete("delete");
    await lookFor(stage, place.folder, "sleeper", PATIENT_SECONDS);
  },

  rules: [
    tableRule(DEFAULT_FOLDER),
    tableRule(UNKNOWN_CONVERSATION),
    rule({
      name: "cwd-inside-workspace",
      promise: "A conversation's command whose folder is outside the workspace gets 422, and does not run",
      symptom: "A conversation's bash command ran in a folder outside the workspace, or was not refused with 422",
      severity: "critical",
      wrongCases: [edit.status("start outside: link", 200), edit.text("ran outside", "ran\n")],
      check: (record) =>
        all(
          each(ROUTES, (route) =>
            each(Object.keys(waysOut("")), (way) => httpStatusIs(record, `${route} outside: ${way}`, 422)),
          ),
          didNotRun(record, "ran outside", "the command"),
          wasWritten(record, "ran inside"),
        ),
    }),
    rule({
      name: "own-history",
      promise: "A conversation's command cannot be read, stopped or cleared through any other conversation's routes",
      symptom: "One conversation's bash command could be read, stopped or cleared through another conversation",
      severity: "critical",
      wrongCases: [edit.status("other's stop", 200), edit.field("other's clear", "cleared_count", 5)],
      check: (record) =>
        all(
          equal("the other history", record.body("other's history", BashPage), { items: [], next_page_id: null }),
          each(["other's read", "server's read", "other's stop"], (label) => httpStatusIs(record, label, 404)),
          same("the other's clearing", record.body("other's clear", Cleared), { cleared_count: 0 }),
          same("the command", record.body("own read", BashEvent), record.body("sleeper", BashEvent).value),
          proof("the command in its own history", wasServed(record, "own read", "sleep")),
        ),
    }),
    endRule(
      "ends-with-conversation",
      "Deleting a conversation ends the commands that it still runs",
      "A bash command kept running after its conversation was deleted",
      "critical",
      "sleeper",
    ),
  ],
});
