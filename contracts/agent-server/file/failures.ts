import {
  all,
  broken,
  each,
  edit,
  equal,
  type Finding,
  HOLDS,
  type Observed,
  proof,
  type Rule,
  rule,
  type Scenario,
  type Severity,
} from "../../kit/index.ts";
import { isRefusedWith4xx, wasServed } from "../checks.ts";
import { noServerError } from "../common/rules.ts";
import { routeScenario } from "../real-scenario.ts";
import { Anything } from "../schemas.ts";
import { type Ask, downloading, makingFolder, reading, SERVER, uploading } from "./scope.ts";
import { printedLines, runLines } from "./shell.ts";
import { askAll, type Table, tableRule } from "./table.ts";

const OLD_TEXT = "old text\n".repeat(1000);
/** Far more than the room that the old text gives up. */
const NEW_TEXT = "new text\n".repeat(30_000);

const RECOVERS: Table = {
  name: "recovers",
  promise: "Once a full disk has room again, an upload that had failed succeeds",
  symptom: "An upload still failed after the full disk had room again",
  severity: "high",
  basis: "safety",
  wrongCases: [edit.status("retry", 500)],
  cases: {
    retry: { ask: uploading("files/notes.txt", NEW_TEXT), fields: { success: true } },
    "after retry": { ask: downloading("files/notes.txt"), text: NEW_TEXT },
  },
};

function hasFailed(record: Observed, label: string): Finding {
  const { status, seq } = record.reply(label);
  return status >= 400 ? HOLDS : broken(`an error for "${label}"`, `${status}`, seq);
}

export const uploadOnFullDisk: Scenario = routeScenario({
  id: "FILE-FULL-001",
  title: "A write that fails on a full disk is reported, and destroys nothing",
  scope: "An archive, and an upload of 270 kB over a file of 9 kB, while the disk of that file is full.",
  profile: "small-disk",
  alone: true,
  sandbox: true,

  async drive(stage) {
    const place = { api: "/api", folder: `{{storage}}/small-disk/${stage.nonce("folder")}` };
    await stage.json("old", uploading("files/notes.txt", OLD_TEXT)(place), 200, Anything);
    await stage.request("before", downloading("files/notes.txt")(place));
    await stage.disk("full");
    await stage.request("full: archive", reading("/file/archive", "files", { format: "tar.gz" })(place));
    await stage.request("full: upload", uploading("files/notes.txt", NEW_TEXT)(place));
    await stage.disk("free");
    await stage.request("after", downloading("files/notes.txt")(place));
    await runLines(stage, "listing", place.folder, ["find . -type f"]);
    await askAll(stage, place, [RECOVERS]);
    await runLines(stage, "clean-up", place.folder, ["rm -r files"]);
  },

  rules: [
    noServerError("full"),
    rule({
      name: "no-false-success",
      promise: "An upload that does not fit on the disk gets an error",
      symptom: "An upload that did not fit on the disk was reported as a success",
      severity: "high",
      wrongCases: [edit.status("full: upload", 200)],
      check: (record) =>
        all(hasFailed(record, "full: upload"), proof("an upload that fits", wasServed(record, "before", OLD_TEXT))),
    }),
    rule({
      name: "keeps-old-file",
      promise: "An upload that fails on a full disk leaves the file that it would have replaced unchanged",
      symptom: "A failed upload destroyed the file that it would have replaced",
      severity: "high",
      status: "proposed",
      goodCase: edit.text("after", OLD_TEXT),
      wrongCases: [edit.text("after", NEW_TEXT.slice(0, 4096))],
      check(record) {
        const hasUploadFailed = record.reply("full: upload").status >= 400;
        if (!hasUploadFailed) return proof("an upload that fails", false);
        const { body, seq } = record.reply("after");
        if (body.text === OLD_TEXT) return HOLDS;
        const found = `${body.text.length} bytes that begin with ${JSON.stringify(body.text.slice(0, 18))}`;
        return broken(`the old file of ${OLD_TEXT.length} bytes`, found, seq);
      },
    }),
    rule({
      name: "no-leftovers",
      promise: "An archive or an upload on a full disk leaves no temporary file behind",
      symptom: "An archive or an upload on a full disk left a temporary file behind",
      severity: "medium",
      wrongCases: [edit.field("listing", "stdout", "./files/notes.txt\n./tmp1.tar.gz\n")],
      check: (record) => equal("the files", printedLines(record, "listing"), ["./files/notes.txt"]),
    }),
    tableRule(RECOVERS),
  ],
});

function withPath(name: string): Record<string, Ask> {
  return {
    upload: uploading(name, "text"),
    download: downloading(name),
    folder: makingFolder(name),
    subfolders: reading("/file/search_subdirs", name),
    archive: reading("/file/archive", name),
  };
}

/** Paths that the server cannot use, by what is wrong with them. */
const BAD_PATHS = {
  "too long": withPath("n".repeat(300)),
  "zero byte": withPath("a\0b"),
  locked: { upload: uploading("locked/new", "text") },
};

function refusalRule(
  name: string,
  promise: string,
  symptom: string,
  severity: Severity,
  faults: readonly (keyof typeof BAD_PATHS)[],
): Rule {
  const labels = faults.flatMap((fault) => Object.keys(BAD_PATHS[fault]).map((route) => `bad: ${fault}: ${route}`));
  return rule({
    name,
    promise,
    symptom,
    severity,
    status: "proposed",
    goodCase: faults.map((fault) => edit.status(`bad: ${fault}: *`, 400)),
    check: (record) =>
      all(
        each(labels, (label) => isRefusedWith4xx(record, label)),
        proof("an upload that is served", wasServed(record, "good", "success")),
      ),
  });
}

export const badPaths: Scenario = routeScenario({
  id: "FILE-PATH-001",
  title: "A path that the server cannot use is the client's error",
  scope: "A name of 300 characters, a name with a zero byte, and a folder that the server may not write to.",
  sandbox: true,

  async drive(stage) {
    const place = await SERVER.open(stage);
    await runLines(stage, "set-up", place.folder, ["mkdir -m 555 locked"]);
    for (const [fault, asks] of Object.entries(BAD_PATHS)) {
      for (const [route, ask] of Object.entries(asks)) await stage.request(`bad: ${fault}: ${route}`, ask(place));
    }
    await stage.request("good", uploading("n".repeat(200), "text")(place));
  },

  rules: [
    noServerError("bad"),
    refusalRule(
      "impossible-name",
      "A file request whose path has too long a name or a zero byte gets 4xx",
      "A file request whose path had too long a name or a zero byte did not get 4xx",
      "low",
      ["too long", "zero byte"],
    ),
    refusalRule(
      "no-permission",
      "An upload into a folder that the server may not write to gets 4xx",
      "An upload into a folder that the server may not write to did not get 4xx",
      "low",
      ["locked"],
    ),
  ],
});
