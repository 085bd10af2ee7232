import { broken, edit, equal, HOLDS, rule, type Scenario, shape } from "../../kit/index.ts";
import { reading, SERVER } from "../file/scope.ts";
import { runLines } from "../file/shell.ts";
import { askSideBySide, replying, type Table, tableRule } from "../file/table.ts";
import { routeScenario } from "../real-scenario.ts";
import { changes, diff, listOf } from "./cases.ts";
import { GIT_PRELUDE, PROJECT, repository, SECOND } from "./project.ts";

const Commits = shape("page of commits", { commits: [{ subject: "string" }] });
const Diff = shape("diff", { modified: "any" });

const SET_UP = [
  PROJECT,
  repository("space", "printf a > 'my notes.txt'; commit Base", "printf b > 'my notes.txt'"),
  repository("accent", "printf a > café.txt"),
  repository("link", "printf a > file; commit Base", "ln -sf target file"),
  repository("untitled", "commit ''", "commit Titled"),
  repository("latin", "printf 'caf\\351 one' > menu.txt; commit Base", "printf 'caf\\351 two' > menu.txt"),
];

const TABLES: readonly Table[] = [
  {
    name: "name-with-space",
    promise: "The list of changes has an edited file whose name has a space",
    symptom: "The list of git changes failed or lacked an edited file when that file's name had a space",
    severity: "high",
    status: "proposed",
    goodCase: [edit.status("space", 200), replying("space", listOf({ "my notes.txt": "UPDATED" }))],
    cases: { space: changes("space", { "my notes.txt": "UPDATED" }) },
  },
  {
    name: "name-with-accent",
    promise: "The list of changes gives the true name of a file whose name is not ASCII",
    symptom: "The list of git changes did not give the true name of a file whose name is not ASCII",
    severity: "medium",
    status: "proposed",
    goodCase: edit.field("accent", "0.path", "café.txt"),
    cases: { accent: changes("accent", { "café.txt": "ADDED" }) },
  },
  {
    name: "file-becomes-link",
    promise: "The list of changes has a file that was replaced by a symbolic link",
    symptom: "The list of git changes failed or lacked a file when that file was replaced by a symbolic link",
    severity: "medium",
    status: "proposed",
    goodCase: [edit.status("link", 200), replying("link", listOf({ file: "UPDATED" }))],
    cases: { link: changes("link", { file: "UPDATED" }) },
  },
  {
    name: "commit-diff-keeps-indent",
    promise: "The diff of a file in a commit keeps the spaces with which the file begins",
    symptom: "The diff of a file in a commit lost the spaces with which the file begins",
    severity: "low",
    status: "proposed",
    goodCase: edit.field("indented", "modified", "  one\nthree"),
    cases: { indented: diff("project/edited.txt", "one\ntwo", "  one\nthree", { commit: SECOND }) },
  },
];

export const oddRepositories: Scenario = routeScenario({
  id: "GIT-ODD-001",
  title: "The git routes are exact for awkward names and contents",
  scope: "One small repository for each awkward thing, so that one fault hides no other.",

  async drive(stage) {
    const place = await SERVER.open(stage);
    await runLines(stage, "set-up", place.folder, [...GIT_PRELUDE, ...SET_UP]);
    await askSideBySide(stage, place, TABLES);
    await stage.request("untitled", reading("/git/commits", "untitled")(place));
    await stage.request("latin", reading("/git/diff", "latin/menu.txt")(place));
  },

  rules: [
    ...TABLES.map(tableRule),
    rule({
      name: "commit-without-message",
      promise: "The list of commits has a commit whose message is empty",
      symptom: "The list of commits lacked a commit whose message is empty",
      severity: "medium",
      status: "proposed",
      basis: "docs",
      goodCase: edit.field("untitled", "commits", [{ subject: "Titled" }, { subject: "" }]),
      check(record) {
        const { value, at } = record.body("untitled", Commits);
        return equal("the subjects", { value: value.commits.map(({ subject }) => subject), at }, ["Titled", ""]);
      },
    }),
    rule({
      name: "not-utf-8",
      promise: "The diff of an edited file that is not UTF-8 shows its new text, and not an emptied file",
      symptom: "The diff of an edited file that is not UTF-8 did not show the file's new text",
      severity: "medium",
      status: "proposed",
      goodCase: edit.field("latin", "modified", "caf\uFFFD two"),
      check(record) {
        const { value, at } = record.body("latin", Diff);
        const found = JSON.stringify(value.modified);
        return found.includes(" two") ? HOLDS : broken('a new text that ends in "two"', found, at);
      },
    }),
  ],
});
