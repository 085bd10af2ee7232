import { edit, type Scenario } from "../../kit/index.ts";
import { reading, SERVER } from "../file/scope.ts";
import { runLines } from "../file/shell.ts";
import { askSideBySide, type Table, tableRule } from "../file/table.ts";
import { routeScenario } from "../real-scenario.ts";
import { changes, diff, refused } from "./cases.ts";
import { clone, GIT_PRELUDE, repository } from "./project.ts";

const BASE = "printf base > base.txt; commit Base";

const SET_UP = [
  repository("origin", BASE),
  clone("origin", "ahead", "printf local > base.txt; commit Local"),
  clone(
    "origin",
    "pushed",
    "git checkout -q -b work",
    "printf work > work.txt; commit Work",
    "git push -q origin work",
  ),
  clone("origin", "dirty", "git checkout -q work", "printf more > base.txt"),
  // The default branch moves on after the fork.
  "(cd origin; printf later > later.txt; commit Later; cd ../pushed; git fetch -q)",
  repository("forked", BASE, "git checkout -q -b work", "printf work > work.txt; commit Work"),
  repository("fresh", "printf new > new.txt"),
  repository(
    "outer",
    "mkdir sub; printf a > sub/a.txt; commit Base",
    "printf b > sub/a.txt; printf c > sub/c.txt",
    "printf d > inner-notes.txt",
  ),
  repository("outer/inner", BASE, "printf changed > base.txt"),
  repository("holder/one", "printf 1 > one.txt"),
  repository("holder/two", BASE, "rm base.txt"),
];

const TABLES: readonly Table[] = [
  {
    name: "committed-work-shows",
    promise: "With no ref, the changes include a branch's own commits, pushed or not, and none of the default branch's",
    symptom: "The list of git changes lacked a branch's own commits, or had those of the default branch",
    severity: "medium",
    wrongCases: [edit.text("pushed", "[]"), edit.field("ahead diff", "original", "local")],
    cases: {
      ahead: changes("ahead", { "base.txt": "UPDATED" }),
      "ahead diff": diff("ahead/base.txt", "base", "local"),
      pushed: changes("pushed", { "work.txt": "ADDED" }),
      "no origin": changes("forked", { "work.txt": "ADDED" }),
    },
  },
  {
    name: "only-new-work",
    promise: "The changes against HEAD, and those of a pushed branch with new edits, have only what is not committed",
    symptom: "The list of git changes did not have exactly the work that was not yet committed",
    severity: "medium",
    wrongCases: [edit.field("dirty", "0.path", "work.txt")],
    cases: {
      "against HEAD": changes("ahead", {}, { ref: "HEAD" }),
      dirty: changes("dirty", { "base.txt": "UPDATED" }),
    },
  },
  {
    name: "no-commit-yet",
    promise: "A repository with no commit lists each file as added, and has an empty list of commits",
    symptom: "A repository with no commit did not list its files as added, or had no empty list of commits",
    severity: "medium",
    wrongCases: [edit.status("fresh against HEAD", 400)],
    cases: {
      fresh: changes("fresh", { "new.txt": "ADDED" }),
      "fresh against HEAD": changes("fresh", { "new.txt": "ADDED" }, { ref: "HEAD" }),
      "fresh commits": { ask: reading("/git/commits", "fresh"), json: { commits: [], has_more: false } },
    },
  },
  {
    name: "nested-repository",
    promise: "The changes of a repository include those of a repository inside it, and of a file with a similar name",
    symptom: "The list of git changes lacked those of a nested repository, or of a file with a similar name",
    severity: "medium",
    wrongCases: [edit.remove("nested", "0")],
    cases: {
      nested: changes("outer", {
        "inner-notes.txt": "ADDED",
        "inner/base.txt": "UPDATED",
        "sub/a.txt": "UPDATED",
        "sub/c.txt": "ADDED",
      }),
    },
  },
  {
    name: "folder-of-repositories",
    promise: "The changes of a plain folder are those of the repositories directly inside it",
    symptom: "The git changes of a plain folder were not those of the repositories directly inside it",
    severity: "medium",
    wrongCases: [edit.text("holder", "[]")],
    cases: { holder: changes("holder", { "one/one.txt": "ADDED", "two/base.txt": "DELETED" }) },
  },
  {
    name: "subfolder",
    promise: "The changes of a folder in a repository are only that folder's, with paths that begin there",
    symptom: "The git changes of a subfolder had other folders' files, or the wrong paths",
    severity: "medium",
    wrongCases: [edit.field("subfolder", "0.path", "sub/a.txt")],
    cases: { subfolder: changes("outer/sub", { "a.txt": "UPDATED", "c.txt": "ADDED" }) },
  },
  {
    name: "deleted-file-diff",
    promise: "The diff of a file that was deleted from disk has its text at the base, and an empty new text",
    symptom: "The diff of a deleted file did not give its old text and an empty new text",
    severity: "medium",
    status: "proposed",
    wrongCases: [{ release: "1.57.0" }, edit.status("deleted", 400)],
    cases: { deleted: diff("holder/two/base.txt", "base", "") },
  },
  {
    name: "unknown-ref-in-folder",
    promise: "A request for changes against an unknown ref gets 400, also for a plain folder that holds repositories",
    symptom: "A request for git changes against an unknown ref did not get 400 for a folder of repositories",
    severity: "low",
    status: "proposed",
    goodCase: edit.status("holder with unknown ref", 400),
    cases: {
      "holder with unknown ref": refused(400, "/git/changes", "holder", { ref: "no-such-ref" }),
      "known ref": changes("holder/two", { "base.txt": "DELETED" }, { ref: "main" }),
    },
  },
];

export const gitBases: Scenario = routeScenario({
  id: "GIT-BASE-001",
  title: "The changes are measured from the right commit, and in the right repositories",
  scope: "Clones of an origin in the same folder, and repositories with no origin, with no commit, or inside another.",

  async drive(stage) {
    const place = await SERVER.open(stage);
    await runLines(stage, "set-up", place.folder, [...GIT_PRELUDE, ...SET_UP]);
    await askSideBySide(stage, place, TABLES);
  },

  rules: TABLES.map(tableRule),
});
