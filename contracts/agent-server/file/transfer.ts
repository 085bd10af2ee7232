import { all, BYTES, edit, equal, rule, type Scenario } from "../../kit/index.ts";
import { fileHas } from "../checks.ts";
import { Anything } from "../schemas.ts";
import { downloading, makingFolder, relative, type Scope, SERVER, uploading } from "./scope.ts";
import { printedLines, runLines } from "./shell.ts";
import { askAll, type Case, same, type Table, tableRule } from "./table.ts";

/** Every value of a byte, in a file that takes several reads and does not fill the last one. */
const EVERY_BYTE = Uint8Array.from({ length: 20_001 }, (_, index) => (index + (index >> 8)) % 256);
const ODD_NAME = "-a b+c%41&東京?.txt";
const DONE = { success: true };

function stores(path: string, text: string): Case {
  return { ask: uploading(path, text), fields: DONE };
}

function gives(path: string, text: string): Case {
  return { ask: downloading(path), text };
}

/** A conversation's routes refuse a relative path as one outside the workspace. */
function tablesOf(scope: Scope): Table[] {
  const notAbsolute = scope === SERVER ? 400 : 422;
  return [
    {
      name: "round-trip",
      promise:
        "A download gives what was last uploaded to that path, also for an empty file, an odd name or a new folder",
      symptom: "A download did not give what was last uploaded to that path",
      severity: "high",
      wrongCases: [edit.text("shorter again", "shortger text"), edit.status("odd name again", 404)],
      cases: {
        longer: stores("text.txt", "a longer text"),
        shorter: stores("text.txt", "short"),
        "shorter again": gives("text.txt", "short"),
        empty: stores("empty", ""),
        "empty again": gives("empty", ""),
        "odd name": stores(`new/deep/${ODD_NAME}`, "naïve\r\n"),
        "odd name again": gives(`new/deep/${ODD_NAME}`, "naïve\r\n"),
      },
    },
    {
      name: "download-is-attachment",
      promise:
        "A download is sent as bytes to be saved under the file's name, so that a browser does not show it as a page",
      symptom: "A download was not sent as an attachment under the file's name, so a browser may show it as a page",
      severity: "high",
      wrongCases: [edit.header("page again", "content-type", "text/html")],
      cases: {
        page: stores("page.html", "<p>"),
        "page again": {
          ...gives("page.html", "<p>"),
          headers: {
            "content-type": "application/octet-stream",
            "content-disposition": 'attachment; filename="page.html"',
          },
        },
      },
    },
    {
      name: "download-refusals",
      promise: "A download of a missing file gets 404, and one of a folder or a relative path is refused",
      symptom: "A download of a missing file, a folder or a relative path was not refused with the right status",
      severity: "low",
      wrongCases: [edit.status("download folder", 500)],
      cases: {
        "download missing": { ask: downloading("missing"), status: 404 },
        "download folder": { ask: downloading("folder"), status: 400 },
        "download relative": { ask: relative(downloading("file")), status: notAbsolute },
        "download file": gives("folder/file", "kept"),
      },
    },
    {
      name: "upload-refusals",
      promise: "An upload onto a folder, below a file or to a relative path is refused, and changes nothing",
      symptom: "An upload onto a folder, below a file or to a relative path was not refused, or changed a file",
      severity: "medium",
      wrongCases: [edit.status("upload onto folder", 500)],
      cases: {
        "upload onto folder": { ask: uploading("folder", "new"), status: 400 },
        "upload below file": { ask: uploading("folder/file/new", "new"), status: 400 },
        "upload far below file": { ask: uploading("folder/file/more/new", "new"), status: 400 },
        "upload relative": { ask: relative(uploading("new", "new")), status: notAbsolute },
        "after uploads": gives("folder/file", "kept"),
      },
    },
    {
      name: "folder-answers",
      promise:
        "Making a folder succeeds also if it exists, and is refused over a file, without permission or if relative",
      symptom: "A request to make a folder got the wrong status",
      severity: "low",
      wrongCases: [edit.status("make existing", 400), edit.status("make in locked", 500)],
      cases: {
        "make new": { ask: makingFolder("made/a földer"), json: DONE },
        "make existing": { ask: makingFolder("folder"), json: DONE },
        "make over file": { ask: makingFolder("folder/file"), status: 400 },
        "make below file": { ask: makingFolder("folder/file/new"), status: 400 },
        "make in locked": { ask: makingFolder("locked/new"), status: 403 },
        "make relative": { ask: relative(makingFolder("new")), status: notAbsolute },
        "after making": gives("folder/file", "kept"),
      },
    },
  ];
}

const AT_THE_END = [
  "bytes.bin",
  "empty",
  "folder/",
  "folder/file",
  "locked/",
  "made/",
  "made/a földer/",
  "new/",
  "new/deep/",
  `new/deep/${ODD_NAME}`,
  "page.html",
  "text.txt",
];

export function transfer(scope: Scope): Scenario {
  const tables = tablesOf(scope);
  return scope.scenario({
    id: `FILE-TRANSFER-${scope.number}`,
    title: `Files are uploaded and downloaded, and folders are made, through ${scope.routes}`,
    scope: "Small files, one at a time. The server must not run as root, since one folder is locked.",
    sandbox: true,

    async drive(stage) {
      const place = await scope.open(stage);
      const layout = ["rm -rf .git", "mkdir folder", "printf kept > folder/file", "mkdir -m 555 locked"];
      await runLines(stage, "set-up", place.folder, layout);
      await askAll(stage, place, tables);
      await stage.request("bytes", uploading("bytes.bin", EVERY_BYTE)(place));
      await stage.request("bytes again", downloading("bytes.bin")(place));
      await stage.file("on disk", `${place.folder}/text.txt`);
      const list = "find . -mindepth 1 -type d -printf '%P/\\n' -o -printf '%P\\n' | sort";
      await runLines(stage, "listing", place.folder, [list]);
    },

    rules: [
      ...tables.map(tableRule),
      rule({
        name: "any-bytes",
        promise: "A binary file is downloaded with exactly the bytes that were uploaded",
        symptom: "A binary file was not downloaded with the bytes that had been uploaded",
        severity: "high",
        wrongCases: [edit.text("bytes again", "\u0000\u0001")],
        check(record) {
          const { value, at } = record.body("bytes again", BYTES);
          return same("the bytes", { value: [...value], at }, [...EVERY_BYTE]);
        },
      }),
      rule({
        name: "reports-size",
        promise: "The reply to an upload has the number of bytes that were written",
        symptom: "The reply to an upload gave the wrong number of bytes",
        severity: "low",
        basis: "docs",
        wrongCases: [edit.field("bytes", "file_size", 8192)],
        check: (record) =>
          all(
            equal("the reply", record.body("bytes", Anything), { ...DONE, file_size: EVERY_BYTE.length }),
            equal("the reply", record.body("empty", Anything), { ...DONE, file_size: 0 }),
          ),
      }),
      rule({
        name: "exactly-these-files",
        promise: "Uploads and new folders are on disk at the paths that were asked for, and leave nothing else there",
        symptom: "An upload or a new folder was not on disk at the requested path, or left other files there",
        severity: "high",
        judges: [`POST ${scope.documented}/file/upload`, `POST ${scope.documented}/file/create_directory`],
        wrongCases: [edit.replace("listing", "made/a földer/", "made/.upload.tmp"), edit.text("on disk", null)],
        check: (record) =>
          all(same("the files", printedLines(record, "listing"), AT_THE_END), fileHas(record, "on disk", "short")),
      }),
    ],
  });
}
