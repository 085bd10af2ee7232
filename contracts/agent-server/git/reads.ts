import { edit, type Scenario } from "../../kit/index.ts";
import { reading, type Scope } from "../file/scope.ts";
import { runLines } from "../file/shell.ts";
import { askSideBySide, type Table, tableRule } from "../file/table.ts";
import { changes, commitChanges, diff, refused } from "./cases.ts";
import { FIRST, GIT_PRELUDE, PROJECT, SECOND, THIRD } from "./project.ts";

function commit(sha: string, subject: string): object {
  return { sha, short_sha: sha.slice(0, 7), subject, author: "Åsa Tester", timestamp: "2020-01-02T03:04:05+02:00" };
}

const COMMITS = [commit(THIRD, "Third"), commit(SECOND, "Second: naïve 東京"), commit(FIRST, "First")];
const EDITED = "  one\n\tföur ";
const UNKNOWN_COMMIT = "0123456789abcdef";

const TABLES: readonly Table[] = [
  {
    name: "changes",
    promise: "The list of changes has each edited, deleted, staged and untracked file, by path, and no ignored file",
    symptom: "The list of git changes lacked or misreported a changed file, or had an ignored one",
    severity: "high",
    wrongCases: [edit.remove("changes", "-1"), edit.field("since first", "0.status", "UPDATED")],
    cases: {
      changes: changes("project", {
        "edited.txt": "UPDATED",
        "kept.txt": "DELETED",
        "staged.txt": "ADDED",
        "sub/inner.txt": "UPDATED",
        "un tracked.txt": "ADDED",
      }),
      "since first": changes(
        "project",
        {
          "added.txt": "ADDED",
          "edited.txt": "UPDATED",
          "kept.txt": "DELETED",
          "new.txt": "ADDED",
          "old.txt": "DELETED",
          "removed.txt": "DELETED",
          "staged.txt": "ADDED",
          "sub/inner.txt": "UPDATED",
          "un tracked.txt": "ADDED",
        },
        { ref: FIRST },
      ),
    },
  },
  {
    name: "diff",
    promise: "The diff of a file has its text at the base, or at the given ref, and its text on disk",
    symptom: "The diff of a file had the wrong old text or the wrong new text",
    severity: "high",
    wrongCases: [edit.field("diff since first", "original", "  one\nthree"), edit.field("new file", "modified", "")],
    cases: {
      "diff since first": diff("project/edited.txt", "one\ntwo", EDITED, { ref: FIRST }),
      "new file": diff("project/un tracked.txt", "", "loose"),
      "inner file": diff("project/sub/inner.txt", "inner", "changed"),
    },
  },
  {
    name: "diff-keeps-indent",
    promise: "The diff of a file keeps the spaces with which its text at the base begins",
    symptom: "The diff of a file lost the spaces with which its old text begins",
    severity: "low",
    wrongCases: [edit.field("indented", "original", "one\nthree")],
    cases: { indented: diff("project/edited.txt", "  one\nthree", EDITED) },
  },
  {
    name: "commits",
    promise:
      "The list of commits has the newest ones first, with id, subject, author and time, and says if there are more",
    symptom: "The list of commits had the wrong commits, order or details, or was wrong about further ones",
    severity: "medium",
    wrongCases: [edit.field("two commits", "has_more", false), edit.field("commits", "commits.0.author", "Committer")],
    cases: {
      commits: { ask: reading("/git/commits", "project"), json: { commits: COMMITS, has_more: false } },
      "three commits": {
        ask: reading("/git/commits", "project", { limit: 3 }),
        json: { commits: COMMITS, has_more: false },
      },
      "two commits": {
        ask: reading("/git/commits", "project", { limit: 2 }),
        json: { commits: COMMITS.slice(0, 2), has_more: true },
      },
    },
  },
  {
    name: "commit-changes",
    promise: "The changes of a commit are those against its parent, with a rename as a deletion and an addition",
    symptom: "The changes of a commit were not those against its parent",
    severity: "medium",
    wrongCases: [edit.remove("third commit", "0"), edit.text("first commit", "[]")],
    cases: {
      "first commit": commitChanges("project", FIRST, {
        ".gitignore": "ADDED",
        "edited.txt": "ADDED",
        "kept.txt": "ADDED",
        "old.txt": "ADDED",
        "removed.txt": "ADDED",
        "sub/inner.txt": "ADDED",
      }),
      "second commit": commitChanges("project", SECOND.slice(0, 7), {
        "added.txt": "ADDED",
        "edited.txt": "UPDATED",
        "removed.txt": "DELETED",
      }),
      "third commit": commitChanges("project", THIRD, { "old.txt": "DELETED", "new.txt": "ADDED" }),
    },
  },
  {
    name: "commit-diff",
    promise: "The diff of a file in a commit has its text before and after that commit, whatever is on disk",
    symptom: "The diff of a file in a commit did not have its text before and after that commit",
    severity: "medium",
    wrongCases: [edit.field("in first commit", "modified", EDITED), edit.field("removed by commit", "original", "")],
    cases: {
      "in first commit": diff("project/edited.txt", "", "one\ntwo", { commit: FIRST }),
      "removed by commit": diff("project/removed.txt", "gone", "", { commit: SECOND }),
    },
  },
  {
    name: "no-repository",
    promise: "A folder that is no git repository has no changes, no commits and no diffs, and gives no error",
    symptom: "A folder that is no git repository gave an error, or had changes, commits or diffs",
    severity: "medium",
    wrongCases: [edit.status("plain changes", 500), edit.field("plain diff", "modified", "text")],
    cases: {
      "plain changes": changes("plain", {}),
      "missing folder": changes("missing", {}),
      "plain commits": { ask: reading("/git/commits", "plain"), json: { commits: [], has_more: false } },
      "plain commit": commitChanges("plain", FIRST, {}),
      "plain diff": diff("plain/file", null, null),
      "plain commit diff": diff("plain/file", null, null, { commit: FIRST }),
    },
  },
  {
    name: "refusals",
    promise: "A git request with an unknown ref, commit or file gets 400, and one with a malformed commit or limit 422",
    symptom: "A git request with an unknown or malformed ref, commit, file or limit got the wrong status",
    severity: "low",
    wrongCases: [edit.status("unknown ref", 200), edit.status("option as commit", 400)],
    cases: {
      "unknown ref": refused(400, "/git/changes", "project", { ref: "no-such-ref" }),
      "diff of unknown ref": refused(400, "/git/diff", "project/edited.txt", { ref: "no-such-ref" }),
      "unknown commit": refused(400, `/git/commits/${UNKNOWN_COMMIT}/changes`, "project"),
      "diff of unknown commit": refused(400, "/git/diff", "project/edited.txt", { commit: UNKNOWN_COMMIT }),
      "ref and commit": refused(400, "/git/diff", "project/edited.txt", { ref: "HEAD", commit: FIRST }),
      "unknown file": refused(400, "/git/diff", "project/never.txt"),
      "file too large": refused(400, "/git/diff", "plain/large"),
      "option as commit": refused(422, "/git/diff", "project/edited.txt", { commit: "--all" }),
      "name as commit": refused(422, "/git/commits/main/changes", "project"),
      "limit 0": refused(422, "/git/commits", "project", { limit: 0 }),
      "limit 201": refused(422, "/git/commits", "project", { limit: 201 }),
      "good request": diff("project/added.txt", "added", "added", { ref: "HEAD" }),
    },
  },
];

export function gitReads(scope: Scope): Scenario {
  return scope.scenario({
    id: `GIT-READ-${scope.number}`,
    title: `Changes, diffs and commits are exact through ${scope.routes}`,
    scope: "A repository with three commits, work that is not committed, and no origin. Beside it, a plain folder.",

    async drive(stage) {
      const place = await scope.open(stage);
      const plain = ["mkdir plain", "echo text > plain/file", "head -c 1048577 /dev/zero > plain/large"];
      await runLines(stage, "set-up", place.folder, [...GIT_PRELUDE, PROJECT, ...plain]);
      await askSideBySide(stage, place, TABLES);
    },

    rules: TABLES.map(tableRule),
  });
}
