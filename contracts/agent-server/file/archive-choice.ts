import { edit, equal, rule, type Scenario } from "../../kit/index.ts";
import { noServerError } from "../common/rules.ts";
import { clone, GIT_PRELUDE, repository } from "../git/project.ts";
import { routeScenario } from "../real-scenario.ts";
import {
  ARCHIVE,
  AS_TAR,
  type Contents,
  contentsRule,
  fetchAll,
  patchOf,
  patchWith,
  tarOf,
  tarWith,
} from "./archive-contents.ts";
import { type Query, reading, SERVER } from "./scope.ts";
import { runLines } from "./shell.ts";
import { askAll, type Table, tableRule } from "./table.ts";

const FULL = { use_default_excludes: false };
const FILES_ONLY = /(?<!\/|manifest\.json)$/;
const TREE = ["a/b/test", "a/test/x", "build", "dist/out.js", "main.py", "main.pyc", "test"];

const LAYOUT = [
  ...GIT_PRELUDE,
  repository("tree", "mkdir -p a/b a/test dist", `for name in ${TREE.join(" ")}; do echo $name > $name; done`),
  repository("nested", "mkdir sub; echo 1 > sub/inner; echo 2 > outer"),
  repository("origin", "echo 1 > base; commit Base", "echo 2 > later; commit Later"),
  clone("origin", "ahead", "echo 3 > local; commit Local"),
  clone("origin", "pinned", "git checkout -q HEAD~1", "echo 4 > work"),
  repository("one/team/group/repo", "echo 1 > file"),
  "mkdir -p one/vendor/lib/.git one/.cache/.git two/a/.git two/b/.git deep/1/2/3/4/.git; echo 1 > one/beside",
  "echo 1 > two/beside; echo 1 > deep/beside; mkdir own; echo mine > own/archive_manifest.json",
  repository("private", "commit Base", "touch .git/FETCH_HEAD config", "git branch feature/config"),
  "mkdir -p private/.git/modules/sub; touch private/.git/modules/sub/config private/.git/modules/sub/HEAD",
  repository("ignoring", "echo 'keys/' > .gitignore; mkdir keys; echo 1 > keys/live"),
  repository("forced", "echo '*.log' > .gitignore; echo 1 > sample.log; git add -f sample.log; commit Base"),
  repository("prefixless", "git config diff.noprefix true", "mkdir src; echo 1 > src/file"),
  repository("japanese", "commit Base; git branch 東京; echo 1 > file"),
];

/** Both formats of the folder `tree` have all of its files but these. */
function leavingOut(label: string, leftOut: readonly string[], more: Query): Contents["archives"] {
  const names = TREE.filter((name) => !leftOut.includes(name));
  const members = names.map((name) => `tree/${name}`);
  return {
    [`${label} patch`]: patchOf("tree", names, more),
    [`${label} tar`]: { ...tarOf("tree", members, more), among: /^tree\/(?!\.git\/|archive_manifest).*[^/]$/ },
  };
}

const GENERATED = ["dist/out.js", "main.pyc"];

const CONTENTS: readonly Contents[] = [
  {
    name: "excludes",
    promise:
      "A patch and a tar archive leave out the same files: generated ones by default, and those that a pattern names",
    symptom: "A patch or a tar archive had a file that was to be excluded, or lacked one that was not",
    severity: "medium",
    wrongCases: [patchWith("default patch", ...TREE), tarWith("by name tar", "tree/test")],
    archives: {
      ...leavingOut("default", GENERATED, {}),
      ...leavingOut("by name", [...GENERATED, "a/b/test", "a/test/x", "test"], { exclude: "test" }),
    },
  },
  {
    name: "excludes-by-path",
    promise:
      "An exclude pattern with a slash leaves the same files out of a patch and a tar archive, counted from the top folder",
    symptom: "An exclude pattern with a slash left the wrong files out of a patch or a tar archive",
    severity: "medium",
    wrongCases: [edit.replace("by path tar: names", "tree/a/b/test\\n", "")],
    archives: {
      ...leavingOut("by path", ["a/test/x"], { ...FULL, exclude: "*/test" }),
      ...leavingOut("file by path", ["a/b/test"], { ...FULL, exclude: "a/b/test" }),
      ...leavingOut("as folder", [], { ...FULL, exclude: "a/b/test/" }),
    },
  },
  {
    name: "patch-base",
    promise: "With no base, a patch has the work since the origin's branch, or since the commit of a detached HEAD",
    symptom: "A patch with no base did not have the work since the origin's branch or the detached HEAD",
    severity: "medium",
    wrongCases: [patchWith("pinned", "later", "work")],
    archives: { ahead: patchOf("ahead", ["local"]), pinned: patchOf("pinned", ["work"]) },
  },
  {
    name: "patch-of-subfolder",
    promise: "A patch of a folder in a repository has only that folder's changes",
    symptom: "A patch of a subfolder did not have exactly that folder's changes",
    severity: "medium",
    wrongCases: [patchWith("subfolder", "outer", "sub/inner")],
    archives: { subfolder: patchOf("nested/sub", ["sub/inner"]) },
  },
  {
    name: "finds-repository",
    promise:
      "A folder with exactly one repository up to three levels down is archived as that repository, and any other as it is",
    symptom: "An archive took the wrong folder or repository as its root",
    severity: "medium",
    wrongCases: [tarWith("one tar", "one/beside", "one/team/group/repo/file")],
    archives: {
      "one patch": patchOf("one", ["file"]),
      "one tar": { ...tarOf("one", ["repo/file"]), among: FILES_ONLY },
      two: { ...tarOf("two", ["two/beside"]), among: FILES_ONLY },
      deep: { ...tarOf("deep", ["deep/beside"]), among: FILES_ONLY },
    },
  },
  {
    name: "own-manifest",
    promise: "A tar archive of a folder that has its own archive_manifest.json has that name once",
    symptom: "A tar archive of a folder with its own archive_manifest.json did not have that name exactly once",
    severity: "low",
    wrongCases: [tarWith("own", "own/", "own/archive_manifest.json", "own/archive_manifest.json")],
    archives: { own: tarOf("own", ["own/", "own/archive_manifest.json"]) },
  },
  {
    name: "no-git-credentials",
    promise: "A full tar archive has the folder .git, but none of its configuration, reflogs or FETCH_HEAD",
    symptom: "A full tar archive had git files that can hold credentials, or lacked the folder .git",
    severity: "critical",
    wrongCases: [edit.replace("private: names", "private/.git/HEAD", "private/.git/HEAD\\nprivate/.git/config")],
    archives: {
      private: {
        ...tarOf("private", ["private/.git/HEAD", "private/.git/modules/sub/HEAD", "private/config"], FULL),
        among: /HEAD$|(?<!feature)\/config$|\/logs\//,
      },
    },
  },
  {
    name: "keeps-branches",
    promise: "A full tar archive has each branch of the repository, also one whose name ends in config",
    symptom: "A full tar archive lacked a branch of the repository, such as one whose name ends in config",
    severity: "high",
    status: "proposed",
    goodCase: tarWith("branches", "private/.git/refs/heads/feature/config", "private/.git/refs/heads/main"),
    archives: {
      branches: {
        ...tarOf("private", ["private/.git/refs/heads/feature/config", "private/.git/refs/heads/main"], FULL),
        among: /\.git\/refs\/heads\/.*[^/]$/,
      },
    },
  },
  {
    name: "exclude-at-any-depth",
    promise:
      "An exclude pattern that begins with **/ leaves its files out of a tar archive at any depth, as it does for a patch",
    symptom: "A tar archive had files that a pattern beginning with **/ should have left out",
    severity: "medium",
    status: "proposed",
    goodCase: tarWith("any depth tar", "tree/build", "tree/main.py"),
    archives: leavingOut("any depth", [...GENERATED, "a/b/test", "a/test/x", "test"], { exclude: "**/test" }),
  },
  {
    name: "exclude-ignored-path",
    promise: "A patch can be made with an exclude pattern that names a path which git already ignores",
    symptom: "A patch could not be made when an exclude pattern named a path that git already ignores",
    severity: "medium",
    status: "proposed",
    goodCase: [edit.status("provoked: ignored", 200), patchWith("provoked: ignored", ".gitignore")],
    archives: { "provoked: ignored": patchOf("ignoring", [".gitignore"], { exclude: "keys/live" }) },
  },
  {
    name: "patch-has-tracked-files",
    promise: "A patch has each file that was committed since its base, also one whose name fits .gitignore",
    symptom: "A patch lacked a committed file, such as one whose name fits .gitignore",
    severity: "high",
    status: "proposed",
    goodCase: patchWith("forced", ".gitignore", "sample.log"),
    archives: { forced: patchOf("forced", [".gitignore", "sample.log"]) },
  },
  {
    name: "patch-ignores-display-settings",
    promise: "A patch has the paths that git apply expects, also in a repository that sets diff.noprefix",
    symptom: "In a repository that sets diff.noprefix, a patch lacked the paths that git apply expects",
    severity: "medium",
    status: "proposed",
    goodCase: patchWith("prefixless", "src/file"),
    archives: { prefixless: patchOf("prefixless", ["src/file"]) },
  },
  {
    name: "base-in-any-script",
    promise: "A patch can be made against a branch whose name is in a script such as Japanese",
    symptom: "A patch could not be made against a branch whose name is not ASCII",
    severity: "medium",
    status: "proposed",
    goodCase: [edit.status("provoked: base", 200), patchWith("provoked: base", "file")],
    archives: { "provoked: base": patchOf("japanese", ["file"], { base_ref: "東京" }) },
  },
];

const HEADERS: Table = {
  name: "names-automatic-base",
  promise: "A patch's headers say when the server chose its base, and when the repository is on no branch",
  symptom: "A patch's headers did not say that the server chose its base, or that HEAD was on no branch",
  severity: "low",
  wrongCases: [edit.header("pinned headers", "x-archive-base-ref", null)],
  cases: {
    "pinned headers": {
      ask: reading(ARCHIVE, "pinned"),
      headers: { "x-archive-base-ref": "auto", "x-archive-branch": "DETACHED" },
    },
  },
};

export const archiveChoice: Scenario = routeScenario({
  id: "FILE-ARCHIVE-003",
  title: "An archive has the right files of the right repository",
  scope:
    "Patterns, bases and layouts, each in a small folder of its own. An origin is a folder or the scenario's peer.",

  async drive(stage) {
    const place = await SERVER.open(stage);
    const { url } = await stage.peer("origin", { kind: "receiver" });
    const withPassword = `"$(echo '${url}' | sed 's|//|//user:made-up-password@|')/project.git"`;
    const remote = repository("group/remote", "commit Base", `git remote add origin ${withPassword}`);
    await runLines(stage, "set-up", place.folder, [...LAYOUT, remote]);
    await fetchAll(stage, place, CONTENTS);
    await askAll(stage, place, [HEADERS]);
    await stage.request("with remote", reading(ARCHIVE, "group", AS_TAR)(place));
  },

  rules: [
    noServerError("provoked"),
    ...CONTENTS.map(contentsRule),
    tableRule(HEADERS),
    rule({
      name: "names-repository",
      promise: "An archive's headers give the folder of its repository, and its origin without the password",
      symptom: "An archive's headers showed the origin's password, or gave the wrong origin or folder",
      severity: "critical",
      wrongCases: [
        edit.header(
          "with remote",
          "x-archive-repo-remote",
          "http%3A%2F%2Fuser%3Amade-up-password%40host%2Fproject.git",
        ),
      ],
      check(record) {
        const { value: remote, at } = record.header("with remote", "x-archive-repo-remote");
        const root = record.header("with remote", "x-archive-repo-root").value;
        const found = {
          folder: root?.endsWith("%2Fgroup%2Fremote"),
          origin: remote?.endsWith("%2Fproject.git"),
          password: remote?.includes("made-up-password"),
        };
        return equal("the headers to show", { value: found, at }, { folder: true, origin: true, password: false });
      },
    }),
  ],
});
