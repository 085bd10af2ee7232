import { all, edit, equal, proof, rule, type Scenario, shape } from "../../kit/index.ts";
import { wasServed } from "../checks.ts";
import { GIT_PRELUDE, PROJECT, SECOND, THIRD } from "../git/project.ts";
import { ARCHIVE, AS_TAR, type Contents, contentsRule, fetchAll, receive, tarOf, tarWith } from "./archive-contents.ts";
import { reading, relative, type Scope, SERVER } from "./scope.ts";
import { listLeftovers, printedLines, runLines } from "./shell.ts";
import { askSideBySide, same, type Table, tableRule } from "./table.ts";

const Manifest = shape("manifest", { excludes: ["string"] });

const LAYOUT = [
  ...GIT_PRELUDE,
  PROJECT,
  "printf '\\000\\377' > project/binary.bin",
  "(cd project; git status --porcelain) > status-before",
  "mkdir -p bare plain/empty plain/src/node_modules plain/dist",
  "printf 12345 > plain/src/main.py; printf 123 > plain/build",
  "touch plain/src/main.pyc plain/src/node_modules/lib.js plain/dist/out.js",
  "echo outside > outside; ln -s ../outside plain/link; ln -s ../project plain/folder-link; mkfifo plain/pipe",
];

const TAR: Contents = {
  name: "tar-names",
  promise:
    "A tar archive has each file and folder and a manifest, but no link, no pipe and no generated file or folder",
  symptom: "A tar archive lacked a file, a folder or its manifest, or had a link, a pipe or a generated file",
  severity: "high",
  wrongCases: [edit.replace("tar: names", "plain/empty/", "plain/link"), tarWith("tar", "plain/")],
  archives: {
    tar: tarOf("plain", [
      "plain/",
      "plain/archive_manifest.json",
      "plain/build",
      "plain/empty/",
      "plain/src/",
      "plain/src/main.py",
    ]),
  },
};

/** Applies the patch to a clone at its base, and prints how the clone then differs from the project. */
const REPLAY = [
  `git clone -q project replay; cd replay; git checkout -q ${SECOND}`,
  "git apply ../received/patch || echo the patch does not apply",
  "diff -rq -x .git . ../project || true",
];

function attachment(type: string, name: string): Record<string, string> {
  return { "content-type": type, "content-disposition": `attachment; filename="${name}"` };
}

function tablesOf(scope: Scope): Table[] {
  const patch = { ...attachment("text/x-patch; charset=utf-8", "project.patch"), "x-archive-head-commit": THIRD };
  const noBase = { "x-archive-base-commit": null, "x-archive-base-ref": null };
  const tarOfProject = { "x-archive-branch": "main", "x-archive-head-commit": THIRD, "x-archive-repo-remote": null };
  return [
    {
      name: "describes-itself",
      promise: "An archive's headers give its type and name, its repository's branch and commit, and a patch's base",
      symptom: "An archive's headers gave the wrong type, name, branch, commit or base",
      severity: "low",
      wrongCases: [
        edit.header("with base", "x-archive-base-commit", THIRD),
        edit.header("of project", "x-archive-branch", null),
      ],
      cases: {
        "with base": {
          ask: reading(ARCHIVE, "project", { base_ref: "HEAD~1" }),
          headers: { ...patch, "x-archive-base-commit": SECOND, "x-archive-base-ref": "HEAD~1" },
        },
        "without base": { ask: reading(ARCHIVE, "project"), headers: { ...patch, ...noBase } },
        "of project": { ask: reading(ARCHIVE, "project", AS_TAR), headers: { ...tarOfProject, ...noBase } },
        "of folder": {
          ask: reading(ARCHIVE, "plain/src/..", AS_TAR),
          headers: { ...attachment("application/gzip", "plain.tar.gz"), "x-archive-repo-root": null },
        },
      },
    },
    {
      name: "refusals",
      promise: "An archive of what is no folder, or a patch with no repository or with a bad base, is refused with 4xx",
      symptom: "An impossible request for an archive or a patch was not refused with 4xx",
      severity: "low",
      wrongCases: [edit.status("unknown base", 500), edit.status("no repository", 200)],
      cases: {
        missing: { ask: reading(ARCHIVE, "missing", AS_TAR), status: 404 },
        file: { ask: reading(ARCHIVE, "outside", AS_TAR), status: 400 },
        relative: { ask: relative(reading(ARCHIVE, "plain", AS_TAR)), status: scope === SERVER ? 400 : 422 },
        "no repository": { ask: reading(ARCHIVE, "plain"), status: 400 },
        "unknown base": { ask: reading(ARCHIVE, "project", { base_ref: "no-such-ref" }), status: 400 },
        "option as base": { ask: reading(ARCHIVE, "project", { ...AS_TAR, base_ref: "--all" }), status: 400 },
        "unknown format": { ask: reading(ARCHIVE, "plain", { format: "zip" }), status: 422 },
        served: {
          ask: reading(ARCHIVE, "bare", AS_TAR),
          headers: attachment("application/gzip", "bare.tar.gz"),
        },
      },
    },
  ];
}

export function archiving(scope: Scope): Scenario {
  const tables = tablesOf(scope);
  return scope.scenario({
    id: `FILE-ARCHIVE-${scope.number}`,
    title: `A folder is archived as a tar file or a patch through ${scope.routes}`,
    scope: "A plain folder, and a repository with work that is not committed. The real tar and git read the archives.",

    async drive(stage) {
      const place = await scope.open(stage);
      await runLines(stage, "set-up", place.folder, LAYOUT);
      await askSideBySide(stage, place, tables);
      await fetchAll(stage, place, [TAR]);
      await runLines(stage, "unpacked", place.folder, [
        "tar -xzOf received/tar plain/src/main.py || true",
        "echo",
        "tar -xzOf received/tar plain/archive_manifest.json | tr -d '\\n'",
      ]);
      await receive(stage, place, "patch", reading(ARCHIVE, "project", { base_ref: SECOND }));
      await runLines(stage, "replay", place.folder, REPLAY);
      await runLines(stage, "status", place.folder, [
        "(cd project; git status --porcelain) | diff status-before - || true",
      ]);
      await listLeftovers(stage, "leftovers", place.folder, "tmp*");
    },

    rules: [
      ...tables.map(tableRule),
      contentsRule(TAR),
      rule({
        name: "tar-content",
        promise: "A tar archive has a file's exact content, and its manifest counts the files and their bytes",
        symptom: "A file's content was changed in a tar archive, or the manifest's counts were wrong",
        severity: "high",
        basis: "docs",
        judges: [`GET ${scope.documented}${ARCHIVE}`],
        wrongCases: [edit.replace("unpacked", "12345", "123"), edit.replace("unpacked", ": 8", ": 0")],
        check(record) {
          const { value: lines, at } = printedLines(record, "unpacked");
          const manifest = record.parse(lines.at(-1), Manifest, at).value;
          const found = { ...manifest, excludes: manifest.excludes.includes("node_modules/"), content: lines[0] };
          const expected = { format: "tar.gz", source: "plain", file_count: 2, total_bytes: 8, excludes: true };
          return same("the archive", { value: found, at }, { ...expected, content: "12345" });
        },
      }),
      rule({
        name: "patch-restores",
        promise: "A patch, applied to its base, restores each committed, edited, new, binary and deleted file",
        symptom: "A patch, applied to its base, did not restore the workspace's files",
        severity: "high",
        basis: "docs",
        wrongCases: [edit.field("replay", "stdout", "Only in ../project: binary.bin\n")],
        check: (record) => equal("as differences", printedLines(record, "replay"), ["Only in ../project: ignored.log"]),
      }),
      rule({
        name: "changes-nothing",
        promise: "An archive leaves the repository's index and files as they were, and within 5 s no temporary file",
        symptom: "Making an archive changed the repository's index or files, or left a temporary file behind",
        severity: "high",
        basis: "docs",
        wrongCases: [
          edit.field("leftovers", "stdout", "tmp1.patch.index\n"),
          edit.field("status", "stdout", "> A  binary.bin\n"),
        ],
        check: (record) =>
          all(
            equal("as changes of the status", printedLines(record, "status"), []),
            equal("as temporary files", printedLines(record, "leftovers"), []),
            proof("a patch", wasServed(record, "patch", "diff --git")),
          ),
      }),
    ],
  });
}
